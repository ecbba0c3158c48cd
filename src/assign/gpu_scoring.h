/* Finds each row's best four on a GPU in float32 alone: by the vendor's matrix library if that is
 * wanted and there, and otherwise by the fused kernel. Both stay within plain_bound.h, so the codes
 * are the same. */
#ifndef CMILL_ASSIGN_GPU_SCORING_H
#define CMILL_ASSIGN_GPU_SCORING_H

#include "assign/gpu_buffers.h"

/* Chooses between the two, adds their buffers to `needs`, and adds the memory of the workspace to
 * *held. */
cmill_status cmill_scoring_start(const assignment *self, gpu_session *session,
                                 buffer_need needs[SLOT_BUFFERS], uint64_t *held);

/* Queues the work that fills FOURS, and downloads it with RADII. */
void cmill_scoring_queue(const assignment *self, const gpu_session *session, gpu_slot *slot,
                         uint64_t rows);

#endif
