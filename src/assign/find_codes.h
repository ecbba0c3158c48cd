/* Finds the codes of a batch of rows on the CPU. It chooses which groups of centroids each row is
 * compared with, and which of the kernel's methods to use. */
#ifndef CMILL_ASSIGN_FIND_CODES_H
#define CMILL_ASSIGN_FIND_CODES_H

#include "assign/kernel.h"

#include <stdatomic.h>

/* A screen that fails to narrow down most of a batch is skipped for the next few batches. This
 * counts how many are left to skip, for each group and screen. It affects only the speed. It starts
 * as zeros, and is shared by all threads. */
typedef struct {
    atomic_int screens[MAX_GROUPS][SCREEN_KINDS];
    atomic_int screen_few;
} screen_skips;

/* The input, output and scratch of cmill_find_codes. The arrays have a place for each row. */
typedef struct {
    const float *rows;
    int64_t *codes;
    int64_t *group_codes;       /* the row's winner within one cluster */
    uint64_t *candidate_groups; /* a bit for each group that may hold the row's winner */
    uint32_t *pending;          /* see assign_batch */
    void *kernel_scratch;
} code_search;

/* Writes the codes of the first `count` rows of `search`. It polls `lease` for cancellation. */
cmill_status cmill_find_codes(const cmill_plaid_codebook *codebook, const code_search *search,
                              size_t count, screen_skips *skips, const work_lease *lease);

#endif
