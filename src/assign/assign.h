/* Assignment of a stream of rows, in batches on all threads and GPUs. */
#ifndef CMILL_ASSIGN_ASSIGN_H
#define CMILL_ASSIGN_ASSIGN_H

#include "assign/codebook.h"

/* Rows that a GPU has assigned, and whose residuals it has packed. */
typedef struct {
    uint64_t first;
    size_t count;
    const int64_t *codes;
    const uint8_t *packed;
    const row_source *vectors; /* the same rows, numbered from 0; reading them needs no staging */
    float *spare_row;
} packed_rows;

/* Lets a GPU pack residuals itself, as index/store/packing.h describes. Both functions get the
 * sink's state. */
typedef struct {
    uint32_t nbits;
    const float *cutoffs;
    /* The CPU's way, for checks and for the rows that the GPU leaves. */
    void (*pack_row)(const void *state, const float *residual, uint8_t *packed);
    /* Is called in place of the sink's own `write`. */
    cmill_status (*write)(const void *state, const packed_rows *rows, cmill_error *error);
} residual_packing;

/* Takes each batch's results, from any thread and in any order. Those of a GPU that is later
 * caught in a wrong answer come again. */
typedef struct {
    cmill_status (*write)(const void *state, uint64_t first, size_t count, const int64_t *codes,
                          const float *residuals, cmill_error *error);
    const void *state;
    bool wants_residuals; /* otherwise they are NULL */
    const char *stage;    /* for progress; NULL for the usual name */
    uint64_t held;        /* what the caller holds against the budget, besides the codebook */
    const residual_packing *packing; /* for a sink that only packs its residuals; may be NULL */
} assignment_sink;

cmill_status cmill_assign_check_width(const row_source *vectors, size_t centroid_width,
                                      const char *centroids_name, cmill_error *error);

/* The least that one worker needs, besides the codebook. */
uint64_t cmill_assign_scratch_size(const cmill_context *context, const row_source *vectors,
                                   size_t centroids);

extern const self_test cmill_assign_self_test;

/* Gathers the crew that cmill_assign_rows uses. */
cmill_status cmill_assign_select_devices(api_call *call, const row_source *vectors,
                                         size_t centroids);

cmill_status cmill_assign_rows(api_call *call, const cmill_plaid_codebook *codebook,
                               const row_source *vectors, const assignment_sink *sink);

#endif
