/* The loop that mines Webcash on one device. */
#ifndef CMILL_CLI_MINE_WEBCASH_HASHING_H
#define CMILL_CLI_MINE_WEBCASH_HASHING_H

#include "mine/workers.h"

/* Its state is the webcash_miner. */
hashing_loop hash_webcash;

#endif
