/* Runs a stage: it starts the CPU threads and the GPU workers, and waits for them.
 *
 * The calling thread does a share of the CPU's work. It also supervises: it reports progress, drops
 * GPUs that have failed, and asks the pool for more threads. A stage runs in rounds, each with a
 * fixed set of devices. One round is usual. Another follows if a GPU has failed and left work that
 * no other device was still there to take.
 */
#include "scheduler/scheduler.h"

#include "os/clock.h"
#include "os/memory.h"
#include "scheduler/gpu_worker.h"
#include "scheduler/running_stage.h"

#include <stdatomic.h>
#include <stdlib.h>

#define LEASE_SECONDS 0.02
/* The calling thread works alone for this long, which is about what starting a thread costs. So a
 * stage that is over sooner starts no threads. */
#define SINGLE_THREAD_SECONDS 1e-4

typedef struct scheduler scheduler;

/* A GPU's worker, and the thread that runs it. */
typedef struct {
    gpu_worker worker;
    scheduler *owner;
    os_thread thread;
    bool has_thread;
    atomic_bool stopped; /* once this is set, the calling thread may read the worker */
} gpu_thread;

struct scheduler {
    api_call *call;
    running_stage running;
    os_condition gpu_stopped; /* goes with running.lock */

    /* These are set up afresh for each round. */
    uint8_t *scratch;
    uint32_t threads; /* 0 if the CPU takes no part */
    gpu_thread *gpus;
    size_t gpu_count;

    /* Only the calling thread uses these. */
    help_request help;
    bool should_ask_pool; /* the pool has yet to be asked for the round's other threads */
};

/* ---- Supervision, which the calling thread does besides its share of the work ---- */

static void drop_failed_gpus(scheduler *self) {
    for (gpu_thread *gpu = self->gpus; gpu < self->gpus + self->gpu_count; gpu++) {
        gpu_worker *worker = &gpu->worker;
        if (!atomic_load(&gpu->stopped) || worker->status == CMILL_OK) continue;
        cmill_error error;
        const cmill_status status =
            cmill_devices_drop(self->call, worker->device, worker->status, &worker->error, &error);
        if (status != CMILL_OK) cmill_running_stage_stop(&self->running, status, &error);
        worker->status = CMILL_OK; /* so that it is dropped only once */
    }
}

static void supervise(void *state) {
    scheduler *self = state;
    running_stage *running = &self->running;
    drop_failed_gpus(self);
    if (!atomic_load(&running->monitor.ending) &&
        cmill_call_report(self->call, running->done) != CMILL_OK)
        cmill_running_stage_stop(running, CMILL_CANCELLED, &(cmill_error){.message = "cancelled"});
    if (self->should_ask_pool &&
        monotonic_seconds() - self->call->stage_started >= SINGLE_THREAD_SECONDS) {
        self->should_ask_pool = false;
        cmill_pool_ask(self->call->context->pool, &self->help);
    }
}

/* ---- The CPU's workers ---- */

/* Takes leases and does them until none is left. Worker 0 is the calling thread. */
static void work_until_done(void *state, uint32_t worker) {
    scheduler *self = state;
    running_stage *running = &self->running;
    const work_stage *stage = running->stage;
    cmill_error error;
    work_lease lease = {
        .error = &error, .monitor = &running->monitor, .on_calling_thread = worker == 0};
    if (self->scratch)
        lease.scratch = self->scratch + worker * round_up(stage->scratch_size, CACHE_LINE);

    /* The first request is for no units, which gives one grain. */
    const uint64_t workers = self->threads + self->gpu_count;
    lease_request request = {
        .grain = stage->grain, .max_steps = UINT64_MAX, .share = workers > 1 ? 2 * workers : 1};
    while (cmill_lease_poll(&lease) == CMILL_OK &&
           cmill_running_stage_take(running, &request, &lease)) {
        const double before = monotonic_seconds();
        const work_lease *outer = cmill_set_thread_lease(&lease);
        const cmill_status status = stage->work(stage->state, &lease);
        cmill_set_thread_lease(outer);
        const double seconds = monotonic_seconds() - before;
        cmill_running_stage_complete(running, &lease, status, CPU_DEVICE);
        request.units = next_lease_units(
            request.units, lease.count * weight_of_job(stage, lease.job), seconds, LEASE_SECONDS);
    }
}

