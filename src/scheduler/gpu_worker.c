#include "scheduler/gpu_worker.h"

#include "os/clock.h"

/* How long a cancelled stage waits for its launches, which may hold a winner. */
#define GRACE_SECONDS 0.25
/* A launch too small to fill the device may take as long as a full one, so it may grow to this. */
#define LONGEST_LAUNCH_SECONDS 0.2

static cmill_status poll_stage(void *state) {
    gpu_worker *self = state;
    const work_lease lease = {.owner = self->owner, .on_calling_thread = self->on_calling_thread};
    if (cmill_lease_poll(&lease) == CMILL_OK) return CMILL_OK;
    const double now = monotonic_seconds();
    if (self->ending_since == 0) self->ending_since = now;
    return now - self->ending_since < GRACE_SECONDS ? CMILL_OK : CMILL_CANCELLED;
}

static void note_outcome(gpu_worker *self, cmill_status status) {
    self->status = status == CMILL_CANCELLED ? CMILL_OK : status;
}

void cmill_gpu_worker_ready(gpu_worker *self, const cmill_context *context, gpu_queue *queue,
                            const work_stage *stage) {
    self->session = (gpu_session){.context = context,
                                  .stage = stage,
                                  .queue = cmill_queue_retain(queue),
                                  .traits = cmill_queue_traits(queue),
                                  .waiter = {poll_stage, self, &self->error},
                                  .seed = fresh_seed(),
                                  .slot_count = USUAL_SLOTS};
    self->on_calling_thread = true;
    note_outcome(self, cmill_pages_allocate(&self->scratch, stage->scratch_size, false)
                           ? stage->gpu->start(stage->state, &self->session)
                           : FAIL_MEMORY(&self->error, "working buffers"));
    self->on_calling_thread = false;
    self->wanted_units = self->session.shape.fill / 4 * weight_of_job(stage, 0);
}

static bool take_lease(gpu_worker *self, work_lease *lease) {
    const launch_shape *shape = &self->session.shape;
    const lease_request request = {self->wanted_units, shape->grain, shape->most, self->share,
                                   shape->fill};
    *lease =
        (work_lease){.scratch = self->scratch.data, .error = &self->error, .owner = self->owner};
    return cmill_schedule_take(self->owner, &request, lease);
}

/* Gives back all but the first `kept` steps of a lease that had `count`. */
static void give_back_rest(gpu_worker *self, const work_lease *lease, uint64_t kept,
                           uint64_t count) {
    if (kept < count)
        cmill_schedule_give_back(self->owner,
                                 (work_range){lease->job, lease->first + kept, count - kept});
}

static cmill_status submit(gpu_worker *self, size_t slot) {
    gpu_session *session = &self->session;
    lease_in_flight *flight = &self->flights[slot];
    const uint64_t count = flight->lease.count;
    flight->submitted = monotonic_seconds();
    const cmill_status status = session->stage->gpu->submit(session->stage->state, session,
                                                            &session->slots[slot], &flight->lease);
    give_back_rest(self, &flight->lease, flight->lease.count, count);
    flight->fence = cmill_queue_fence(session->queue);
    return status;
}

static void adjust_pace(gpu_worker *self, const lease_in_flight *flight) {
    const gpu_session *session = &self->session;
    const double now = monotonic_seconds();
    const double seconds = now - fmax(flight->submitted, self->last_landing);
    const uint64_t weight = weight_of_job(session->stage, flight->lease.job);
    const uint64_t units = flight->lease.count * weight;
    const double target = (double)session->context->tuning.launch_ms / 1000;
    const uint64_t filling = min_u64(next_lease_units(0, units, seconds, LONGEST_LAUNCH_SECONDS),
                                     session->shape.fill * weight);
    self->wanted_units =
        max_u64(next_lease_units(self->wanted_units, units, seconds, target), filling);
    self->last_landing = now;
}

/* If this fails, the whole lease is still to be given back. */
static cmill_status land(gpu_worker *self, size_t slot) {
    gpu_session *session = &self->session;
    const work_stage *stage = session->stage;
    const lease_in_flight *flight = &self->flights[slot];
    TRY(cmill_queue_wait(session->queue, flight->fence, &session->waiter));
    work_lease done = flight->lease;
    const cmill_status status =
        stage->gpu->finish ? stage->gpu->finish(stage->state, session, &session->slots[slot], &done)
                           : CMILL_OK;
    if (status == CMILL_ERROR_DEVICE) cmill_schedule_revoke(self->owner, self->device);
    TRY(status);
    if (done.count > 0) cmill_schedule_complete(self->owner, &done, CMILL_OK, self->device);
    give_back_rest(self, &done, done.count, flight->lease.count);
    adjust_pace(self, flight);
    return CMILL_OK;
}

bool cmill_gpu_worker_take_first(gpu_worker *self) {
    return take_lease(self, &self->flights[0].lease);
}

void cmill_gpu_worker_give_up(gpu_worker *self) {
    give_back_rest(self, &self->flights[0].lease, 0, self->flights[0].lease.count);
    self->status = FAIL_MEMORY(&self->error, "a device's thread");
}

void cmill_gpu_worker_run(gpu_worker *self) {
    const size_t slots = self->session.slot_count;
    cmill_status status = submit(self, 0);
    size_t taken = 1, landed = 0;
    while (status == CMILL_OK) {
        if (taken - landed < slots && take_lease(self, &self->flights[taken % slots].lease))
            status = submit(self, taken++ % slots);
        else if (taken == landed)
            break;
        else if ((status = land(self, landed % slots)) == CMILL_OK)
            landed++;
    }
    self->all_landed = landed > 0 && landed == taken;
    for (; landed < taken; landed++) {
        const work_lease *lease = &self->flights[landed % slots].lease;
        give_back_rest(self, lease, 0, lease->count);
    }
    note_outcome(self, status);
}

void cmill_gpu_worker_close(gpu_worker *self) {
    gpu_session *session = &self->session;
    void (*let_go)(gpu_queue *, gpu_memory *) =
        self->all_landed ? cmill_queue_recycle : cmill_queue_free;
    for (size_t slot = 0; slot < session->slot_count; slot++)
        for (size_t i = 0; i < MAX_SLOT_BUFFERS; i++)
            let_go(session->queue, session->slots[slot].buffers[i]);
    for (size_t i = 0; i < MAX_WORKSPACE_BUFFERS; i++)
        let_go(session->queue, session->workspace[i]);
    cmill_shards_release(session->shards);
    cmill_queue_release(session->queue);
    cmill_pages_release(&session->helper_scratch);
    cmill_pages_release(&self->scratch);
}
