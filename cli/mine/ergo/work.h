/* An Ergo job, as a pool or a node gives it. */
#ifndef CMILL_CLI_MINE_ERGO_WORK_H
#define CMILL_CLI_MINE_ERGO_WORK_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_JOB_ID_LENGTH = 255 };

typedef struct {
    uint64_t first, last; /* both inclusive */
} nonce_range;

typedef struct {
    char id[MAX_JOB_ID_LENGTH + 1]; /* the pool's name for the job; empty for a node's */
    uint32_t height;
    uint8_t msg[32], target[32]; /* the block header's hash, and a big-endian target */
    nonce_range nonces;          /* those that this miner may try */
} ergo_work;

#endif
