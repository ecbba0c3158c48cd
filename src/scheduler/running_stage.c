/* Hands out the leases of a running stage and records what became of them, under one lock. */
#include "scheduler/running_stage.h"

#include <stdlib.h>

void cmill_running_stage_open(running_stage *self, const work_stage *stage, bool is_revocable,
                              void (*supervise)(void *state), void *state) {
    *self = (running_stage){.stage = stage,
                            .is_revocable = is_revocable,
                            .monitor = {.supervise = supervise, .state = state},
                            .lock = MUTEX_INITIALIZER,
                            .pending = cmill_work_queue_open(stage)};
}

void cmill_running_stage_close(running_stage *self) {
    cmill_work_queue_close(&self->pending);
    for (size_t device = 0; device < MAX_DEVICES; device++) free(self->revocable[device].ranges);
    mutex_destroy(&self->lock);
}

/* The caller holds the lock. The first failure is kept, except that a fault replaces a
 * cancellation: after a cancellation the user would trust the partial results. */
static void stop(running_stage *self, cmill_status status, const cmill_error *cause) {
    if (self->status == CMILL_OK || self->status == CMILL_CANCELLED) {
        self->status = status;
        self->failure = *cause;
    }
    atomic_store(&self->monitor.ending, true);
}

void cmill_running_stage_stop(running_stage *self, cmill_status status, const cmill_error *cause) {
    mutex_lock(&self->lock);
    stop(self, status, cause);
    mutex_unlock(&self->lock);
}

bool cmill_running_stage_take(running_stage *self, const lease_request *request,
                              work_lease *lease) {
    mutex_lock(&self->lock);
    const bool granted =
        self->status == CMILL_OK && cmill_work_queue_take(&self->pending, request, lease);
    mutex_unlock(&self->lock);
    return granted;
}

/* The caller holds the lock. */
static cmill_status record_lease(running_stage *self, const work_lease *lease, uint32_t device) {
    const work_stage *stage = self->stage;
    if (stage->collect) TRY(stage->collect(stage->state, lease));
    if (device != CPU_DEVICE && self->is_revocable) {
        const work_range range = {lease->job, lease->first, lease->count};
        if (!cmill_ranges_append(&self->revocable[device], range))
            return FAIL_MEMORY(lease->error, "the list of work done");
    }
    self->done += lease->count * weight_of_job(stage, lease->job);
    self->devices_used |= DEVICE_BIT(device);
    if (lease->is_last) cmill_work_queue_end_at(&self->pending, lease->first + lease->count);
    return CMILL_OK;
}

void cmill_running_stage_complete(running_stage *self, const work_lease *lease, cmill_status status,
                                  uint32_t device) {
    mutex_lock(&self->lock);
    if (status == CMILL_OK) status = record_lease(self, lease, device);
    if (status != CMILL_OK && status != CMILL_CANCELLED) stop(self, status, lease->error);
    mutex_unlock(&self->lock);
}

/* The caller holds the lock. */
static void give_back(running_stage *self, work_range range) {
    if (!cmill_work_queue_give_back(&self->pending, range))
        stop(self, CMILL_ERROR_MEMORY,
             &(cmill_error){.message = "out of memory for the list of work to redo"});
}

void cmill_running_stage_give_back(running_stage *self, work_range range) {
    mutex_lock(&self->lock);
    give_back(self, range);
    mutex_unlock(&self->lock);
}

void cmill_running_stage_revoke(running_stage *self, uint32_t device) {
    range_list *completed = &self->revocable[device];
    mutex_lock(&self->lock);
    if (completed->count > 0) self->devices_used &= ~DEVICE_BIT(device);
    while (completed->count > 0) {
        completed->count--;
        const work_range range = completed->ranges[completed->count];
        self->done -= range.count * weight_of_job(self->stage, range.job);
        give_back(self, range);
    }
    mutex_unlock(&self->lock);
}
