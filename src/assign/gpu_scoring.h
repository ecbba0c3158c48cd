/* Finds each row's best four entries on a GPU in float32, without the tensor screen. It uses the
 * vendor's matrix library if that is wanted and available, and otherwise the fused kernel of
 * best_four.gpu. Both stay within the bound of plain_bound.h, so the codes are the same. */
#ifndef CMILL_ASSIGN_GPU_SCORING_H
#define CMILL_ASSIGN_GPU_SCORING_H

#include "assign/gpu_buffers.h"

/* Chooses between the library and the fused kernel when a session starts. Adds the buffers of a
 * slot to `needs`, and the memory of the workspace to *held. */
cmill_status cmill_scoring_start(const assignment *self, gpu_session *session,
                                 buffer_need needs[SLOT_BUFFERS], uint64_t *held);

/* Queues the work that fills BEST_FOURS, and the downloads of that buffer and of RADII. */
void cmill_scoring_queue(const assignment *self, const gpu_session *session, gpu_slot *slot,
                         uint64_t rows);

#endif
