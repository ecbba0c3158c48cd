/* The parts of a stage that are still to be leased. These functions take no lock, so the caller
 * must. */
#ifndef CMILL_SCHEDULER_WORK_QUEUE_H
#define CMILL_SCHEDULER_WORK_QUEUE_H

#include "scheduler/stage.h"

typedef struct {
    size_t job;
    uint64_t first, count; /* steps */
} work_range;

typedef struct {
    work_range *ranges;
    size_t count, capacity;
} range_list;

/* Adds a range to the end of a list. Returns false if memory ran out. */
bool cmill_ranges_append(range_list *list, work_range range);

typedef struct {
    const work_stage *stage;
    uint64_t unleased;   /* units of work that no worker holds or has done */
    uint64_t end;        /* steps from this one on are not leased again if they come back */
    work_range fresh;    /* the rest of the first job that is not wholly handed out */
    range_list returned; /* ranges that were given back, sorted with the earliest last */
} work_queue;

/* The size of lease that a worker asks for. */
typedef struct {
    uint64_t units; /* the size that it would like */
    uint64_t grain; /* the lease is a multiple of this many steps, unless its range ends first */
    uint64_t max_steps; /* a multiple of `grain` */
    /* A lease is at most 1 / `share` of the work that is left, so that the workers finish together.
     * This limit does not cut a lease below `fill` steps. */
    uint64_t share, fill;
} lease_request;

/* Returns a queue that holds all of the stage's work. */
work_queue cmill_work_queue_open(const work_stage *stage);
void cmill_work_queue_close(work_queue *queue);

/* Sets the lease's range to the earliest work that is left. Returns false if none is. */
bool cmill_work_queue_take(work_queue *queue, const lease_request *request, work_lease *lease);

/* Puts back a range so that it is leased again. Returns false if memory ran out. */
bool cmill_work_queue_give_back(work_queue *queue, work_range range);

/* Drops the work that has never been leased, and any returned range that starts at step `end` or
 * later. It is for a stage of one job, when a lease that ends at `end` has found what was
 * sought. */
void cmill_work_queue_end_at(work_queue *queue, uint64_t end);

/* Returns the earliest range that was given back and not taken again, or NULL. */
work_range *cmill_work_queue_first_gap(const work_queue *queue);

#endif
