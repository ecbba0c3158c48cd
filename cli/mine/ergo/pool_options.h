/* The options that say which pools to mine for, and as whom. */
#ifndef CMILL_CLI_MINE_ERGO_POOL_OPTIONS_H
#define CMILL_CLI_MINE_ERGO_POOL_OPTIONS_H

#include "mine/ergo/pools.h"

/* Fills in each pool's URL and login. */
cmill_status read_pools(const invocation *use, pool_list *list);

#endif
