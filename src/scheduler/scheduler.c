#include "scheduler/scheduler.h"

#include "os/clock.h"
#include "os/memory.h"
#include "scheduler/gpu_worker.h"

#include <stdatomic.h>
#include <stdlib.h>

#define LEASE_SECONDS 0.02
/* About what starting a thread costs: a stage that is over sooner starts none. */
#define SOLO_SECONDS 1e-4

struct schedule {
    api_call *call;
    const work_stage *stage;

    /* Of the round in hand. */
    uint8_t *scratch;
    uint32_t threads;
    gpu_worker *gpus;
    size_t gpu_count;

    /* The calling thread's own. */
    help_request help;
    bool help_asked;

    atomic_bool ending; /* set with `status`; read without the lock */
    _Atomic uint64_t done;
    os_mutex lock;
    os_condition gpu_stopped;
    cmill_status status;
    cmill_error failure;
    work_queue pending;
    uint64_t devices_used;
    range_list revocable[MAX_DEVICES]; /* what each GPU has completed */
};

/* The lock is held. A fault outranks a cancellation, whose partial results the caller would trust.
 */
static void end_early(schedule *self, cmill_status status, const cmill_error *cause) {
    if (self->status == CMILL_OK || self->status == CMILL_CANCELLED)
        self->status = status, self->failure = *cause;
    atomic_store(&self->ending, true);
}

static void lock_and_end_early(schedule *self, cmill_status status, const cmill_error *cause) {
    mutex_lock(&self->lock);
    end_early(self, status, cause);
    mutex_unlock(&self->lock);
}

bool cmill_schedule_take(schedule *self, const lease_request *request, work_lease *lease) {
    mutex_lock(&self->lock);
    const bool granted =
        self->status == CMILL_OK && cmill_work_queue_take(&self->pending, request, lease);
    mutex_unlock(&self->lock);
    return granted;
}

void cmill_schedule_complete(schedule *self, const work_lease *lease, cmill_status status,
                             uint32_t device) {
    const work_stage *stage = self->stage;
    mutex_lock(&self->lock);
    if (status == CMILL_OK && stage->collect) status = stage->collect(stage->state, lease);
    if (status == CMILL_OK && device != CPU_DEVICE && stage->gpu->is_revocable &&
        !cmill_ranges_append(&self->revocable[device],
                             (work_range){lease->job, lease->first, lease->count}))
        status = FAIL_MEMORY(lease->error, "the list of work done");
    if (status == CMILL_OK) {
        self->done += lease->count * weight_of_job(stage, lease->job);
        self->devices_used |= DEVICE_BIT(device);
        if (lease->is_last) cmill_work_queue_end_at(&self->pending, lease->first + lease->count);
    } else if (status != CMILL_CANCELLED) {
        end_early(self, status, lease->error);
    }
    mutex_unlock(&self->lock);
}

/* The lock is held. */
static void give_back(schedule *self, work_range range) {
    if (!cmill_work_queue_give_back(&self->pending, range))
        end_early(self, CMILL_ERROR_MEMORY,
                  &(cmill_error){.message = "out of memory for the list of work to redo"});
}

void cmill_schedule_give_back(schedule *self, work_range range) {
    mutex_lock(&self->lock);
    give_back(self, range);
    mutex_unlock(&self->lock);
}

void cmill_schedule_revoke(schedule *self, uint32_t device) {
    range_list *done = &self->revocable[device];
    mutex_lock(&self->lock);
    if (done->count > 0) self->devices_used &= ~DEVICE_BIT(device);
    while (done->count > 0) {
        const work_range range = done->ranges[--done->count];
        self->done -= range.count * weight_of_job(self->stage, range.job);
        give_back(self, range);
    }
    mutex_unlock(&self->lock);
}

/* ---- What the calling thread does besides its share of the work ---- */

static void drop_failed_gpus(schedule *self) {
    for (gpu_worker *gpu = self->gpus; gpu < self->gpus + self->gpu_count; gpu++) {
        if (!atomic_load(&gpu->stopped) || gpu->status == CMILL_OK) continue;
        cmill_error error;
        const cmill_status status =
            cmill_devices_drop(self->call, gpu->device, gpu->status, &gpu->error, &error);
        if (status != CMILL_OK) lock_and_end_early(self, status, &error);
        gpu->status = CMILL_OK;
    }
}

