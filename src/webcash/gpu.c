/* Runs a Webcash scan on a GPU: launches scan.gpu for each lease, and checks what it returns. */
#include "base/bytes.h"
#include "scheduler/winners.h"
#include "webcash/gpu_layout.h"
#include "webcash/reference.h"
#include "webcash/scan.h"

extern const gpu_kernel cmill_webcash_scan_gpu;

/* The indexes of a slot's buffers. */
enum { MIDSTATES = WINNERS_BUFFER + 1, BESTS };
enum { MIDSTATE_SIZE = 32 };

static cmill_status start(const void *state, gpu_session *session) {
    const webcash_scan *scan = state;
    session->tries_per_step = min_u64(scan->job.unit_count, WEBCASH_GROUP_UNITS);
    const buffer_need needs[] = {
        [WINNERS_BUFFER] = winners_need(session),
        [MIDSTATES] = {.fixed = (uint64_t)WEBCASH_GROUP_UNITS * MIDSTATE_SIZE},
        [BESTS] = {.fixed = (WEBCASH_GROUP_UNITS + 1) * sizeof(uint32_t)}};
    return cmill_session_allocate_buffers(session, search_shape(session, 0), needs, COUNT_OF(needs),
                                          0);
}

/* Uploads the midstates of the lease's group, picks one try as the planted winner, and launches the
 * kernel. */
static cmill_status submit(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    const webcash_scan *scan = state;
    const webcash_best *group = group_bests(scan, lease->job);
    const size_t units = group_size(scan, lease->job);
    const gpu_memory *midstates = slot->buffers[MIDSTATES], *bests = slot->buffers[BESTS];
    for (size_t i = 0; i < units; i++)
        memcpy((char *)midstates->host + i * MIDSTATE_SIZE, group[i].unit->midstate, MIDSTATE_SIZE);
    memset(bests->host, 0, bests->size);

    const uint32_t first = first_nonce(scan, lease), count = (uint32_t)lease->count;
    const uint32_t index = pick_planted(session, slot, units * count);
    const cmill_webcash_find planted =
        cmill_webcash_reference(group[index / count].unit, first + index % count);
    const struct webcash_params params = {
        .winners = cmill_winners_reset(session, slot, load_be32(planted.hash), 0),
        .message_bits = (group->unit->prefix_size + CMILL_WEBCASH_TAIL_SIZE) * 8,
        .first = first,
        .count = count,
        .unit_count = (uint32_t)units,
        .limit = scan->job.difficulty < 32 ? UINT32_MAX >> scan->job.difficulty : 0};
    const gpu_launch launch = {.kernel = &cmill_webcash_scan_gpu,
                               .groups = groups_for(session, count),
                               .buffers = {midstates, bests},
                               .uploads = {(uint32_t)units * MIDSTATE_SIZE, (uint32_t)bests->size},
                               .downloads = {0, (uint32_t)bests->size}};
    cmill_winners_launch(session, slot, launch, &params, sizeof params);
    return CMILL_OK;
}

/* Checks each best nonce that the GPU reports against the reference, and merges it into `found`.
 * gpu_layout.h describes the format of `claims`. */
static cmill_status check_gpu_bests(const webcash_scan *scan, const work_lease *lease,
                                    const uint32_t *claims, webcash_best *found) {
    const size_t units = group_size(scan, lease->job);
    if (claims[units] != 1) return FAIL_MISSED_PLANTED(lease->error);
    for (size_t i = 0; i < units; i++) {
        if (claims[i] == 0) continue;
        const uint32_t nonce = claims[i] % (1U << WEBCASH_NONCE_BITS);
        const uint32_t zeros = (claims[i] >> WEBCASH_NONCE_BITS) - 1;
        if (nonce - first_nonce(scan, lease) >= lease->count)
            return FAIL_OUTSIDE_LEASE(lease->error);
        if (zeros != cmill_webcash_reference(found[i].unit, nonce).zeros)
            return FAIL_GPU_ANSWER(lease->error, "hash");
        keep_better(&found[i], zeros, nonce);
    }
    return CMILL_OK;
}

/* Checks a finished launch, and leaves each unit's best nonce in the lease's scratch. The list of
 * winners has the tries with 32 zeros or more, and the buffer of bests has the others. */
static cmill_status finish(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    const webcash_scan *scan = state;
    if (cmill_queue_uses_ring(session->queue)) session->methods = CMILL_METHOD_RING;
    const listed_try *tries;
    size_t count;
    TRY(cmill_winners_read(session, slot, lease, 0, &tries, &count));
    if (lease->count == 0) return CMILL_OK; /* The list overflowed, so the range is run again. */
    webcash_best *found = clear_lease_bests(scan, lease);
    for (size_t i = 0; i < count; i++) {
        webcash_best *best = &found[tries[i].index / lease->count];
        const uint32_t nonce = first_nonce(scan, lease) + (uint32_t)(tries[i].index % lease->count);
        const uint32_t zeros = cmill_webcash_reference(best->unit, nonce).zeros;
        if (zeros < 32) return FAIL_GPU_ANSWER(lease->error, "hash");
        keep_better(best, zeros, nonce);
    }
    return check_gpu_bests(scan, lease, slot->buffers[BESTS]->host, found);
}

const gpu_work cmill_webcash_gpu_work = {
    .start = start, .submit = submit, .finish = finish, .is_revocable = false};
