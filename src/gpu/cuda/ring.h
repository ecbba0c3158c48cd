/* The host's side of a resident kernel; see ring_layout.h and ring.gpu.
 *
 * The kernel fills the device, and the driver makes allocating, freeing and loading wait for it. So
 * the ring is stopped before any other work, and starts again, for the next job, only after it.
 *
 * If the driver refuses to set the ring up, or to load or start the kernel, that is no failure. The
 * ring notes the refusal and runs nothing more, and its owner takes the unfinished jobs back.
 */
#ifndef CMILL_GPU_CUDA_RING_H
#define CMILL_GPU_CUDA_RING_H

#include "gpu/cuda/api.h"
#include "gpu/cuda/ring_layout.h"

/* Set the first two and zero the rest. */
typedef struct {
    const cuda_api *cu;
    CUdevice device;

    CUstream stream; /* its own, so that nothing is ever queued behind the kernel */
    struct ring_board *board;
    struct ring_params params;
    const gpu_kernel *kernel;
    CUmodule module;
    CUfunction function;
    unsigned blocks;
    uint64_t posted, collected; /* jobs */
    /* Those not yet collected, and one that found no slot. A withdrawn one has no kernel. */
    gpu_launch launches[RING_SLOTS + 1];
    bool was_refused;
    cmill_error refusal;
    bool may_be_running;
    cmill_status failed; /* while it was stopped, which some callers cannot report */
    cmill_error failure;
} cuda_ring;

/* Waits if every slot is taken. After a refusal, all jobs must be taken back before the next. */
cmill_status cmill_ring_post(cuda_ring *ring, const gpu_launch *launch, cmill_error *error);

/* Without blocking: counts the jobs that have finished, and starts the kernel if others wait. */
cmill_status cmill_ring_collect(cuda_ring *ring, cmill_error *error);

/* Withdraws the unfinished jobs that use a buffer, or all of them if that is NULL. */
void cmill_ring_withdraw(cuda_ring *ring, const gpu_memory *memory);

/* Waits until every job has finished and the kernel has left. After a failure it has left too, or
 * the device is lost. */
cmill_status cmill_ring_stop(cuda_ring *ring, cmill_error *error);

/* After a refusal: gives the next job that is still wanted, and counts it as collected. NULL if
 * there is none. */
const gpu_launch *cmill_ring_take_back(cuda_ring *ring);

void cmill_ring_close(cuda_ring *ring);

#endif
