/* Carries out a GPU queue's commands by calling its back end. Only the queue's thread calls these
 * functions, and it must not hold the queue's lock. */
#ifndef CMILL_GPU_QUEUE_COMMANDS_H
#define CMILL_GPU_QUEUE_COMMANDS_H

#include "gpu/queue_state.h"

/* Gives one command to the driver. A failure that this returns fails the whole queue. */
cmill_status cmill_queue_execute(gpu_queue *queue, const command *next, cmill_error *error);

/* Switches the queue to ordinary launches, with a warning, if the driver has refused the ring. Call
 * it after anything that may have tried to start the ring. */
void cmill_queue_notice_refused_ring(gpu_queue *queue);

#endif
