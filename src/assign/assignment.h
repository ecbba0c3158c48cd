/* An assignment in progress, as its CPU and GPU parts share it. */
#ifndef CMILL_ASSIGN_ASSIGNMENT_H
#define CMILL_ASSIGN_ASSIGNMENT_H

#include "assign/find_codes.h"
#include "assign/sink.h"

/* Roughly what a CPU thread screens. */
#define PRODUCTS_PER_THREAD_SECOND 1e11

typedef struct {
    const assign_kernel *kernel;
    const row_source *vectors;
    size_t centroids, batch_rows;
    const cmill_plaid_codebook *codebook;
    const assignment_sink *sink;
    screen_record *record;
} assignment;

/* A worker's scratch, for batch_rows rows. */
typedef struct {
    float *rows;
    void *staging;
    int64_t *codes;
    uint32_t *origins;  /* for a GPU's worker: where in its lease each row came from */
    code_search search; /* of `rows`, for `codes` */
} batch_buffers;

/* Returns the size. `base` may be NULL. */
uint64_t cmill_batch_lay_out(batch_buffers *buffers, uint8_t *base, const assignment *self);

/* Finds the codes of the first `count` rows of the search. */
cmill_status cmill_batch_assign(const assignment *self, const work_lease *lease,
                                const batch_buffers *buffers, size_t count);

/* Gives the sink at most batch_rows codes, and if it wants them the residuals of `rows`. Those are
 * made in the buffers' own rows. */
cmill_status cmill_batch_deliver(const assignment *self, const batch_buffers *buffers,
                                 uint64_t first, size_t count, const float *rows,
                                 const int64_t *codes, cmill_error *error);

#endif
