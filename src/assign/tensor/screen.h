/* The tensor screen assigns rows with an NVIDIA card's tensor cores. Like the CPU's screens, it
 * rules out most centroids at low precision and compares the rest more precisely. It runs these
 * kernels in turn:
 *
 *     round.gpu     rounds the rows to float16, and once for each call the centroids too
 *     screen.gpu    scores every centroid in float16, which rules out nearly all (bound.h)
 *     refine.gpu    scores the others in float32, and lists the rows that have too many
 *     redo.gpu      scores every centroid in float32 for those rows
 *     merge.gpu     merges the partial results of redo.gpu
 *     winner.gpu    scores in float64 the centroids that float32 cannot tell apart
 *     pack.gpu      packs the residuals, for a sink that takes them packed
 */
#ifndef CMILL_ASSIGN_TENSOR_SCREEN_H
#define CMILL_ASSIGN_TENSOR_SCREEN_H

#include "assign/gpu_buffers.h"

/* A launch of this many rows fills the largest card several times over. */
enum { MAX_SCREENED_ROWS = 1 << 17 };

enum { MIN_SCREENED_WIDTH = 48, MAX_SCREENED_WIDTH = 336 };

/* A card may use the screen only once it has passed this test. */
extern const self_test cmill_tensor_screen_test;

/* Returns whether the tuning and the card allow the screen for rows of this width. */
bool cmill_screen_is_usable(const cmill_context *context, gpu_queue *queue, size_t width);

/* Chooses the screen for a session if the card, the job and the budget suit it. In that case it
 * sets the session's methods, adds a slot's buffers to `needs`, and adds the memory of the
 * workspace to *held. Otherwise it changes nothing. */
cmill_status cmill_screen_start(const assignment *self, gpu_session *session,
                                buffer_need needs[SLOT_BUFFERS], uint64_t *held);

static inline bool uses_screen(const gpu_session *session) {
    return session->methods & CMILL_METHOD_TENSOR;
}

/* Queues the work that centres the centroids and rounds them to float16. The slots must already
 * have their buffers. */
void cmill_screen_prepare(const assignment *self, gpu_session *session);

/* Queues the work that fills and downloads WINNERS, and PACKED if the slot has it. */
void cmill_screen_queue(const assignment *self, const gpu_session *session, const gpu_slot *slot,
                        uint64_t rows);

#endif
