/* Keeps count of a job's memory, and decides whether a spill lies in memory or in a file. */
#include "index/memory_plan.h"

cmill_status cmill_memory_room(api_call *call, const memory_plan *plan, uint64_t *room) {
    *room = (plan->limit - plan->held) / 2;
    return cmill_ranks_allreduce(call, room, 1, REDUCE_MIN);
}

cmill_status cmill_memory_open_spill(memory_plan *plan, spill *store, uint64_t size,
                                     cmill_error *error) {
    enum { MAX_PAGE_SIZE = 64 * 1024 }; /* The allocation is rounded up to whole pages. */
    const bool fits = plan->held + size + MAX_PAGE_SIZE <=
                      min_u64(plan->limit / 2, plan->limit - plan->step_minimum);
    TRY(cmill_spill_open(store, size, fits, plan->temp, error));
    plan->held += store->memory.size;
    return CMILL_OK;
}

void cmill_memory_close_spill(memory_plan *plan, spill *store) {
    plan->held -= store->memory.size;
    cmill_spill_close(store);
}