static void supervise(schedule *self) {
    drop_failed_gpus(self);
    if (!atomic_load(&self->ending) && cmill_call_report(self->call, self->done) != CMILL_OK)
        lock_and_end_early(self, CMILL_CANCELLED, &(cmill_error){.message = "cancelled"});
    if (!self->help_asked && monotonic_seconds() - self->call->stage_started >= SOLO_SECONDS) {
        self->help_asked = true;
        cmill_pool_ask(self->call->context->pool, &self->help);
    }
}

cmill_status cmill_lease_poll(const work_lease *lease) {
    if (lease->on_calling_thread) supervise(lease->owner);
    return atomic_load(&lease->owner->ending) ? CMILL_CANCELLED : CMILL_OK;
}

static _Thread_local const work_lease *thread_lease;

const work_lease *cmill_set_thread_lease(const work_lease *lease) {
    const work_lease *before = thread_lease;
    thread_lease = lease;
    return before;
}

static cmill_status poll_thread_lease(void *unused) {
    (void)unused;
    return thread_lease ? cmill_lease_poll(thread_lease) : CMILL_OK;
}

gpu_waiter cmill_thread_lease_waiter(cmill_error *error) {
    return (gpu_waiter){.poll = poll_thread_lease, .error = error};
}

/* ---- The CPU's workers ---- */

static void work_until_done(void *state, uint32_t worker) {
    schedule *self = state;
    const work_stage *stage = self->stage;
    cmill_error error;
    work_lease lease = {.error = &error, .owner = self, .on_calling_thread = worker == 0};
    if (self->scratch)
        lease.scratch = self->scratch + worker * round_up(stage->scratch_size, CACHE_LINE);

    const uint64_t workers = self->threads + self->gpu_count;
    lease_request request = {
        .grain = stage->grain, .most = UINT64_MAX, .share = workers > 1 ? 2 * workers : 1};
    while (cmill_lease_poll(&lease) == CMILL_OK && cmill_schedule_take(self, &request, &lease)) {
        const double before = monotonic_seconds();
        const work_lease *outer = cmill_set_thread_lease(&lease);
        const cmill_status status = stage->work(stage->state, &lease);
        cmill_set_thread_lease(outer);
        const double seconds = monotonic_seconds() - before;
        cmill_schedule_complete(self, &lease, status, CPU_DEVICE);
        request.units = next_lease_units(
            request.units, lease.count * weight_of_job(stage, lease.job), seconds, LEASE_SECONDS);
    }
}

static uint32_t count_threads(const cmill_context *context, const work_stage *stage) {
    uint64_t threads = context->threads;
    if (stage->max_threads) threads = min_u64(threads, stage->max_threads);
    const uint64_t grains = divide_up(stage->length, stage->grain);
    if (grains < threads) threads = min_u64(threads, grains * stage->job_count);
    if (stage->scratch_size)
        threads =
            min_u64(threads, (context->budget - min_u64(context->budget, stage->shared_size)) /
                                 round_up(stage->scratch_size, CACHE_LINE));
    return (uint32_t)max_u64(threads, 1);
}

/* ---- The GPUs' workers ---- */

static void *drive_gpu(void *state) {
    gpu_worker *gpu = state;
    schedule *self = gpu->owner;
    cmill_gpu_worker_run(gpu);
    mutex_lock(&self->lock);
    atomic_store(&gpu->stopped, true);
    condition_signal(&self->gpu_stopped);
    mutex_unlock(&self->lock);
    return NULL;
}

/* All are ready before any starts. */
static void start_gpus(schedule *self, uint64_t devices) {
    const size_t count = (size_t)__builtin_popcountll(devices);
    FOR_EACH_GPU(device, devices) {
        gpu_worker *gpu = &self->gpus[self->gpu_count];
        gpu->owner = self;
        gpu->device = device;
        gpu->share = count > 1 || self->threads > 0 ? 2 * count : 1;
        cmill_gpu_worker_ready(gpu, self->call->context, self->call->queues[device], self->stage);
        self->gpu_count++;
    }
    for (gpu_worker *gpu = self->gpus; gpu < self->gpus + count; gpu++) {
        if (gpu->status == CMILL_OK && cmill_gpu_worker_take_first(gpu)) {
            gpu->has_thread = cmill_thread_start(&gpu->thread, WORKER_STACK_SIZE, drive_gpu, gpu);
            if (!gpu->has_thread) cmill_gpu_worker_give_up(gpu);
        }
        if (!gpu->has_thread) atomic_store(&gpu->stopped, true);
    }
}

