/* Cuts a stage's work into leases, in order. Ranges that were given back are leased again before
 * any fresh work. */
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

work_queue cmill_work_queue_open(const work_stage *stage) {
    work_queue queue = {.stage = stage, .end = stage->length, .fresh.count = stage->length};
    for (size_t job = 0; job < stage->job_count; job++)
        queue.unleased += stage->length * weight_of_job(stage, job);
    return queue;
}

void cmill_work_queue_close(work_queue *queue) {
    free(queue->returned.ranges);
}

work_range *cmill_work_queue_first_gap(const work_queue *queue) {
    return queue->returned.count ? &queue->returned.ranges[queue->returned.count - 1] : NULL;
}

bool cmill_work_queue_take(work_queue *queue, const lease_request *request, work_lease *lease) {
    if (queue->unleased == 0) return false;
    work_range *gap = cmill_work_queue_first_gap(queue);
    work_range *from = gap ? gap : &queue->fresh;
    const uint64_t weight = weight_of_job(queue->stage, from->job);
    const uint64_t fair = max_u64(queue->unleased / request->share / weight, request->fill);
    const uint64_t steps = min_u64(min_u64(request->units / weight, fair), request->max_steps);
    lease->is_last = false;
    lease->job = from->job;
    lease->first = from->first;
    lease->count = min_u64(max_u64(steps / request->grain, 1) * request->grain, from->count);

    queue->unleased -= lease->count * weight;
    if (lease->count < from->count) {
        from->first += lease->count;
        from->count -= lease->count;
    } else if (gap) {
        queue->returned.count--;
    } else {
        queue->fresh = (work_range){.job = lease->job + 1, .count = queue->stage->length};
    }
    return true;
}

bool cmill_work_queue_give_back(work_queue *queue, work_range range) {
    if (range.count == 0 || range.first >= queue->end) return true;
    if (!cmill_ranges_append(&queue->returned, range)) return false;
    /* Move the new range down the list to its sorted place. */
    work_range *place = &queue->returned.ranges[queue->returned.count - 1];
    for (; place > queue->returned.ranges && comes_before(place[-1], range); place--)
        *place = place[-1];
    *place = range;
    queue->unleased += range.count * weight_of_job(queue->stage, range.job);
    return true;
}

void cmill_work_queue_end_at(work_queue *queue, uint64_t end) {
    queue->end = min_u64(queue->end, end);
    const size_t count = queue->returned.count;
    /* Empty the queue, and put back the returned ranges that still matter. That is done in place,
     * so it cannot run out of memory. */
    queue->returned.count = 0;
    queue->unleased = 0;
    for (size_t i = 0; i < count; i++) cmill_work_queue_give_back(queue, queue->returned.ranges[i]);
}
