#include "call/call_devices.h"

#include "os/clock.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

cmill_status cmill_expect(const cmill_context *context, bool holds, const char *what,
                          cmill_error *error) {
    if (holds) return CMILL_OK;
    return context->pinned_queue ? FAIL_GPU_ANSWER(error, what) : FAIL_WRONG_ANSWER(error, what);
}

cmill_status cmill_self_test_run(const self_test *test, const cmill_context *pinned, cmill_run *run,
                                 cmill_error *error) {
    cmill_context context = *pinned;
    context.budget = UINT64_MAX;
    context.check_all = false;
    TRY(cmill_tuning_parse(&context.tuning, "", error));
    context.tuning.sgemm = pinned->tuning.sgemm;
    context.tuning.tensor = pinned->tuning.tensor;
    context.running_test = test;
    TRY(cmill_fail_in(error, test->run(&context, run, error), test->name));
    if (context.pinned_queue) cmill_queue_note_passed(context.pinned_queue, test);
    return CMILL_OK;
}

static void add_device(api_call *call, gpu_queue *queue) {
    const uint32_t device = cmill_queue_traits(queue)->device;
    call->queues[device] = queue;
    call->devices |= DEVICE_BIT(device);
}

static void remove_device(api_call *call, uint32_t device) {
    cmill_queue_release(call->queues[device]);
    call->queues[device] = NULL;
    call->devices &= ~DEVICE_BIT(device);
}

cmill_status cmill_devices_drop(api_call *call, uint32_t device, cmill_status status,
                                const cmill_error *failure, cmill_error *error) {
    const cmill_context *context = call->context;
    const char *reason = failure->message;
    const bool is_auto = selection_is_auto(&context->selection);
    const bool is_fault = status == CMILL_ERROR_DEVICE;
    const bool lacks_room =
        status == CMILL_ERROR_TOO_LARGE || (status == CMILL_ERROR_BUDGET && is_auto);
    if (context->pinned || !(is_fault || lacks_room)) {
        if (error) *error = *failure;
        return status;
    }

    const bool is_news =
        !is_fault || (call->queues[device] &&
                      cmill_registry_mark(context->registry, device, call->queues[device], reason));
    remove_device(call, device);
    if (is_auto && !call->devices) call->devices = DEVICE_BIT(CPU_DEVICE);
    const registry_entry *gpu = cmill_registry_entry(context->registry, device);
    if (!call->devices || (is_fault && !is_auto))
        return FAIL(error, status, "%s (%s) %s: %.700s" DEVICE_ADVICE, gpu->id, gpu->info->name,
                    is_fault ? "failed" : "has no room", reason);
    cmill_error warning;
    cmill_error_format(&warning, "%s (%s) %s: %.700s; going on without it", gpu->id,
                       gpu->info->name, is_fault ? "is marked broken" : "has no room", reason);
    if (is_news) cmill_call_warn(call, warning.message);
    return CMILL_OK;
}

void cmill_devices_keep(api_call *call, uint64_t devices) {
    FOR_EACH_GPU(device, call->devices & ~devices) remove_device(call, device);
    if (!call->devices) call->devices = DEVICE_BIT(CPU_DEVICE);
}

void cmill_devices_prefer_own_memory(api_call *call) {
    uint64_t dedicated = 0;
    FOR_EACH_GPU(device, call->devices) {
        if (!cmill_queue_traits(call->queues[device])->info->shares_host_memory)
            dedicated |= DEVICE_BIT(device);
    }
    if (dedicated && selection_is_auto(&call->context->selection))
        cmill_devices_keep(call, dedicated);
}

int32_t cmill_devices_checked(const api_call *call) {
    if (!GPUS_OF(call->run.devices)) return CMILL_CHECKED_NONE;
    return call->context->check_all ? CMILL_CHECKED_ALL : CMILL_CHECKED_SAMPLE;
}

/* ---- Errands ---- */

typedef struct {
    const per_gpu_task *task;
    atomic_bool cancelled;
    os_mutex lock;
    os_condition finished;
    uint32_t running;
} task_group;

typedef struct {
    task_group *group;
    cmill_context context;
    os_thread thread;
    bool started;
    _Atomic uint64_t done;
    cmill_status status;
    cmill_error error;
} task_runner;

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
    cmill_devices_select(&gpu_call, NULL, 0);
    runner->status =
        cmill_call_end(&gpu_call, group->task->run(&gpu_call, queue, group->task->state));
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

