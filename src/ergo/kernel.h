/* The interface of the CPU kernels for Ergo's Autolykos v2, which reference.h describes. */
#ifndef CMILL_ERGO_KERNEL_H
#define CMILL_ERGO_KERNEL_H

#include "base/u256.h"
#include "checkmill/ergo.h"
#include "os/builds.h"

/* Every build works on batches of rows or tries whose size divides this number. */
enum { ERGO_GRAIN = 16 };

typedef struct {
    /* Computes the table rows with the given `count` indexes. */
    void (*rows)(u256 *rows, uint32_t height, const uint32_t *indexes, size_t count);
    /* Computes the hits of `count` nonces from `first` on. job->rows must not be 0. If `table` is
     * NULL, each try computes the 33 rows that it needs. */
    void (*hits)(uint8_t (*hits)[32], const cmill_ergo_job *job, const u256 *table, uint64_t first,
                 size_t count);
} ergo_kernel;

extern const kernel_build cmill_ergo_builds[];

#endif
