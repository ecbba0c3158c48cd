/* Feeds one GPU with the leases of a stage. The slots are used in turn: a lease is submitted in
 * each free one, and the oldest lease is collected when none is free. */
#include "scheduler/gpu_worker.h"

#include "os/clock.h"

/* A stage that is ending early still waits this long for its launches, because they may hold a
 * winner. */
#define GRACE_SECONDS 0.25
/* A launch that is too small to keep the whole device busy may take as long as one that does. So
 * launches may grow until they do, even past the usual target, but only up to this duration. */
#define MAX_LAUNCH_SECONDS 0.2

/* This is the poll of the session's waiter. */
static cmill_status poll_stage(void *state) {
    gpu_worker *self = state;
    const work_lease lease = {.monitor = &self->running->monitor,
                              .on_calling_thread = self->on_calling_thread};
    if (cmill_lease_poll(&lease) == CMILL_OK) return CMILL_OK;
    const double now = monotonic_seconds();
    if (self->ending_since == 0) self->ending_since = now;
    return now - self->ending_since < GRACE_SECONDS ? CMILL_OK : CMILL_CANCELLED;
}

/* A cancellation is not the GPU's failure, so it is not recorded as one. */
static void note_outcome(gpu_worker *self, cmill_status status) {
    self->status = status == CMILL_CANCELLED ? CMILL_OK : status;
}

void cmill_gpu_worker_open(gpu_worker *self, running_stage *running, const cmill_context *context,
                           gpu_queue *queue, uint64_t share) {
    const work_stage *stage = running->stage;
    self->running = running;
    self->device = cmill_queue_traits(queue)->device;
    self->share = share;
    self->session = (gpu_session){.context = context,
                                  .stage = stage,
                                  .queue = cmill_queue_retain(queue),
                                  .traits = cmill_queue_traits(queue),
                                  .waiter = {poll_stage, self, &self->error},
                                  .seed = fresh_seed(),
                                  .slot_count = USUAL_SLOTS};
    self->on_calling_thread = true;
    if (cmill_pages_allocate(&self->scratch, stage->scratch_size, false))
        note_outcome(self, stage->gpu->start(stage->state, &self->session));
    else
        self->status = FAIL_MEMORY(&self->error, "working buffers");
    self->on_calling_thread = false;
    self->wanted_units = self->session.shape.fill / 4 * weight_of_job(stage, 0);
}

static bool take_lease(gpu_worker *self, work_lease *lease) {
    const launch_shape *shape = &self->session.shape;
    const lease_request request = {.units = self->wanted_units,
                                   .grain = shape->grain,
                                   .max_steps = shape->max_steps,
                                   .share = self->share,
                                   .fill = shape->fill};
    *lease = (work_lease){
        .scratch = self->scratch.data, .error = &self->error, .monitor = &self->running->monitor};
    return cmill_running_stage_take(self->running, &request, lease);
}

/* Gives back all but the first `kept` steps of a lease that had `count`. */
static void give_back_rest(gpu_worker *self, const work_lease *lease, uint64_t kept,
                           uint64_t count) {
    if (kept < count)
        cmill_running_stage_give_back(self->running,
                                      (work_range){lease->job, lease->first + kept, count - kept});
}

/* Queues the lease of a slot. The workload may shorten the lease, and the rest is given back. */
static cmill_status submit(gpu_worker *self, size_t slot) {
    gpu_session *session = &self->session;
    lease_in_flight *flight = &self->in_flight[slot];
    const uint64_t count = flight->lease.count;
    flight->submitted = monotonic_seconds();
    const cmill_status status = session->stage->gpu->submit(session->stage->state, session,
                                                            &session->slots[slot], &flight->lease);
    give_back_rest(self, &flight->lease, flight->lease.count, count);
    flight->fence = cmill_queue_fence(session->queue);
    return status;
}

/* Sizes the next lease from the time that this one took. The GPU could not start on it until the
 * lease before it was done, so the time is counted from then if that is later. */
