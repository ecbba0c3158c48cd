/* The CPU kernels of Autolykos v2. */
#ifndef CMILL_ERGO_KERNEL_H
#define CMILL_ERGO_KERNEL_H

#include "base/u256.h"
#include "checkmill/ergo.h"
#include "os/builds.h"

/* Every kernel's batch of rows or tries divides this. */
enum { ERGO_GRAIN = 16 };

typedef struct {
    void (*rows)(u256 *rows, uint32_t height, const uint32_t *indexes, size_t count);
    /* The hits of `count` nonces from `first` on. job->rows is not 0. With no table, each try
     * hashes its own 33 rows. */
    void (*hits)(uint8_t (*hits)[32], const cmill_ergo_job *job, const u256 *table, uint64_t first,
                 size_t count);
} ergo_kernel;

extern const kernel_build cmill_ergo_builds[];

#endif
