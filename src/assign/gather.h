/* Reading rows that already lie in a GPU's memory, for a device that has pointers. */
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

/* What to take from such a matrix. The rows have fewer than 2^31 elements together. */
typedef struct {
    uint64_t first, count;
    uint64_t width; /* if this is more than the matrix's, each row is filled up with ones */
    bool
        keeps_halves; /* for float16 at the matrix's own width; otherwise the rows become float32 */
} row_request;

/* Queues the work that writes the rows, adjacent, to the start of a buffer. */
void cmill_enqueue_gather(gpu_queue *queue, const gpu_matrix *from, row_request request,
                          const gpu_memory *to);

/* Fails with CMILL_ERROR_DEVICE unless the device gathers known rows of each type rightly. A queue
 * that has passed is not tested again. */
cmill_status cmill_gather_self_test(gpu_queue *queue, const gpu_waiter *waiter);

#endif
