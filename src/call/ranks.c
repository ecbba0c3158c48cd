/* The collective operations of ranks.h. Each goes to the context's rank_group, or acts for a single
 * rank if the context has none. */
#include "call/ranks.h"

#include <string.h>

cmill_status cmill_ranks_allreduce(api_call *call, void *words, size_t count,
                                   reduce_operation operation) {
    rank_group *group = call->context->ranks;
    if (group) return group->allreduce(group, words, count, operation);
    if (operation == REDUCE_EXCLUSIVE_SCAN && count > 0) memset(words, 0, count * sizeof(uint64_t));
    return CMILL_OK;
}

cmill_status cmill_ranks_agree(api_call *call, const uint64_t *facts, size_t count) {
    /* The ranks agree if the lowest digest is also the highest. The highest comes from the lowest
     * of INT64_MAX - digest, so one REDUCE_MIN finds both. */
    const uint64_t digest = mix_bytes(0, facts, count * sizeof *facts) & INT64_MAX;
    uint64_t extremes[] = {digest, INT64_MAX - digest};
    TRY(cmill_ranks_allreduce(call, extremes, COUNT_OF(extremes), REDUCE_MIN));
    if (extremes[0] == INT64_MAX - extremes[1]) return CMILL_OK;
    return FAIL_INPUT(call->error, RANKS_DIFFER);
}

cmill_status cmill_ranks_merge_status(api_call *call, cmill_status status) {
    rank_group *group = call->context->ranks;
    return group ? group->merge_status(group, status, &call->run, call->error) : status;
}

rank_share cmill_ranks_share(const api_call *call, uint64_t total) {
    const uint64_t rank = own_rank(call);
    const uint64_t each = total / rank_count(call);
    const uint64_t remainder = total % rank_count(call); /* The lowest ranks take one more each. */
    return (rank_share){.first = rank * each + min_u64(rank, remainder),
                        .count = rank < remainder ? each + 1 : each};
}
