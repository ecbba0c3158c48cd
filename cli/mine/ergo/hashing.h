/* The loop that mines Ergo on one device. */
#ifndef CMILL_CLI_MINE_ERGO_HASHING_H
#define CMILL_CLI_MINE_ERGO_HASHING_H

#include "mine/workers.h"

/* Its state is the ergo_dispatcher. */
hashing_loop hash_ergo;

#endif
