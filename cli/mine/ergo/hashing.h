/* A device's loop. Its state is an ergo_board. */
#ifndef CMILL_CLI_MINE_ERGO_HASHING_H
#define CMILL_CLI_MINE_ERGO_HASHING_H

#include "mine/workers.h"

hashing_loop hash_ergo;

#endif
