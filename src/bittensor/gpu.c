/* The host's side of scan.gpu. */
#include "base/bytes.h"
#include "bittensor/plan.h"
#include "bittensor/scan.h"
#include "scheduler/winners.h"

extern const gpu_kernel cmill_bittensor_scan_gpu;

enum { PLAN = WINNERS_BUFFER + 1 };

static uint32_t leading_word(const uint8_t seal[32]) {
    return load_le32(seal + 28);
}

static uint32_t word_limit(const bittensor_search *search) {
    return (uint32_t)(top_word_limit(&search->job) >> 32);
}

static cmill_status start(const void *state, gpu_session *session) {
    const buffer_need needs[] = {
        [WINNERS_BUFFER] = winners_need(session), [PLAN] = {.fixed = sizeof(struct span_plan)}};
    return cmill_session_allocate_buffers(session, search_shape(session, word_limit(state)), needs,
                                          COUNT_OF(needs), 0);
}

static cmill_status submit(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    const bittensor_search *search = state;
    const uint64_t first = search->job.start + lease->first, span = (uint64_t)1 << SPAN_BITS;
    lease->count = min_u64(lease->count, span - first % span);
    const gpu_memory *plan = slot->buffers[PLAN];
    cmill_bittensor_plan(plan->host, search->job.prefix, first);

    uint8_t planted[32];
    cmill_bittensor_reference(planted, search->job.prefix,
                              first + pick_planted(session, slot, lease->count));
    const struct bittensor_params params = {
        .winners = cmill_winners_reset(session, slot, leading_word(planted), word_limit(search)),
        .first = first,
        .count = (uint32_t)lease->count};
    const gpu_launch launch = {&cmill_bittensor_scan_gpu, groups_for(session, lease->count),
                               .buffers = {plan}, .uploads = {sizeof(struct span_plan)}};
    cmill_winners_launch(session, slot, launch, &params, sizeof params);
    return CMILL_OK;
}

static cmill_status finish(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    const bittensor_search *search = state;
    const listed_try *tries;
    size_t count;
    TRY(cmill_winners_read(session, slot, lease, word_limit(search), &tries, &count));
    cmill_bittensor_find *find = lease->scratch;
    for (size_t i = 0; i < count && !lease->is_last; i++) {
        cmill_bittensor_reference(find->seal, search->job.prefix,
                                  search->job.start + lease->first + tries[i].index);
        if (leading_word(find->seal) != tries[i].word) return FAIL_GPU_ANSWER(lease->error, "hash");
        claim_if_winner(&search->job, lease, tries[i].index);
    }
    return CMILL_OK;
}

const gpu_work cmill_bittensor_gpu_work = {start, submit, finish, .is_revocable = false};
