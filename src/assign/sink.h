/* A sink is the set of callbacks through which an assignment gives its results to its caller. */
#ifndef CMILL_ASSIGN_SINK_H
#define CMILL_ASSIGN_SINK_H

#include "assign/row_source.h"

/* Rows that a GPU has assigned, and whose residuals it has packed. */
typedef struct {
    uint64_t first;
    size_t count;
    const int64_t *codes;
    const uint8_t *packed;
    const row_source *vectors; /* the same rows, numbered from 0; reading them needs no staging */
    float *scratch_row;        /* room for one row, which the sink may use */
} packed_rows;

/* Lets a GPU pack the residuals itself, in the format of index/store/packing.h. Both functions are
 * given the sink's state. */
typedef struct {
    uint32_t nbits;
    const float *cutoffs;
    /* Packs one residual on the CPU. This is used to check the GPU, and for the rows that the GPU
     * could not assign. */
    void (*pack_row)(const void *state, const float *residual, uint8_t *packed);
    /* Takes rows that a GPU has packed. For those rows the sink's own `write` is not called. */
    cmill_status (*write)(const void *state, const packed_rows *rows, cmill_error *error);
} residual_packing;

typedef struct {
    /* Takes the results of one batch. It is called from any thread, and batches come in any order.
     * If a GPU is later caught in a wrong answer, the rows that it did are written again. */
    cmill_status (*write)(const void *state, uint64_t first, size_t count, const int64_t *codes,
                          const float *residuals, cmill_error *error);
    const void *state;
    bool wants_residuals; /* if not, `write` gets NULL for them */
    const char *stage;    /* the name in progress reports, or NULL for "assigning" */
    uint64_t held;        /* bytes of the budget that the caller holds, besides the codebook */
    /* A sink that does nothing with residuals but pack them may set this. Otherwise it is NULL. */
    const residual_packing *packing;
} assignment_sink;

#endif
