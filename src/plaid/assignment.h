/* An assignment in progress, as its CPU and GPU parts share it. */
#ifndef CMILL_PLAID_ASSIGNMENT_H
#define CMILL_PLAID_ASSIGNMENT_H

#include "plaid/assign.h"
#include "plaid/find_codes.h"

typedef struct {
    const plaid_kernel *kernel;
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

/* Finds the codes of the first `count` rows, and turns the rows into residuals if they are wanted.
 */
cmill_status cmill_batch_assign(const assignment *self, const work_lease *lease,
                                const batch_buffers *buffers, size_t count);

static inline void subtract_centroid(float *restrict row, const cmill_plaid_codebook *codebook,
                                     int64_t code) {
    const float *centroid = centroid_of(codebook, (size_t)code);
    for (size_t i = 0; i < codebook->width; i++) row[i] -= centroid[i];
}

/* Gives each GPU of the crew a copy of a codebook that has at least one slot. */
cmill_status cmill_codebook_supply(api_call *call, const cmill_plaid_codebook *codebook);

extern const gpu_work cmill_plaid_gpu_work;

#endif