/* Returns how many threads to use: no more than there are grains of work, nor than the memory
 * budget has scratch for. */
static uint32_t count_threads(const cmill_context *context, const work_stage *stage) {
    uint64_t threads = context->threads;
    if (stage->max_threads) threads = min_u64(threads, stage->max_threads);
    const uint64_t grains = divide_up(stage->length, stage->grain);
    if (grains < threads) threads = min_u64(threads, grains * stage->job_count);
    if (stage->scratch_size) {
        const uint64_t room = context->budget - min_u64(context->budget, stage->shared_size);
        threads = min_u64(threads, room / round_up(stage->scratch_size, CACHE_LINE));
    }
    return (uint32_t)max_u64(threads, 1);
}

/* ---- The GPUs' workers ---- */

static void *run_gpu_thread(void *state) {
    gpu_thread *gpu = state;
    scheduler *self = gpu->owner;
    cmill_gpu_worker_run(&gpu->worker);
    mutex_lock(&self->running.lock);
    atomic_store(&gpu->stopped, true);
    condition_signal(&self->gpu_stopped);
    mutex_unlock(&self->running.lock);
    return NULL;
}

/* Prepares a worker for each GPU, and starts their threads only when all have been prepared. */
static void start_gpus(scheduler *self, uint64_t devices) {
    const size_t count = (size_t)__builtin_popcountll(devices);
    const uint64_t share = count > 1 || self->threads > 0 ? 2 * count : 1;
    FOR_EACH_GPU(device, devices) {
        gpu_thread *gpu = &self->gpus[self->gpu_count];
        gpu->owner = self;
        cmill_gpu_worker_open(&gpu->worker, &self->running, self->call->context,
                              self->call->queues[device], share);
        self->gpu_count++;
    }
    for (gpu_thread *gpu = self->gpus; gpu < self->gpus + count; gpu++) {
        if (gpu->worker.status == CMILL_OK && cmill_gpu_worker_take_first(&gpu->worker)) {
            gpu->has_thread =
                cmill_thread_start(&gpu->thread, WORKER_STACK_SIZE, run_gpu_thread, gpu);
            if (!gpu->has_thread) cmill_gpu_worker_give_up(&gpu->worker);
        }
        if (!gpu->has_thread) atomic_store(&gpu->stopped, true);
    }
}

/* Supervises until every GPU worker has stopped, and closes them. */
static void finish_gpus(scheduler *self) {
    os_mutex *lock = &self->running.lock;
    for (gpu_thread *gpu = self->gpus; gpu < self->gpus + self->gpu_count; gpu++) {
        while (!atomic_load(&gpu->stopped)) {
            supervise(self);
            mutex_lock(lock);
            if (!atomic_load(&gpu->stopped))
                cmill_condition_wait_for(&self->gpu_stopped, lock, POLL_SECONDS);
            mutex_unlock(lock);
        }
        if (gpu->has_thread) thread_join(gpu->thread);
        self->call->run.methods |= gpu->worker.session.methods;
        cmill_gpu_worker_close(&gpu->worker);
    }
    drop_failed_gpus(self);
}

/* ---- Rounds ---- */

static void run_workers(scheduler *self, uint64_t devices) {
    self->help = (help_request){
        .task = work_until_done, .state = self, .wanted = self->threads ? self->threads - 1 : 0};
    /* Preparing a GPU polls, and the pool must not be asked before the GPUs are ready. */
    self->should_ask_pool = false;
    start_gpus(self, GPUS_OF(devices));
    if (self->threads > 0) {
        self->should_ask_pool = true;
        work_until_done(self, 0);
        self->should_ask_pool = false;
    }
    while (!cmill_pool_finish(self->call->context->pool, &self->help, POLL_SECONDS))
        supervise(self);
    finish_gpus(self);
}

