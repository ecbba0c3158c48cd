/* The state of an assignment in progress, and the operations on one batch of rows that its CPU and
 * GPU parts share. */
#ifndef CMILL_ASSIGN_ASSIGNMENT_H
#define CMILL_ASSIGN_ASSIGNMENT_H

#include "assign/find_codes.h"
#include "assign/sink.h"

/* One CPU thread screens roughly this many products of two elements in a second. */
#define PRODUCTS_PER_THREAD_SECOND 1e11

typedef struct {
    const assign_kernel *kernel;
    const row_source *vectors;
    size_t centroids, batch_rows;
    const cmill_plaid_codebook *codebook;
    const cell_lists *cells; /* NULL unless the sink is to get pruned codes */
    const assignment_sink *sink;
    screen_skips *skips;
} assignment;

/* Returns how many rows cmill_batch_assign takes at once. Pruning has far larger batches than exact
 * assignment needs, and uses that only to check and complete a GPU's results. */
static inline size_t exact_batch_rows(const assignment *self) {
    return self->cells ? self->kernel->tile_rows : self->batch_rows;
}

/* The scratch that one thread needs for a batch of batch_rows rows. */
typedef struct {
    float *rows;
    void *staging;
    int64_t *codes;
    /* A GPU's worker collects scattered rows in a batch. This has each one's number in the
     * launch. */
    uint32_t *origins;
    code_search search; /* starts out reading `rows` and writing `codes` */
} batch_buffers;

/* Divides the scratch at `base` into a batch's buffers, and returns its size in bytes. With a NULL
 * `base` it only measures. */
uint64_t cmill_batch_lay_out(batch_buffers *buffers, uint8_t *base, const assignment *self);

/* Finds the exact codes of the first `count` rows of buffers->search, and checks that they are in
 * range. */
cmill_status cmill_batch_assign(const assignment *self, const work_lease *lease,
                                const batch_buffers *buffers, size_t count);

/* Finds the pruned codes of the first `count` rows of buffers->search. With `has_exact_codes`, the
 * codes there start out as the exact ones. */
cmill_status cmill_batch_prune(const assignment *self, const work_lease *lease,
                               const batch_buffers *buffers, size_t count, bool has_exact_codes);

/* Gives codes to the sink. If it wants residuals, it also gets those of `rows`. They are computed
 * into buffers->rows, so `count` must then be at most batch_rows. */
cmill_status cmill_batch_deliver(const assignment *self, const batch_buffers *buffers,
                                 uint64_t first, size_t count, const float *rows,
                                 const int64_t *codes, cmill_error *error);

#endif
