#include "call/ranks.h"

#include <string.h>

cmill_status cmill_team_combine(api_call *call, void *words, size_t count,
                                team_operation operation) {
    team *all = call->context->team;
    if (all) return all->combine(all, words, count, operation);
    if (operation == TEAM_SUM_BEFORE && count > 0) memset(words, 0, count * sizeof(uint64_t));
    return CMILL_OK;
}

cmill_status cmill_team_agree(api_call *call, const uint64_t *facts, size_t count) {
    const uint64_t digest = mix_bytes(0, facts, count * sizeof *facts) & INT64_MAX;
    uint64_t ends[] = {digest, INT64_MAX - digest};
    TRY(cmill_team_combine(call, ends, COUNT_OF(ends), TEAM_LEAST));
    if (ends[0] == INT64_MAX - ends[1]) return CMILL_OK;
    return FAIL_INPUT(call->error, RANKS_DIFFER);
}

cmill_status cmill_team_settle(api_call *call, cmill_status status) {
    team *all = call->context->team;
    return all ? all->settle(all, status, &call->run, call->error) : status;
}

team_share cmill_team_share(const api_call *call, uint64_t total) {
    const uint64_t rank = team_rank(call), each = total / team_size(call),
                   spare = total % team_size(call);
    return (team_share){rank * each + min_u64(rank, spare), each + (rank < spare)};
}
