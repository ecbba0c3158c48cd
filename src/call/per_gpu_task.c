/* Runs a task on several GPUs at once. Each GPU gets a thread, with a call of its own in a pinned
 * context. The calling thread reports the slowest one's progress and passes a cancellation on. */
#include "call/per_gpu_task.h"

#include "call/device_set.h"

#include <stdatomic.h>
#include <stdlib.h>

/* What all the threads of one task share. */
typedef struct {
    const per_gpu_task *task;
    atomic_bool cancelled;
    os_mutex lock;
    os_condition finished;
    uint32_t running; /* threads that have not finished; the lock guards it */
} task_group;

/* The thread of one GPU, and its outcome. */
typedef struct {
    task_group *group;
    cmill_context context;
    os_thread thread;
    bool started;
    _Atomic uint64_t done;
    cmill_status status;
    cmill_error error;
} task_runner;

/* This is the progress callback of a GPU's call. That call may run several stages, and the one that
 * counts is recognised by having the task's total. */
static bool pass_progress_on(const cmill_progress *progress, void *state) {
    task_runner *runner = state;
    if (progress->total == runner->group->task->total) runner->done = progress->done;
    return !runner->group->cancelled;
}

static void *run_task(void *state) {
    task_runner *runner = state;
    task_group *group = runner->group;
    gpu_queue *queue = runner->context.pinned_queue;
    cmill_run run = {.struct_size = sizeof run, .progress = pass_progress_on, .user = runner};
    api_call gpu_call;
    cmill_call_begin(&gpu_call, &runner->context, &run, &runner->error);
    cmill_devices_use_pinned(&gpu_call);
    const cmill_status status = group->task->run(&gpu_call, queue, group->task->state);
    runner->status = cmill_call_end(&gpu_call, status);
    runner->done = runner->status == CMILL_CANCELLED ? min_u64(run.done, group->task->total)
                                                     : group->task->total;
    mutex_lock(&group->lock);
    group->running--;
    condition_signal(&group->finished);
    mutex_unlock(&group->lock);
    return NULL;
}

static uint64_t min_done(const task_runner *runners, size_t count) {
    uint64_t done = UINT64_MAX;
    for (size_t i = 0; i < count; i++) done = min_u64(done, runners[i].done);
    return done;
}

/* Reports progress until every thread has finished, and joins them. */
static void wait_for_tasks(api_call *call, task_group *group, task_runner *runners, size_t count) {
    const per_gpu_task *task = group->task;
    cmill_call_begin_stage(call, task->name, task->unit, max_u64(task->total, 1));
    mutex_lock(&group->lock);
    while (group->running > 0) {
        mutex_unlock(&group->lock);
        if (!group->cancelled && cmill_call_report(call, min_done(runners, count)) != CMILL_OK)
            group->cancelled = true;
        mutex_lock(&group->lock);
        if (group->running > 0)
            cmill_condition_wait_for(&group->finished, &group->lock, POLL_SECONDS);
    }
    mutex_unlock(&group->lock);
    for (size_t i = 0; i < count; i++)
        if (runners[i].started) thread_join(runners[i].thread);
}

/* Adds the work of each GPU to the call's statistics, and drops the GPUs that failed. */
static cmill_status collect_tasks(api_call *call, const task_runner *runners, size_t count) {
    cmill_status status = CMILL_OK;
    for (const task_runner *runner = runners; runner < runners + count; runner++) {
        const uint32_t device = cmill_queue_traits(runner->context.pinned_queue)->device;
        if (runner->status == CMILL_OK || runner->status == CMILL_CANCELLED) {
            if (runner->done > 0) call->run.devices |= DEVICE_BIT(device);
            call->run.done = max_u64(call->run.done, runner->done);
        } else {
            const cmill_status outcome =
                cmill_devices_drop(call, device, runner->status, &runner->error, call->error);
            if (outcome != CMILL_OK) status = outcome;
        }
    }
    return status;
}

cmill_status cmill_devices_run_each(api_call *call, uint64_t devices, const per_gpu_task *task) {
    devices = GPUS_OF(devices & call->devices);
    if (!devices) return CMILL_OK;
    const size_t count = (size_t)__builtin_popcountll(devices);
    task_runner *runners = calloc(count, sizeof *runners);
    if (!runners) return FAIL_MEMORY(call->error, "the devices' threads");
    task_group group = {.task = task, .lock = MUTEX_INITIALIZER, .finished = CONDITION_INITIALIZER};
    task_runner *runner = runners;
    mutex_lock(&group.lock);
    FOR_EACH_GPU(device, devices) {
        runner->group = &group;
        runner->context = pinned_context(call->context, call->queues[device]);
        /* The thread overwrites this failure if it starts. */
        runner->status = FAIL_MEMORY(&runner->error, "a device's thread");
        runner->started = cmill_thread_start(&runner->thread, WORKER_STACK_SIZE, run_task, runner);
        if (runner->started) group.running++;
        runner++;
    }
    mutex_unlock(&group.lock);
    wait_for_tasks(call, &group, runners, count);
    const cmill_status status = collect_tasks(call, runners, count);
    condition_destroy(&group.finished);
    mutex_destroy(&group.lock);
    free(runners);
    return status == CMILL_OK && group.cancelled ? CMILL_CANCELLED : status;
}

cmill_status cmill_devices_ensure_uploaded(api_call *call, gpu_copies *copies,
                                           const per_gpu_task *task) {
    if (!GPUS_OF(call->devices)) return CMILL_OK;
    TRY(cmill_call_lock(call, &copies->uploading));
    /* Leave out the GPUs that had no room before. If those are all the devices that the user named,
     * they try again instead, because the CPU must not replace a named device. */
    if (selection_is_auto(&call->context->selection) || call->devices & ~copies->no_room)
        cmill_devices_keep(call, ~copies->no_room);
    const uint64_t lacking = GPUS_OF(call->devices) & ~cmill_copies_devices(copies);
    const cmill_status status = cmill_devices_run_each(call, lacking, task);
    /* A GPU that the task dropped, but did not mark broken, had no room. */
    FOR_EACH_GPU(device, lacking & ~call->devices) {
        if (!cmill_registry_is_marked(call->context->registry, device, NULL))
            copies->no_room |= DEVICE_BIT(device);
    }
    mutex_unlock(&copies->uploading);
    if (lacking && task->total) cmill_call_finish_setup(call);
    return status;
}
