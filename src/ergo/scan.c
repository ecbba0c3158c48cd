/* Recomputes and collects the winners of an Ergo scan, for CPU and GPU workers alike. */
#include "ergo/scan.h"

#include "os/resources.h"

#include <stdlib.h>

cmill_status cmill_ergo_append_solutions(solution_list *list, const cmill_ergo_solution *items,
                                         size_t count, cmill_error *error) {
    if (list->count + count > list->capacity) {
        const size_t capacity = 2 * (list->count + count);
        /* A system that overcommits memory would grant too large a request and later kill the
         * process, so large sizes are checked first. */
        const uint64_t size = capacity * sizeof *items;
        const bool fits = size < 16 * MIB || size < cmill_available_memory("");
        void *grown = fits ? realloc(list->items, size) : NULL;
        if (!grown) return FAIL_MEMORY(error, "the winners; lower the target or the count");
        list->items = grown;
        list->capacity = capacity;
    }
    for (size_t i = 0; i < count; i++) list->items[list->count++] = items[i];
    return CMILL_OK;
}

cmill_ergo_solution cmill_ergo_recompute(const ergo_scan *scan, const work_lease *lease,
                                         uint64_t nonce) {
    cmill_ergo_solution solution = {.nonce = nonce};
    cmill_ergo_reference_hit(solution.hit, &scan->job, nonce,
                             ((scan_scratch *)lease->scratch)->memo, scan->memo_size);
    return solution;
}

cmill_status cmill_ergo_keep_if_winner(const ergo_scan *scan, const work_lease *lease,
                                       const cmill_ergo_solution *solution) {
    if (!hit_wins(solution->hit, scan->job.target)) return CMILL_OK;
    return cmill_ergo_append_solutions(&((scan_scratch *)lease->scratch)->winners, solution, 1,
                                       lease->error);
}

void cmill_ergo_drop_lease_winners(const work_lease *lease) {
    scan_scratch *scratch = lease->scratch;
    free(scratch->winners.items);
    scratch->winners = (solution_list){0};
}
