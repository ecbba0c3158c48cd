/* Shares the memory budget between the steps of a job and the data that it keeps from one step to
 * the next. Such data lies in a spill, which is in memory if it fits and in a file if it does not.
 */
#ifndef CMILL_INDEX_MEMORY_PLAN_H
#define CMILL_INDEX_MEMORY_PLAN_H

#include "call/ranks.h"
#include "os/spill.h"

/* The sizes are in bytes. The owner of the plan keeps held + step_minimum within the limit. */
typedef struct {
    uint64_t limit;        /* the budget, or this rank's part of the free memory if that is less */
    uint64_t step_minimum; /* what any one step needs in order to run on one thread */
    uint64_t held;         /* what is in use between the steps */
    const char *temp;      /* the folder for spills that do not fit */
} memory_plan;

/* Sets *room to what a step may allocate for itself: half of what is free on the rank that has
 * least. The other half is left for its threads' scratch. Every rank must make this call. */
cmill_status cmill_memory_room(api_call *call, const memory_plan *plan, uint64_t *room);

/* Opens a spill of `size` bytes. It uses memory if half of the limit, and enough for any step, then
 * stays free. Otherwise it uses a temporary file. */
cmill_status cmill_memory_open_spill(memory_plan *plan, spill *store, uint64_t size,
                                     cmill_error *error);

/* Closes a spill and returns its memory to the plan. It is harmless on a zeroed spill. */
void cmill_memory_close_spill(memory_plan *plan, spill *store);

#endif
