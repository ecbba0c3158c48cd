#include "scheduler/work_queue.h"

#include <stdlib.h>

static bool comes_before(work_range a, work_range b) {
    return a.job < b.job || (a.job == b.job && a.first < b.first);
}

bool cmill_ranges_append(range_list *list, work_range range) {
    if (list->count == list->capacity) {
        const size_t capacity = 2 * list->capacity + 8;
        work_range *grown = realloc(list->ranges, capacity * sizeof *grown);
        if (!grown) return false;
        list->ranges = grown;
        list->capacity = capacity;
    }
    list->ranges[list->count++] = range;
    return true;
}

lease_ledger cmill_ledger_open(const work_stage *stage) {
    lease_ledger ledger = {.stage = stage, .end = stage->length, .fresh.count = stage->length};
    for (size_t job = 0; job < stage->job_count; job++)
        ledger.unleased += stage->length * weight_of_job(stage, job);
    return ledger;
}

void cmill_ledger_close(lease_ledger *ledger) {
    free(ledger->returned.ranges);
}

work_range *cmill_ledger_first_gap(const lease_ledger *ledger) {
    return ledger->returned.count ? &ledger->returned.ranges[ledger->returned.count - 1] : NULL;
}

bool cmill_ledger_take(lease_ledger *ledger, const lease_request *request, work_lease *lease) {
    if (ledger->unleased == 0) return false;
    work_range *gap = cmill_ledger_first_gap(ledger), *from = gap ? gap : &ledger->fresh;
    const uint64_t weight = weight_of_job(ledger->stage, from->job);
    const uint64_t fair = max_u64(ledger->unleased / request->share / weight, request->fill);
    const uint64_t steps = min_u64(min_u64(request->units / weight, fair), request->most);
    lease->is_last = false;
    lease->job = from->job;
    lease->first = from->first;
    lease->count = min_u64(max_u64(steps / request->grain, 1) * request->grain, from->count);

    ledger->unleased -= lease->count * weight;
    from->first += lease->count;
    from->count -= lease->count;
    if (from->count == 0 && gap) ledger->returned.count--;
    if (from->count == 0 && !gap) *from = (work_range){from->job + 1, 0, ledger->stage->length};
    return true;
}

bool cmill_ledger_give_back(lease_ledger *ledger, work_range range) {
    if (range.count == 0 || range.first >= ledger->end) return true;
    if (!cmill_ranges_append(&ledger->returned, range)) return false;
    work_range *place = &ledger->returned.ranges[ledger->returned.count - 1];
    for (; place > ledger->returned.ranges && comes_before(place[-1], range); place--)
        *place = place[-1];
    *place = range;
    ledger->unleased += range.count * weight_of_job(ledger->stage, range.job);
    return true;
}

void cmill_ledger_end_at(lease_ledger *ledger, uint64_t end) {
    ledger->end = min_u64(ledger->end, end);
    const size_t count = ledger->returned.count;
    ledger->returned.count = ledger->unleased = 0;
    for (size_t i = 0; i < count; i++) cmill_ledger_give_back(ledger, ledger->returned.ranges[i]);
}
