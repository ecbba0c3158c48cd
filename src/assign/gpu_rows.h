/* How a launch's rows get into its slot, and how the host reads them afterwards. */
#ifndef CMILL_ASSIGN_GPU_ROWS_H
#define CMILL_ASSIGN_GPU_ROWS_H

#include "assign/gpu_buffers.h"

typedef enum {
    ROWS_UPLOADED, /* the host's threads stage them */
    ROWS_BORROWED, /* the card copies them from the caller's array, and sends them to the host */
    ROWS_RESIDENT, /* the card copies them from its own copy, and the host reads the source */
} row_origin;

row_origin cmill_row_origin(const assignment *self, const gpu_session *session);

/* For `start`: sets the needs of STAGED_ROWS and WIDENED_ROWS, gives the session its helpers, and
 * adds to *held what they and any resident copy take. */
cmill_status cmill_gpu_rows_start(const assignment *self, gpu_session *session,
                                  buffer_need needs[SLOT_BUFFERS], uint64_t *held);

/* Queues the work that fills STAGED_ROWS, WIDENED_ROWS and RADII. It may shorten the lease. Unless
 * the rows are resident, the host's copy of STAGED_ROWS has them too once the launch is done. */
cmill_status cmill_gpu_rows_queue(const assignment *self, const gpu_session *session,
                                  const gpu_slot *slot, work_lease *lease);

#endif
