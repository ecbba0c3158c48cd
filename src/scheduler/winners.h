/* The list in which a nonce search's kernel reports its winners, and the checks on that list. A try
 * is one candidate that a launch hashes; winners_layout.h says which tries are listed.
 *
 * A device that silently finds nothing looks like bad luck. So every launch has a planted winner:
 * the host hashes one try at random, and gives the kernel only a key made from that hash. The
 * kernel can find that try only by doing the work.
 */
#ifndef CMILL_SCHEDULER_WINNERS_H
#define CMILL_SCHEDULER_WINNERS_H

#include "scheduler/gpu_work.h"
#include "scheduler/winners_layout.h"

/* The slot's buffer that holds the list. */
enum { WINNERS_BUFFER = 0 };

typedef struct {
    uint32_t index, word;
} listed_try;

/* Returns how many tries the list holds. That is at least the tries of one step, so that a shorter
 * launch always cures an overflow. */
static inline uint64_t winners_capacity(const gpu_session *session) {
    return max_u64(session->context->tuning.winners, session->tries_per_step);
}

/* Returns the size of the list's buffer. */
static inline buffer_need winners_need(const gpu_session *session) {
    return (buffer_need){.fixed = WINNERS_HEADER_WORDS * sizeof(uint32_t) +
                                  winners_capacity(session) * sizeof(listed_try)};
}

/* Returns the launch shape of a search with a thread for each try. Launches are kept short enough
 * that their winners are expected to fill at most half of the list. */
static inline launch_shape search_shape(const gpu_session *session, uint32_t limit) {
    const gpu_tuning *tuning = &session->context->tuning;
    return thread_per_step(
        session, min_u64(tuning->launch, (tuning->winners << 31) / ((uint64_t)limit + 1)));
}

/* Picks the try to plant among a launch's `tries`, records it in the slot and returns its index. */
static inline uint32_t pick_planted(gpu_session *session, gpu_slot *slot, uint64_t tries) {
    slot->planted_index = (uint32_t)random_below(&session->seed, tries);
    return slot->planted_index;
}

/* Empties the list, and returns the filter for a launch whose planted try has `planted_word`. */
struct winner_filter cmill_winners_reset(const gpu_session *session, gpu_slot *slot,
                                         uint32_t planted_word, uint32_t limit);

/* Queues the search's launch. The list is passed as the kernel's last buffer; its count is uploaded
 * before the launch, and all of it is downloaded afterwards. */
void cmill_winners_launch(const gpu_session *session, const gpu_slot *slot, gpu_launch launch,
                          const void *params, size_t params_size);

/* Makes the checks on the list that need no hashing, and then gives the tries whose words are at
 * most `limit`, in order. The caller must recompute their hashes.
 *
 * If the list overflowed, this gives no tries, and sets lease->count to 0 so that the range is done
 * again in shorter launches.
 */
cmill_status cmill_winners_read(gpu_session *session, const gpu_slot *slot, work_lease *lease,
                                uint32_t limit, const listed_try **tries, size_t *count);

#define FAIL_MISSED_PLANTED(error) FAIL(error, CMILL_ERROR_DEVICE, "it missed a planted winner")
#define FAIL_OUTSIDE_LEASE(error)                                                                  \
    FAIL(error, CMILL_ERROR_DEVICE, "it gave a nonce outside its range")

#endif