static void oversee(api_call *call, task_group *group, task_runner *runners, size_t count) {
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

static cmill_status collect_tasks(api_call *call, const task_runner *runners, size_t count) {
    cmill_status status = CMILL_OK;
    for (const task_runner *runner = runners; runner < runners + count; runner++) {
        const uint32_t device = cmill_queue_traits(runner->context.pinned_queue)->device;
        if (runner->status == CMILL_OK || runner->status == CMILL_CANCELLED) {
            if (runner->done > 0) call->run.devices |= DEVICE_BIT(device);
            call->run.done = max_u64(call->run.done, runner->done);
        } else {
            const cmill_status left =
                cmill_devices_drop(call, device, runner->status, &runner->error, call->error);
            if (left != CMILL_OK) status = left;
        }
    }
    return status;
}

cmill_status cmill_devices_run_each(api_call *call, uint64_t devices, const per_gpu_task *task) {
    devices = GPUS_OF(devices & call->devices);
    if (!devices) return CMILL_OK;
    const size_t count = (size_t)__builtin_popcountll(devices);
    task_runner *runners = calloc(count, sizeof *runners), *runner = runners;
    if (!runners) return FAIL_MEMORY(call->error, "the devices' threads");
    task_group group = {.task = task, .lock = MUTEX_INITIALIZER, .finished = CONDITION_INITIALIZER};
    mutex_lock(&group.lock);
    FOR_EACH_GPU(device, devices) {
        runner->group = &group;
        runner->context = pinned_context(call->context, call->queues[device]);
        runner->status = FAIL_MEMORY(&runner->error, "a device's thread");
        runner->started = cmill_thread_start(&runner->thread, WORKER_STACK_SIZE, run_task, runner);
        group.running += runner++->started;
    }
    mutex_unlock(&group.lock);
    oversee(call, &group, runners, count);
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
    if (selection_is_auto(&call->context->selection) || call->devices & ~copies->no_room)
        cmill_devices_keep(call, ~copies->no_room);
    const uint64_t lacking = GPUS_OF(call->devices) & ~cmill_copies_devices(copies);
    const cmill_status status = cmill_devices_run_each(call, lacking, task);
    FOR_EACH_GPU(device, lacking & ~call->devices) {
        if (!cmill_registry_is_marked(call->context->registry, device, NULL))
            copies->no_room |= DEVICE_BIT(device);
    }
    mutex_unlock(&copies->uploading);
    if (lacking && task->total) cmill_call_finish_setup(call);
    return status;
}

/* ---- Gathering ---- */

static cmill_status test_device(api_call *gpu_call, gpu_queue *queue, const void *test) {
    (void)queue;
    cmill_run run = gpu_call->run;
    return cmill_self_test_run(test, gpu_call->context, &run, gpu_call->error);
}

/* A card that is merely unsuitable for one back end is not worth a word while another has a card.
 */
static void mention_trouble(api_call *call, trouble_kind least) {
    const cmill_context *context = call->context;
    for (size_t backend = 0; backend < BACKEND_COUNT; backend++) {
        trouble_kind kind = NOTHING_THERE;
        const char *trouble = cmill_registry_trouble(context->registry, backend, &kind);
        if (kind < least || !cmill_registry_first_mention(context->registry, backend)) continue;
        cmill_error warning;
        cmill_error_format(&warning, "%s: %s; going on without it",
                           cmill_gpu_backends[backend]->name, trouble);
        cmill_call_warn(call, warning.message);
    }
}

static cmill_status start_devices(api_call *call, const self_test *test) {
    const cmill_context *context = call->context;
    const gpu_waiter waiter = cmill_call_waiter(call, "finding devices");
    TRY(cmill_registry_discover(context->registry, &context->selection, &waiter));
    uint64_t selected, untested = 0;
    TRY(cmill_registry_select(context->registry, &context->selection, &selected, call->error));
    call->devices = selected &= ~context->others_gpus;
    if (selection_is_auto(&context->selection)) {
        if (GPUS_OF(selected)) call->devices = GPUS_OF(selected);
        mention_trouble(call, GPUS_OF(selected) ? DRIVER_FAULT : UNSUITABLE);
    }
    FOR_EACH_GPU(device, selected) {
        cmill_error error;
        const cmill_status status =
            cmill_registry_open(context->registry, device, &call->queues[device], &error);
        if (status != CMILL_OK)
            TRY(cmill_devices_drop(call, device, status, &error, call->error));
        else if (!cmill_queue_has_passed(call->queues[device], test))
            untested |= DEVICE_BIT(device);
    }
    TRY(cmill_devices_run_each(call, untested,
                               &(per_gpu_task){"testing devices", "steps", 0, test_device, test}));
    FOR_EACH_GPU(device, call->devices) cmill_call_pass_warnings_on(call, call->queues[device]);
    return CMILL_OK;
}

cmill_status cmill_devices_select(api_call *call, const self_test *test, double cpu_seconds) {
    const cmill_context *context = call->context;
    if (context->pinned_queue) {
        call->devices = 0;
        add_device(call, cmill_queue_retain(context->pinned_queue));
    }
    if (context->pinned ||
        (selection_is_auto(&context->selection) &&
         !cmill_registry_gpu_pays(context->registry, cpu_seconds / context->threads)))
        return CMILL_OK;
    const double before = monotonic_seconds();
    const cmill_status status = start_devices(call, test);
    call->started += monotonic_seconds() - before;
    return status;
}
