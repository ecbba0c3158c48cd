/* An open GPU, behind a thread of its own.
 *
 * Callers only queue commands and wait for fences, so any of them may share a queue, cancel, or
 * give up on a driver that hangs. Commands refer to no memory of the caller's, so whatever the
 * driver does when it wakes is harmless. The first failure sticks, and every later wait returns it.
 */
#ifndef CMILL_GPU_QUEUE_H
#define CMILL_GPU_QUEUE_H

#include "gpu/queue_types.h"
#include "gpu/runtime.h"
#include "gpu/tuning.h"

/* Starts to open the device. NULL if memory or threads ran out. */
gpu_queue *cmill_queue_open(gpu_runtime *runtime, const gpu_info *info, uint32_t device,
                            const gpu_tuning *tuning);
gpu_queue *cmill_queue_retain(gpu_queue *queue);
/* The device closes after the last release, and after its buffers. `queue` may be NULL. */
void cmill_queue_release(gpu_queue *queue);

const queue_traits *cmill_queue_traits(const gpu_queue *queue);

/* The room that is left for buffers, going by what the driver last said was free. It never waits.
 */
uint64_t cmill_queue_free_memory(gpu_queue *queue);
/* Asks the driver again. That comes before a large allocation, because some drivers do not refuse
 * one that the card has no room for, but put it in the host's memory. */
cmill_status cmill_queue_measure_memory(gpu_queue *queue, const gpu_waiter *waiter);

void cmill_queue_fail(gpu_queue *queue, const char *reason);
/* CMILL_OK, CMILL_ERROR_DEVICE, or CMILL_ERROR_TOO_LARGE if the driver ran out of room at work. */
cmill_status cmill_queue_failure(gpu_queue *queue);
/* Whether `status` says that some work did not fit, while the device is as sound as before. */
static inline bool lacks_only_room(gpu_queue *queue, cmill_status status) {
    return (status == CMILL_ERROR_TOO_LARGE || status == CMILL_ERROR_BUDGET) &&
           cmill_queue_failure(queue) == CMILL_OK;
}
/* Whether the failure is one that opening the device again cannot cure. */
bool cmill_queue_needs_new_process(gpu_queue *queue);
bool cmill_queue_has_hung(gpu_queue *queue);

/* For a workload that goes on without an optional kernel: keeps its warning for the next call. */
void cmill_queue_warn(gpu_queue *queue, const cmill_error *warning);
/* Gives, once each, that warning and those that the queue has gone on without its ring or its
 * products. */
bool cmill_queue_take_warning(gpu_queue *queue, cmill_error *warning);

/* Remembers which self-tests, by any address that names them, the device has passed. */
void cmill_queue_note_passed(gpu_queue *queue, const void *test);
bool cmill_queue_has_passed(gpu_queue *queue, const void *test);

/* CMILL_ERROR_TOO_LARGE, which does not stick, if the device has no room. */
cmill_status cmill_queue_allocate(gpu_queue *queue, uint64_t size, memory_kind kind,
                                  gpu_memory **buffer, const gpu_waiter *waiter);

/* For a device that has pointers. It waits for the other library's queue. `on_return` is called
 * once even if this fails. That is usually on the queue's thread, after the buffer has been freed
 * and no work on the device can still read it. */
cmill_status cmill_queue_borrow(gpu_queue *queue, memory_loan loan, gpu_memory **buffer,
                                const gpu_waiter *waiter);

/* Frees it once the commands before are done, or withdrawn if they are in the ring. `buffer` may be
 * NULL. */
void cmill_queue_free(gpu_queue *queue, gpu_memory *buffer);

/* For a buffer that no command still uses: keeps it for the next allocation of its size and kind.
 * Pinned memory is slow to get, and getting it stops the ring. `buffer` may be NULL. */
void cmill_queue_recycle(gpu_queue *queue, gpu_memory *buffer);

/* These queue what backend.h describes. A kernel is loaded by its first launch, and a launch
 * goes through the ring if both kernel and device suit that. Where the device cannot run a
 * kernel in groups of the queue's size, the same threads run in more and smaller groups. */
void cmill_queue_upload(gpu_queue *queue, const gpu_memory *buffer, uint64_t size);
void cmill_queue_download(gpu_queue *queue, const gpu_memory *buffer, uint64_t size);
void cmill_queue_copy(gpu_queue *queue, gpu_copy copy);
void cmill_queue_launch(gpu_queue *queue, gpu_launch launch, const void *params,
                        size_t params_size);
void cmill_queue_multiply(gpu_queue *queue, gpu_product product);
uint64_t cmill_queue_fence(gpu_queue *queue);

/* Whether launches that suit the ring go through it. That ends if the driver refuses the ring, and
 * no launch is lost by it. */
bool cmill_queue_uses_ring(gpu_queue *queue);

/* Whether cmill_queue_multiply may be used. The first answer can take a while. */
cmill_status cmill_queue_can_multiply(gpu_queue *queue, bool *can, const gpu_waiter *waiter);

/* Whether the library has refused a product. That one and all later ones write nothing, though
 * their fences pass. So work that multiplied asks this after its fence, and if so is done another
 * way. */
bool cmill_queue_product_was_refused(gpu_queue *queue);

/* Waits, without spinning, until all that was queued before a fence is done. */
cmill_status cmill_queue_wait(gpu_queue *queue, uint64_t fence, const gpu_waiter *waiter);

#endif
