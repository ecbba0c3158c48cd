#include "call/ranks.h"

#include <string.h>

cmill_status cmill_ranks_allreduce(api_call *call, void *words, size_t count,
                                   reduce_operation operation) {
    rank_group *all = call->context->ranks;
    if (all) return all->allreduce(all, words, count, operation);
    if (operation == REDUCE_EXCLUSIVE_SCAN && count > 0) memset(words, 0, count * sizeof(uint64_t));
    return CMILL_OK;
}

cmill_status cmill_ranks_agree(api_call *call, const uint64_t *facts, size_t count) {
    const uint64_t digest = mix_bytes(0, facts, count * sizeof *facts) & INT64_MAX;
    uint64_t ends[] = {digest, INT64_MAX - digest};
    TRY(cmill_ranks_allreduce(call, ends, COUNT_OF(ends), REDUCE_MIN));
    if (ends[0] == INT64_MAX - ends[1]) return CMILL_OK;
    return FAIL_INPUT(call->error, RANKS_DIFFER);
}

cmill_status cmill_ranks_merge_status(api_call *call, cmill_status status) {
    rank_group *all = call->context->ranks;
    return all ? all->merge_status(all, status, &call->run, call->error) : status;
}

rank_share cmill_ranks_share(const api_call *call, uint64_t total) {
    const uint64_t rank = own_rank(call), each = total / rank_count(call),
                   spare = total % rank_count(call);
    return (rank_share){rank * each + min_u64(rank, spare), each + (rank < spare)};
}
