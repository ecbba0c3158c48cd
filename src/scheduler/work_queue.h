/* Which parts of a stage are still to be leased. The caller does any locking. */
#ifndef CMILL_SCHEDULER_WORK_QUEUE_H
#define CMILL_SCHEDULER_WORK_QUEUE_H

#include "scheduler/scheduler.h"

typedef struct {
    size_t job;
    uint64_t first, count;
} work_range;

typedef struct {
    work_range *ranges;
    size_t count, capacity;
} range_list;

/* False if memory ran out. */
bool cmill_ranges_append(range_list *list, work_range range);

typedef struct {
    const work_stage *stage;
    uint64_t unleased;   /* units */
    uint64_t end;        /* of what matters in each job */
    work_range fresh;    /* the rest of the first job that is not wholly handed out */
    range_list returned; /* latest first */
} work_queue;

/* How long a lease a worker asks for. */
typedef struct {
    uint64_t units;
    uint64_t grain, most; /* steps; `most` is a multiple of `grain` */
    /* Near the end, a lease is at most this share of what is left, so that workers finish together;
     * but it is not cut below `fill` steps for that. */
    uint64_t share, fill;
} lease_request;

static inline uint64_t weight_of_job(const work_stage *stage, size_t job) {
    return stage->weight ? stage->weight(stage->state, job) : 1;
}

work_queue cmill_work_queue_open(const work_stage *stage);
void cmill_work_queue_close(work_queue *queue);

/* Sets the lease's range to the earliest work that is left. False if none is. */
bool cmill_work_queue_take(work_queue *queue, const lease_request *request, work_lease *lease);

/* False if memory ran out. */
bool cmill_work_queue_give_back(work_queue *queue, work_range range);

/* For a stage of one job, when nothing from `end` on matters any more. */
void cmill_work_queue_end_at(work_queue *queue, uint64_t end);

/* The earliest range that was given back and not taken again, or NULL. */
work_range *cmill_work_queue_first_gap(const work_queue *queue);

#endif
