/* A running stage, as its workers see it. */
#ifndef CMILL_SCHEDULER_SCHEDULE_H
#define CMILL_SCHEDULER_SCHEDULE_H

#include "scheduler/work_queue.h"

/* False if no work is left, or the stage is ending early. */
bool cmill_schedule_take(schedule *self, const lease_request *request, work_lease *lease);

/* Books a lease that `device` did, or ends the stage if `status` is a failure. */
void cmill_schedule_complete(schedule *self, const work_lease *lease, cmill_status status,
                             uint32_t device);

void cmill_schedule_give_back(schedule *self, work_range range);

/* Gives back all that a device has completed, if the stage's work is revocable. */
void cmill_schedule_revoke(schedule *self, uint32_t device);

/* The units to ask for next, so that a lease lasts `target` seconds. A lease's time says little
 * about one far longer, so they grow in steps. */
static inline uint64_t next_lease_units(uint64_t asked, uint64_t done, double seconds,
                                        double target) {
    enum { GROWTH = 4 };
    return seconds * (double)GROWTH < target ? max_u64(asked, done * GROWTH)
                                             : (uint64_t)((double)done * target / seconds);
}

#endif
