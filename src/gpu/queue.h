/* A GPU queue is an open device, with a list of commands and a thread that gives them to the
 * driver.
 *
 * Callers only queue commands and wait for fences. So several of them may share a queue, and any
 * may cancel, or give up on a driver that hangs. Commands refer to no memory of the caller's, so
 * whatever a hung driver does when it wakes is harmless. A queue keeps its first failure, and every
 * later wait returns it.
 */
#ifndef CMILL_GPU_QUEUE_H
#define CMILL_GPU_QUEUE_H

#include "gpu/queue_types.h"
#include "gpu/runtime.h"
#include "gpu/tuning.h"

/* Creates a queue with one reference, and starts to open its device. Returns NULL if memory or
 * threads ran out. */
gpu_queue *cmill_queue_open(gpu_runtime *runtime, const gpu_info *info, uint32_t device,
                            const gpu_tuning *tuning);

/* Adds a reference, and returns `queue`. */
gpu_queue *cmill_queue_retain(gpu_queue *queue);

/* Drops a reference. After the last one, the device closes once its buffers have been freed.
 * `queue` may be NULL. */
void cmill_queue_release(gpu_queue *queue);

const queue_traits *cmill_queue_traits(const gpu_queue *queue);

/* Returns the bytes that are left for buffers, going by what the driver last said was free. It
 * never waits. */
uint64_t cmill_queue_free_memory(gpu_queue *queue);
/* Asks the driver again how much memory is free, and waits for the answer. Call it before a large
 * allocation: some drivers do not refuse one that the card has no room for, but put it in the
 * host's memory. */
cmill_status cmill_queue_measure_memory(gpu_queue *queue, const gpu_waiter *waiter);

/* Fails the queue with CMILL_ERROR_DEVICE, unless it has failed already. */
void cmill_queue_fail(gpu_queue *queue, const char *reason);
/* Returns CMILL_OK if the queue has not failed. Otherwise it returns CMILL_ERROR_DEVICE, or the
 * status of a shortage (see is_shortage) if memory ran out in the middle of its work. */
cmill_status cmill_queue_failure(gpu_queue *queue);
/* Returns whether `status` says that some work did not fit, while the queue can still be used. */
static inline bool lacks_only_room(gpu_queue *queue, cmill_status status) {
    return (status == CMILL_ERROR_TOO_LARGE || status == CMILL_ERROR_BUDGET) &&
           cmill_queue_failure(queue) == CMILL_OK;
}
/* Returns whether the queue's failure is one that opening the device again cannot cure. */
bool cmill_queue_needs_new_process(gpu_queue *queue);
/* Returns whether a wait has given up because the driver was silent for too long. */
bool cmill_queue_has_hung(gpu_queue *queue);

/* Keeps a warning until a call takes it. It is for a workload that goes on without an optional
 * kernel. */
void cmill_queue_warn(gpu_queue *queue, const cmill_error *warning);
/* Takes one warning, or returns false if there is none. Besides the one from cmill_queue_warn, the
 * queue makes its own when it has to go on without the ring or the matrix library. */
bool cmill_queue_take_warning(gpu_queue *queue, cmill_error *warning);

/* These record that the device has passed a self-test, and ask whether it has. The pointer is only
 * a key. */
void cmill_queue_note_passed(gpu_queue *queue, const void *test);
bool cmill_queue_has_passed(gpu_queue *queue, const void *test);

/* Allocates a buffer, and waits for it. If the device has no room, it returns
 * CMILL_ERROR_TOO_LARGE, and the queue can still be used. */
cmill_status cmill_queue_allocate(gpu_queue *queue, uint64_t size, memory_kind kind,
                                  gpu_memory **buffer, const gpu_waiter *waiter);

/* Makes a buffer of another library's memory, on a device with `has_pointers`. It waits for the
 * other library's queue. `on_return` is called exactly once, even if this fails. That usually
 * happens on the queue's thread, after the buffer has been freed and no work on the device can
 * still read it. */
cmill_status cmill_queue_borrow(gpu_queue *queue, memory_loan loan, gpu_memory **buffer,
                                const gpu_waiter *waiter);

/* Frees a buffer once the commands queued so far are done. Launches in the ring that use it are
 * withdrawn instead. `buffer` may be NULL. */
void cmill_queue_free(gpu_queue *queue, gpu_memory *buffer);

/* Keeps a buffer for the next allocation of its size and kind, instead of freeing it. No command
 * may still use it. Pinned memory is slow to allocate, and allocating stops the ring. `buffer` may
 * be NULL. */
void cmill_queue_recycle(gpu_queue *queue, gpu_memory *buffer);

/* These queue the work that backend.h describes, and the last returns a fence to wait for. A kernel
 * is loaded by its first launch. A launch goes through the ring if both the kernel and the device
 * support that. If the device cannot run a kernel in groups of the queue's size, the same threads
 * run in more and smaller groups. */
void cmill_queue_upload(gpu_queue *queue, const gpu_memory *buffer, uint64_t size);
void cmill_queue_download(gpu_queue *queue, const gpu_memory *buffer, uint64_t size);
void cmill_queue_copy(gpu_queue *queue, gpu_copy copy);
void cmill_queue_launch(gpu_queue *queue, gpu_launch launch, const void *params,
                        size_t params_size);
void cmill_queue_multiply(gpu_queue *queue, gpu_product product);
uint64_t cmill_queue_fence(gpu_queue *queue);

/* Returns whether launches that can go through the ring do so. That ends if the driver refuses the
 * ring, but no launch is lost. */
bool cmill_queue_uses_ring(gpu_queue *queue);

/* Finds out whether cmill_queue_multiply may be used. The first time, this loads the matrix
 * library, which can take a while. */
cmill_status cmill_queue_can_multiply(gpu_queue *queue, bool *can, const gpu_waiter *waiter);

/* Returns whether the matrix library has refused a product. That product and all later ones write
 * nothing, though their fences pass. So a caller that multiplied must ask this after its fence, and
 * if the answer is yes, do the work another way. */
bool cmill_queue_product_was_refused(gpu_queue *queue);

/* Waits, without spinning, until all that was queued before a fence is done. */
cmill_status cmill_queue_wait(gpu_queue *queue, uint64_t fence, const gpu_waiter *waiter);

#endif