static void finish_gpus(schedule *self) {
    for (gpu_worker *gpu = self->gpus; gpu < self->gpus + self->gpu_count; gpu++) {
        while (!atomic_load(&gpu->stopped)) {
            supervise(self);
            mutex_lock(&self->lock);
            if (!atomic_load(&gpu->stopped))
                cmill_condition_wait_for(&self->gpu_stopped, &self->lock, POLL_SECONDS);
            mutex_unlock(&self->lock);
        }
        if (gpu->has_thread) thread_join(gpu->thread);
        self->call->run.methods |= gpu->session.methods;
        cmill_gpu_worker_close(gpu);
    }
    drop_failed_gpus(self);
}

/* ---- Rounds ---- */

/* Runs until each of `devices` has stopped. Work is left over if a GPU failed late. */
static void run_round(schedule *self, uint64_t devices) {
    const work_stage *stage = self->stage;
    const cmill_context *context = self->call->context;
    self->threads = devices & DEVICE_BIT(CPU_DEVICE) ? count_threads(context, stage) : 0;
    self->help = (help_request){
        .task = work_until_done, .state = self, .wanted = self->threads ? self->threads - 1 : 0};
    self->gpu_count = 0;
    self->gpus = calloc((size_t)__builtin_popcountll(devices), sizeof *self->gpus);
    pages scratch = {0};
    const uint64_t scratch_size = self->threads * round_up(stage->scratch_size, CACHE_LINE);
    /* The heap's pages are mapped already, which is most of the time of a small call. */
    void *heap =
        scratch_size && stage->takes_any_scratch ? aligned_alloc(CACHE_LINE, scratch_size) : NULL;
    if (!self->gpus ||
        (scratch_size && !heap && !cmill_pages_allocate(&scratch, scratch_size, false))) {
        lock_and_end_early(self, CMILL_ERROR_MEMORY,
                           &(cmill_error){.message = "out of memory for working buffers"});
    } else {
        self->scratch = heap ? heap : scratch.data;
        self->help_asked = true; /* not before the GPUs are ready */
        start_gpus(self, GPUS_OF(devices));
        self->help_asked = self->threads == 0;
        if (self->threads > 0) work_until_done(self, 0);
        self->help_asked = true;
        while (!cmill_pool_finish(context->pool, &self->help, POLL_SECONDS)) supervise(self);
        finish_gpus(self);
    }
    cmill_pages_release(&scratch);
    free(heap);
    free(self->gpus);
}

static cmill_status ready_cpu(schedule *self) {
    const work_stage *stage = self->stage;
    api_call nested;
    cmill_call_begin_nested(&nested, self->call);
    nested.error = &self->failure;
    return cmill_call_end_nested(&nested,
                                 stage->ready_cpu(&nested, stage->state, self->pending.unleased));
}

cmill_status cmill_stage_run(api_call *call, const work_stage *stage) {
    /* A named GPU may need more, and then names the least that works itself. */
    if (!stage->gpu || !GPUS_OF(call->devices) || selection_is_auto(&call->context->selection))
        TRY(cmill_require_budget(call->context, stage_min_memory(stage), call->error));
    schedule self = {.call = call,
                     .stage = stage,
                     .lock = MUTEX_INITIALIZER,
                     .gpu_stopped = CONDITION_INITIALIZER,
                     .pending = cmill_work_queue_open(stage)};
    cmill_call_begin_stage(call, stage->name, stage->unit, self.pending.unleased);
    self.status = cmill_call_report(call, 0);
    bool cpu_is_ready = !stage->ready_cpu;
    while (self.status == CMILL_OK && self.pending.unleased > 0) {
        const uint64_t devices = stage->gpu ? call->devices : DEVICE_BIT(CPU_DEVICE);
        if (cpu_is_ready || !(devices & DEVICE_BIT(CPU_DEVICE))) {
            run_round(&self, devices);
        } else {
            self.status = ready_cpu(&self);
            cpu_is_ready = true;
        }
    }

    const work_range *gap = cmill_work_queue_first_gap(&self.pending);
    call->run.done += gap && !stage->weight ? min_u64(self.done, gap->first) : self.done;
    call->run.devices |= stage->length > 0 ? self.devices_used : call->devices;
    cmill_work_queue_close(&self.pending);
    for (size_t device = 0; device < MAX_DEVICES; device++) free(self.revocable[device].ranges);
    condition_destroy(&self.gpu_stopped);
    mutex_destroy(&self.lock);
    if (self.status != CMILL_OK && call->error) *call->error = self.failure;
    return self.status;
}
