/* Runs a Bittensor scan on a GPU: launches scan.gpu for each lease, and checks what it returns. */
#include "base/bytes.h"
#include "bittensor/plan.h"
#include "bittensor/scan.h"
#include "scheduler/winners.h"

extern const gpu_kernel cmill_bittensor_scan_gpu;

/* The index of the slot's buffer that holds the span_plan. */
enum { PLAN = WINNERS_BUFFER + 1 };

/* Returns the most significant 32 bits of a seal, which are all that the kernel computes. */
static uint32_t leading_word(const uint8_t seal[32]) {
    return load_le32(seal + 28);
}

static uint32_t word_limit(const bittensor_scan *scan) {
    return (uint32_t)(top_word_limit(&scan->job) >> 32);
}

static cmill_status start(const void *state, gpu_session *session) {
    const buffer_need needs[] = {
        [WINNERS_BUFFER] = winners_need(session), [PLAN] = {.fixed = sizeof(struct span_plan)}};
    return cmill_session_allocate_buffers(session, search_shape(session, word_limit(state)), needs,
                                          COUNT_OF(needs), 0);
}

/* Launches the kernel on a lease, with one try picked as the planted winner. A plan holds for only
 * one span, so the lease is cut short at the end of its span. */
static cmill_status submit(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    const bittensor_scan *scan = state;
    const uint64_t first = scan->job.start + lease->first, span = (uint64_t)1 << SPAN_BITS;
    lease->count = min_u64(lease->count, span - first % span);
    const gpu_memory *plan = slot->buffers[PLAN];
    cmill_bittensor_plan(plan->host, scan->job.prefix, first);

    uint8_t planted[32];
    cmill_bittensor_reference(planted, scan->job.prefix,
                              first + pick_planted(session, slot, lease->count));
    const struct bittensor_params params = {
        .winners = cmill_winners_reset(session, slot, leading_word(planted), word_limit(scan)),
        .first = first,
        .count = (uint32_t)lease->count};
    const gpu_launch launch = {.kernel = &cmill_bittensor_scan_gpu,
                               .groups = groups_for(session, lease->count),
                               .buffers = {plan},
                               .uploads = {sizeof(struct span_plan)}};
    cmill_winners_launch(session, slot, launch, &params, sizeof params);
    return CMILL_OK;
}

/* Recomputes the kernel's candidates in order with the reference, and stops at the first that
 * wins. */
static cmill_status finish(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    const bittensor_scan *scan = state;
    const listed_try *tries;
    size_t count;
    TRY(cmill_winners_read(session, slot, lease, word_limit(scan), &tries, &count));
    cmill_bittensor_find *find = lease->scratch;
    for (size_t i = 0; i < count && !lease->is_last; i++) {
        cmill_bittensor_reference(find->seal, scan->job.prefix,
                                  scan->job.start + lease->first + tries[i].index);
        if (leading_word(find->seal) != tries[i].word) return FAIL_GPU_ANSWER(lease->error, "hash");
        claim_if_winner(&scan->job, lease, tries[i].index);
    }
    return CMILL_OK;
}

const gpu_work cmill_bittensor_gpu_work = {
    .start = start, .submit = submit, .finish = finish, .is_revocable = false};
