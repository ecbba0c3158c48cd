/* Which groups of centroids a batch's rows meet, and by which methods. */
#ifndef CMILL_ASSIGN_FIND_CODES_H
#define CMILL_ASSIGN_FIND_CODES_H

#include "assign/kernel.h"

#include <stdatomic.h>

/* For how many more batches each screen is passed over, having left most of one. It changes only
 * the speed. Starts as zeros, and is shared by threads. */
typedef struct {
    atomic_int rests[MAX_GROUPS][SCREEN_KINDS], few_rest;
} screen_record;

/* Each has an entry for every row. */
typedef struct {
    const float *rows;
    int64_t *codes;
    int64_t *group_codes; /* the rest is scratch */
    uint64_t *contenders;
    uint32_t *pending;
    void *kernel_scratch;
} code_search;

/* `lease` is polled. */
cmill_status cmill_find_codes(const cmill_plaid_codebook *codebook, const code_search *search,
                              size_t count, screen_record *record, const work_lease *lease);

#endif
