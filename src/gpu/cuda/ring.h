/* The host's side of the ring. The ring is a small circular list of launches, called jobs, which
 * are run by a kernel that stays resident on the device. See ring_layout.h and ring.gpu for the
 * other parts.
 *
 * The resident kernel fills the device, and the driver makes allocating, freeing and loading wait
 * for it. So the ring is stopped before any other work. It starts again for the next job, once that
 * other work is done.
 *
 * The driver may refuse to set the ring up, or to load or start the kernel. That is not a failure.
 * The ring notes the refusal and runs nothing more, and its owner takes the unfinished jobs
 * back.
 */
#ifndef CMILL_GPU_CUDA_RING_H
#define CMILL_GPU_CUDA_RING_H

#include "gpu/cuda/api.h"
#include "gpu/cuda/ring_layout.h"

/* To initialise a ring, set the first two members and zero the rest. */
typedef struct {
    const cuda_api *cu;
    CUdevice device;

    CUstream stream; /* used for nothing else, so that no work is queued behind the kernel */
    struct ring_mailbox *mailbox;
    struct ring_params params;
    const gpu_kernel *kernel; /* the one that is loaded, or NULL */
    CUmodule module;
    CUfunction function;
    unsigned blocks;
    uint64_t posted, collected; /* how many jobs have been posted, and seen to finish */
    /* These are the jobs that have not been collected. The extra place is for a job that was
     * waiting for room when the ring was refused. A job that has been withdrawn has no kernel. */
    gpu_launch launches[RING_SLOTS + 1];
    bool was_refused;
    cmill_error refusal;
    bool may_be_running;
    /* A failure that is met while stopping the ring is kept here, because some callers of
     * cmill_ring_stop cannot report it. */
    cmill_status failed;
    cmill_error failure;
} cuda_ring;

/* Posts a job, after waiting for room if the ring is full. After a refusal, all the jobs must be
 * taken back before another is posted. */
cmill_status cmill_ring_post(cuda_ring *ring, const gpu_launch *launch, cmill_error *error);

/* Counts the jobs that have finished, and starts the kernel if it is not running and others are
 * waiting. It never blocks. */
cmill_status cmill_ring_collect(cuda_ring *ring, cmill_error *error);

/* Withdraws the unfinished jobs that use a buffer, or all of them if that is NULL. */
void cmill_ring_withdraw(cuda_ring *ring, const gpu_memory *memory);

/* Waits until every job has finished and the kernel has exited. If this fails, the kernel has still
 * exited, or else the device is lost. */
cmill_status cmill_ring_stop(cuda_ring *ring, cmill_error *error);

/* After a refusal, returns the next job that has not been withdrawn, and counts it as collected.
 * Returns NULL if there is none, or if there has been no refusal. */
const gpu_launch *cmill_ring_take_back(cuda_ring *ring);

/* Withdraws all the jobs, stops the kernel and frees what the ring holds. */
void cmill_ring_close(cuda_ring *ring);

#endif