static void adjust_pace(gpu_worker *self, const lease_in_flight *flight) {
    const gpu_session *session = &self->session;
    const double now = monotonic_seconds();
    const double seconds = now - fmax(flight->submitted, self->last_collected);
    const uint64_t weight = weight_of_job(session->stage, flight->lease.job);
    const uint64_t units = flight->lease.count * weight;
    const double target = (double)session->context->tuning.launch_ms / 1000;
    const uint64_t filling = min_u64(next_lease_units(0, units, seconds, MAX_LAUNCH_SECONDS),
                                     session->shape.fill * weight);
    self->wanted_units =
        max_u64(next_lease_units(self->wanted_units, units, seconds, target), filling);
    self->last_collected = now;
}

/* Waits for the lease of a slot, has the workload check it, and reports it to the running stage. If
 * this fails, the caller must give back the whole lease. */
static cmill_status collect(gpu_worker *self, size_t slot) {
    gpu_session *session = &self->session;
    const work_stage *stage = session->stage;
    const lease_in_flight *flight = &self->in_flight[slot];
    TRY(cmill_queue_wait(session->queue, flight->fence, &session->waiter));
    work_lease done = flight->lease;
    if (stage->gpu->finish) {
        const cmill_status status =
            stage->gpu->finish(stage->state, session, &session->slots[slot], &done);
        if (status == CMILL_ERROR_DEVICE) cmill_running_stage_revoke(self->running, self->device);
        TRY(status);
    }
    if (done.count > 0) cmill_running_stage_complete(self->running, &done, CMILL_OK, self->device);
    give_back_rest(self, &done, done.count, flight->lease.count);
    adjust_pace(self, flight);
    return CMILL_OK;
}

bool cmill_gpu_worker_take_first(gpu_worker *self) {
    return take_lease(self, &self->in_flight[0].lease);
}

void cmill_gpu_worker_give_up(gpu_worker *self) {
    give_back_rest(self, &self->in_flight[0].lease, 0, self->in_flight[0].lease.count);
    self->status = FAIL_MEMORY(&self->error, "a device's thread");
}

void cmill_gpu_worker_run(gpu_worker *self) {
    const size_t slots = self->session.slot_count;
    cmill_status status = submit(self, 0);
    size_t taken = 1, collected = 0; /* Lease number n is in slot n % slots. */
    while (status == CMILL_OK) {
        const bool has_free_slot = taken - collected < slots;
        if (has_free_slot && take_lease(self, &self->in_flight[taken % slots].lease)) {
            status = submit(self, taken % slots);
            taken++;
        } else if (collected < taken) {
            status = collect(self, collected % slots);
            if (status == CMILL_OK) collected++;
        } else {
            break;
        }
    }
    self->all_collected = collected > 0 && collected == taken;
    for (size_t i = collected; i < taken; i++) {
        const work_lease *lease = &self->in_flight[i % slots].lease;
        give_back_rest(self, lease, 0, lease->count);
    }
    note_outcome(self, status);
}

/* A buffer can be recycled only if no queued command may still use it. */
static void release_buffer(const gpu_worker *self, gpu_memory *buffer) {
    if (self->all_collected)
        cmill_queue_recycle(self->session.queue, buffer);
    else
        cmill_queue_free(self->session.queue, buffer);
}

void cmill_gpu_worker_close(gpu_worker *self) {
    gpu_session *session = &self->session;
    for (size_t slot = 0; slot < session->slot_count; slot++)
        for (size_t i = 0; i < MAX_SLOT_BUFFERS; i++)
            release_buffer(self, session->slots[slot].buffers[i]);
    for (size_t i = 0; i < MAX_WORKSPACE_BUFFERS; i++) release_buffer(self, session->workspace[i]);
    cmill_shards_release(session->shards);
    cmill_queue_release(session->queue);
    cmill_pages_release(&session->helper_scratch);
    cmill_pages_release(&self->scratch);
}
