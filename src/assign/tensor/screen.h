/* Assigns rows with a card's tensor cores, in these kernels:
 *
 *     round.gpu     rounds the rows to float16, and once for each call the centroids too
 *     screen.gpu    scores every centroid in float16, which rules out nearly all (bound.h)
 *     refine.gpu    scores the others in float32, and lists the rows that have too many
 *     redo.gpu      scores every centroid in float32 for those rows
 *     merge.gpu     joins what redo.gpu found
 *     winner.gpu    scores in float64 the centroids that float32 cannot tell apart
 *     pack.gpu      packs the residuals, for a sink that takes them so
 */
#ifndef CMILL_ASSIGN_TENSOR_SCREEN_H
#define CMILL_ASSIGN_TENSOR_SCREEN_H

#include "assign/gpu_buffers.h"

/* A launch of this many rows fills the largest card several times over. */
enum { MAX_SCREENED_ROWS = 1 << 17 };

enum { MIN_SCREENED_WIDTH = 48, MAX_SCREENED_WIDTH = 336 };

/* A queue that has passed this may use the screen. */
extern const self_test cmill_tensor_screen_test;

/* Whether the tuning and the card allow the screen for rows of this width. */
bool cmill_screen_is_usable(const cmill_context *context, gpu_queue *queue, size_t width);

/* Takes up the screen if the card, the job and the budget suit it. It then sets the session's
 * methods, adds its buffers to `needs`, and adds the memory of its workspace to *held. */
cmill_status cmill_screen_start(const assignment *self, gpu_session *session,
                                buffer_need needs[SLOT_BUFFERS], uint64_t *held);

static inline bool uses_screen(const gpu_session *session) {
    return session->methods & CMILL_METHOD_TENSOR;
}

/* Once the slots are equipped: queues the work that readies the centroids. */
void cmill_screen_prepare(const assignment *self, gpu_session *session);

/* Queues the work that fills and downloads WINNERS, and PACKED if the slot has it. */
void cmill_screen_queue(const assignment *self, const gpu_session *session, const gpu_slot *slot,
                        uint64_t rows);

/* Fails with CMILL_ERROR_DEVICE unless the card's tensor cores add as bound.h assumes. */
cmill_status cmill_screen_probe(gpu_queue *queue, const gpu_waiter *waiter);

/* Fails with CMILL_ERROR_DEVICE unless the card of a pinned context packs residuals rightly. */
cmill_status cmill_packing_self_test(const cmill_context *pinned, cmill_run *run,
                                     cmill_error *error);

#endif
