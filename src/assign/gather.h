/* Copies rows that are already in a GPU's memory into a dense buffer on the same GPU. It needs a
 * device whose kernels can use pointers. */
#ifndef CMILL_ASSIGN_GATHER_H
#define CMILL_ASSIGN_GATHER_H

#include "gpu/queue.h"

/* A matrix in a buffer on a GPU. */
typedef struct {
    const gpu_memory *buffer;
    cmill_type type;                           /* a float type, or CMILL_BF16 */
    int64_t offset, row_stride, column_stride; /* in bytes, and multiples of the element's size */
    uint64_t width;
} gpu_matrix;

/* The rows to take from such a matrix. Together they must have fewer than 2^31 elements. */
typedef struct {
    uint64_t first, count;
    uint64_t width; /* if this is more than the matrix's, each row is filled up with ones */
    /* If this is set, float16 is copied as it is, and `width` must be the matrix's own. Otherwise
     * the rows become float32. */
    bool keeps_halves;
} row_request;

/* Queues the launch that writes the requested rows, one after another, to the start of `to`. */
void cmill_enqueue_gather(gpu_queue *queue, const gpu_matrix *from, row_request request,
                          const gpu_memory *to);

/* Fails with CMILL_ERROR_DEVICE unless the device gathers known rows of each type correctly. A
 * queue that has passed is not tested again. */
cmill_status cmill_gather_self_test(gpu_queue *queue, const gpu_waiter *waiter);

#endif
