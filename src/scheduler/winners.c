/* The host's side of a search's list of winners: it resets the list before a launch and checks it
 * afterwards. */
#include "scheduler/winners.h"

#include <stdlib.h>

struct winner_filter cmill_winners_reset(const gpu_session *session, gpu_slot *slot,
                                         uint32_t planted_word, uint32_t limit) {
    *(uint32_t *)slot->buffers[WINNERS_BUFFER]->host = 0;
    slot->planted_key = planted_word + slot->planted_index;
    return (struct winner_filter){.limit = limit,
                                  .planted_key = slot->planted_key,
                                  .capacity = (uint32_t)winners_capacity(session)};
}

void cmill_winners_launch(const gpu_session *session, const gpu_slot *slot, gpu_launch launch,
                          const void *params, size_t params_size) {
    const gpu_memory *list = slot->buffers[WINNERS_BUFFER];
    const size_t last = launch.kernel->buffer_count - 1;
    launch.buffers[last] = list;
    launch.uploads[last] = sizeof(uint32_t);
    launch.downloads[last] = (uint32_t)list->size;
    cmill_queue_launch(session->queue, launch, params, params_size);
}

static int by_index(const void *a, const void *b) {
    const uint32_t left = ((const listed_try *)a)->index, right = ((const listed_try *)b)->index;
    return (left > right) - (left < right);
}

/* Gives back a lease whose list overflowed, and limits later launches to a size that should fill
 * half of the list. */
static void shorten_launches(gpu_session *session, work_lease *lease, uint64_t listed) {
    const uint64_t fitting = lease->count * winners_capacity(session) / listed / 2;
    session->shape.max_steps = min_u64(session->shape.max_steps, max_u64(fitting, 1));
    lease->count = 0;
}

cmill_status cmill_winners_read(gpu_session *session, const gpu_slot *slot, work_lease *lease,
                                uint32_t limit, const listed_try **tries, size_t *count) {
    uint32_t *words = slot->buffers[WINNERS_BUFFER]->host;
    listed_try *list = (listed_try *)(words + WINNERS_HEADER_WORDS);
    const uint64_t listed = words[0];
    const uint64_t launched = lease->count * weight_of_job(session->stage, lease->job);
    *tries = list;
    *count = 0;
    if (listed > launched) return FAIL_GPU_ANSWER(lease->error, "number of winners");
    if (listed > winners_capacity(session)) {
        shorten_launches(session, lease, listed);
        return CMILL_OK;
    }

    /* Each listed try must be in the launch, be listed once, and be a winner or have the planted
     * key. The winners are moved to the front of the list. */
    qsort(list, listed, sizeof *list, by_index);
    bool planted_found = false;
    uint64_t min_index = 0;
    for (uint64_t i = 0; i < listed; i++) {
        const listed_try one = list[i];
        const bool has_key = one.word + one.index == slot->planted_key;
        if (one.index >= launched) return FAIL_OUTSIDE_LEASE(lease->error);
        if (one.index < min_index || (one.word > limit && !has_key))
            return FAIL_GPU_ANSWER(lease->error, "hash");
        min_index = one.index + 1;
        if (has_key && one.index == slot->planted_index) planted_found = true;
        if (one.word <= limit) list[(*count)++] = one;
    }
    return planted_found ? CMILL_OK : FAIL_MISSED_PLANTED(lease->error);
}
