/* The arguments that every method of the CPU kernel takes, and the kinds of screen. kernel.h
 * describes the methods. */
#ifndef CMILL_ASSIGN_KERNEL_BATCH_H
#define CMILL_ASSIGN_KERNEL_BATCH_H

#include "assign/codebook_layout.h"
#include "scheduler/scheduler.h"

/* A batch of rows, and the group of centroids in which each row's winner is to be found. */
typedef struct {
    const cmill_plaid_codebook *codebook;
    const centroid_group *group; /* has at least one entry */
    const float *rows;
    int64_t *codes;    /* one for each row */
    uint32_t *pending; /* the numbers of the rows that have no code yet */
    size_t pending_count;
    void *scratch;
    const work_lease *lease; /* is polled for cancellation; may be NULL */
} assign_batch;

/* Gives some or all of the pending rows the code of their winner in the group, and takes those rows
 * off the pending list. */
typedef cmill_status assign_method(assign_batch *batch);

/* The screens multiply 8-bit integers, 16-bit integers or float32. Each is about half as fast as
 * the one before it, and far more precise. */
typedef enum { SCREEN_BYTES, SCREEN_WORDS, SCREEN_FLOATS, SCREEN_KINDS } screen_kind;

#endif
