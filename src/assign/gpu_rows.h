/* Brings the rows of a launch into its slot, from wherever they are. */
#ifndef CMILL_ASSIGN_GPU_ROWS_H
#define CMILL_ASSIGN_GPU_ROWS_H

#include "assign/gpu_buffers.h"

typedef enum {
    ROWS_UPLOADED, /* the host's threads stage the rows and upload them */
    ROWS_BORROWED, /* the card copies them from the caller's array, and the host gets a download */
    ROWS_RESIDENT, /* the card copies them from its resident copy, and the host reads the source */
} row_origin;

/* Returns the way in which the session's card gets the rows of this assignment. */
row_origin cmill_row_origin(const assignment *self, const gpu_session *session);

/* Sets the needs of STAGED_ROWS and WIDENED_ROWS when a session starts, and gives the session its
 * helper threads. Adds to *held the memory of those threads and of any resident copy. */
cmill_status cmill_gpu_rows_start(const assignment *self, gpu_session *session,
                                  buffer_need needs[SLOT_BUFFERS], uint64_t *held);

/* Queues the work that fills STAGED_ROWS, WIDENED_ROWS and RADII. It may shorten the lease. Unless
 * the rows are resident, the host's copy of STAGED_ROWS has them too once the launch is done. */
cmill_status cmill_gpu_rows_queue(const assignment *self, const gpu_session *session,
                                  const gpu_slot *slot, work_lease *lease);

#endif
