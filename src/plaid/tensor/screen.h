/* Finds each row's best four with a card's tensor cores, in five kernels:
 *
 *     round.gpu     rounds the rows to float16, and once for each call the centroids too
 *     screen.gpu    scores every centroid in float16, which rules out nearly all (bound.h)
 *     refine.gpu    scores the others in float32, and lists the rows that have too many
 *     redo.gpu      scores every centroid in float32 for those rows
 *     merge.gpu     joins what redo.gpu found
 *
 * The best four are those of the centroids that are not ruled out. Their ceilings are within
 * plaid/plain_bound.h, so the host settles and checks them as it does the fused kernel's.
 */
#ifndef CMILL_PLAID_TENSOR_SCREEN_H
#define CMILL_PLAID_TENSOR_SCREEN_H

#include "plaid/gpu_buffers.h"

/* A link that has passed this may use the screen. */
extern const self_test cmill_tensor_screen_test;

/* Takes up the screen if the card, the job and the budget suit it. It then sets the session's
 * methods, adds its buffers to `needs`, and adds the memory of its workspace to *held. */
cmill_status cmill_screen_start(const assignment *self, gpu_session *session,
                                buffer_need needs[SLOT_BUFFERS], uint64_t *held);

static inline bool uses_screen(const gpu_session *session) {
    return session->methods & CMILL_METHOD_TENSOR;
}

/* Once the slots are equipped: queues the work that readies the centroids. */
void cmill_screen_prepare(const assignment *self, gpu_session *session);

/* Queues the work that fills FOURS. */
void cmill_screen_queue(const assignment *self, const gpu_session *session, const gpu_slot *slot,
                        uint64_t rows);

/* Fails with CMILL_ERROR_DEVICE unless the card's tensor cores add as bound.h assumes. */
cmill_status cmill_screen_probe(gpu_link *link, const gpu_waiter *waiter);

#endif