/* Runs until each of `devices` has stopped. Work is left over if a GPU failed late. */
static void run_round(scheduler *self, uint64_t devices) {
    const work_stage *stage = self->running.stage;
    const bool uses_cpu = devices & DEVICE_BIT(CPU_DEVICE);
    self->threads = uses_cpu ? count_threads(self->call->context, stage) : 0;
    self->gpu_count = 0;
    self->gpus = calloc((size_t)__builtin_popcountll(devices), sizeof *self->gpus);

    /* Mapping fresh pages would be most of the time of a small call. So scratch that need not start
     * as zeros comes from the heap, whose pages are mapped already. */
    const uint64_t scratch_size = self->threads * round_up(stage->scratch_size, CACHE_LINE);
    void *heap =
        scratch_size && stage->takes_any_scratch ? cmill_aligned_allocate(scratch_size) : NULL;
    pages fresh = {0};
    bool has_memory = self->gpus != NULL;
    if (has_memory && scratch_size && !heap)
        has_memory = cmill_pages_allocate(&fresh, scratch_size, false);

    if (has_memory) {
        self->scratch = heap ? heap : fresh.data;
        run_workers(self, devices);
    } else {
        cmill_running_stage_stop(&self->running, CMILL_ERROR_MEMORY,
                                 &(cmill_error){.message = "out of memory for working buffers"});
    }
    cmill_pages_release(&fresh);
    cmill_aligned_free(heap);
    free(self->gpus);
}

/* The stage's `ready_cpu` may run stages of its own. It gets a nested call, so that those disturb
 * neither this stage's progress nor the call's statistics. */
static cmill_status ready_cpu(scheduler *self) {
    running_stage *running = &self->running;
    const work_stage *stage = running->stage;
    api_call nested;
    cmill_call_begin_nested(&nested, self->call);
    nested.error = &running->failure;
    const cmill_status status = stage->ready_cpu(&nested, stage->state, running->pending.unleased);
    return cmill_call_end_nested(&nested, status);
}

/* No worker runs between rounds, so this uses the running stage without its lock. */
static void run_rounds(scheduler *self) {
    running_stage *running = &self->running;
    const work_stage *stage = running->stage;
    bool cpu_is_ready = !stage->ready_cpu;
    while (running->status == CMILL_OK && running->pending.unleased > 0) {
        const uint64_t devices = stage->gpu ? self->call->devices : DEVICE_BIT(CPU_DEVICE);
        if (cpu_is_ready || !(devices & DEVICE_BIT(CPU_DEVICE))) {
            run_round(self, devices);
        } else {
            running->status = ready_cpu(self);
            cpu_is_ready = true;
        }
    }
}

static void add_to_statistics(api_call *call, const running_stage *running) {
    const work_stage *stage = running->stage;
    uint64_t done = running->done;
    /* Work beyond a gap does not count, so that the user can resume from `done`. */
    const work_range *gap = cmill_work_queue_first_gap(&running->pending);
    if (gap && !stage->weight) done = min_u64(done, gap->first);
    call->run.done += done;
    call->run.devices |= stage->length > 0 ? running->devices_used : call->devices;
}

cmill_status cmill_stage_run(api_call *call, const work_stage *stage) {
    /* A GPU that the user named may need a larger budget than the CPU does. So the check is left to
     * that GPU, whose message then gives the smallest budget that really works. */
    if (!stage->gpu || !GPUS_OF(call->devices) || selection_is_auto(&call->context->selection))
        TRY(cmill_require_budget(call->context, stage_min_memory(stage), call->error));
    scheduler self = {.call = call, .gpu_stopped = CONDITION_INITIALIZER};
    running_stage *running = &self.running;
    cmill_running_stage_open(running, stage, stage->gpu && stage->gpu->is_revocable, supervise,
                             &self);
    cmill_call_begin_stage(call, stage->name, stage->unit, running->pending.unleased);
    running->status = cmill_call_report(call, 0);
    run_rounds(&self);

    add_to_statistics(call, running);
    const cmill_status status = running->status;
    if (status != CMILL_OK && call->error) *call->error = running->failure;
    cmill_running_stage_close(running);
    condition_destroy(&self.gpu_stopped);
    return status;
}
