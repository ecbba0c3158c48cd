/* Reads the options that say which pools to mine for, and with which logins. */
#ifndef CMILL_CLI_MINE_ERGO_POOL_OPTIONS_H
#define CMILL_CLI_MINE_ERGO_POOL_OPTIONS_H

#include "mine/ergo/pools.h"

/* Adds each --pool to `list`, with its URL and login. It checks each payout address, unless
 * --no-address-check is given. */
cmill_status read_pools(const invocation *use, pool_list *list);

#endif
