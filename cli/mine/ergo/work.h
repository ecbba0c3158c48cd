/* A job, from a pool or a node. */
#ifndef CMILL_CLI_MINE_ERGO_WORK_H
#define CMILL_CLI_MINE_ERGO_WORK_H

#include <stdbool.h>
#include <stdint.h>

enum { LONGEST_JOB_ID = 255 };

typedef struct {
    uint64_t first, last;
} nonce_range;

typedef struct {
    char id[LONGEST_JOB_ID + 1];
    uint32_t height;
    uint8_t msg[32], target[32];
    nonce_range nonces;
} ergo_work;

#endif
