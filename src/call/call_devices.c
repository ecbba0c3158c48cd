#include "call/call_devices.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

cmill_status cmill_expect(const cmill_context *context, bool holds, const char *what,
                          cmill_error *error) {
    if (holds) return CMILL_OK;
    return context->pinned_link ? FAIL_GPU_ANSWER(error, what) : FAIL_WRONG_ANSWER(error, what);
}

cmill_status cmill_self_test_run(const self_test *test, const cmill_context *pinned, cmill_run *run,
                                 cmill_error *error) {
    cmill_context context = *pinned;
    context.budget = UINT64_MAX;
    context.check_all = false;
    TRY(cmill_tuning_parse(&context.tuning, "", error));
    context.tuning.sgemm = pinned->tuning.sgemm;
    context.tuning.tensor = pinned->tuning.tensor;
    context.test_in_hand = test;
    TRY(cmill_fail_in(error, test->run(&context, run, error), test->name));
    if (context.pinned_link) cmill_link_note_passed(context.pinned_link, test);
    return CMILL_OK;
}

static void enlist(api_call *call, gpu_link *link) {
    const uint32_t device = cmill_link_traits(link)->device;
    call->links[device] = link;
    call->crew |= DEVICE_BIT(device);
}

static void discharge(api_call *call, uint32_t device) {
    cmill_link_release(call->links[device]);
    call->links[device] = NULL;
    call->crew &= ~DEVICE_BIT(device);
}

cmill_status cmill_crew_drop(api_call *call, uint32_t device, cmill_status status,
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
        !is_fault || (call->links[device] &&
                      cmill_roster_mark(context->roster, device, call->links[device], reason));
    discharge(call, device);
    if (is_auto && !call->crew) call->crew = DEVICE_BIT(CPU_DEVICE);
    const roster_entry *gpu = cmill_roster_entry(context->roster, device);
    if (!call->crew || (is_fault && !is_auto))
        return FAIL(error, status, "%s (%s) %s: %.700s" DEVICE_ADVICE, gpu->id, gpu->info->name,
                    is_fault ? "failed" : "has no room", reason);
    cmill_error warning;
    cmill_error_format(&warning, "%s (%s) %s: %.700s; going on without it", gpu->id,
                       gpu->info->name, is_fault ? "is marked broken" : "has no room", reason);
    if (is_news) cmill_call_warn(call, warning.message);
    return CMILL_OK;
}

void cmill_crew_keep(api_call *call, uint64_t devices) {
    FOR_EACH_GPU(device, call->crew & ~devices) discharge(call, device);
    if (!call->crew) call->crew = DEVICE_BIT(CPU_DEVICE);
}

void cmill_crew_prefer_own_memory(api_call *call) {
    uint64_t dedicated = 0;
    FOR_EACH_GPU(device, call->crew) {
        if (!cmill_link_traits(call->links[device])->info->shares_host_memory)
            dedicated |= DEVICE_BIT(device);
    }
    if (dedicated && selection_is_auto(&call->context->selection)) cmill_crew_keep(call, dedicated);
}

int32_t cmill_crew_checked(const api_call *call) {
    if (!GPUS_OF(call->run.devices)) return CMILL_CHECKED_NONE;
    return call->context->check_all ? CMILL_CHECKED_ALL : CMILL_CHECKED_SAMPLE;
}

/* ---- Errands ---- */

typedef struct {
    const gpu_errand *errand;
    atomic_bool cancelled;
    pthread_mutex_t lock;
    pthread_cond_t finished;
    uint32_t running;
} errand_group;

typedef struct {
    errand_group *group;
    cmill_context context;
    pthread_t thread;
    bool started;
    _Atomic uint64_t done;
    cmill_status status;
    cmill_error error;
} errand_runner;

static bool pass_progress_on(const cmill_progress *progress, void *state) {
    errand_runner *runner = state;
    if (progress->total == runner->group->errand->total) runner->done = progress->done;
    return !runner->group->cancelled;
}

static void *run_errand(void *state) {
    errand_runner *runner = state;
    errand_group *group = runner->group;
    gpu_link *link = runner->context.pinned_link;
    cmill_run run = {.struct_size = sizeof run, .progress = pass_progress_on, .user = runner};
    api_call solo;
    cmill_call_begin(&solo, &runner->context, &run, &runner->error);
    cmill_crew_gather(&solo, NULL, 0);
    runner->status = cmill_call_end(&solo, group->errand->run(&solo, link, group->errand->state));
    runner->done = runner->status == CMILL_CANCELLED ? min_u64(run.done, group->errand->total)
                                                     : group->errand->total;
    pthread_mutex_lock(&group->lock);
    group->running--;
    pthread_cond_signal(&group->finished);
    pthread_mutex_unlock(&group->lock);
    return NULL;
}

static uint64_t least_done(const errand_runner *runners, size_t count) {
    uint64_t done = UINT64_MAX;
    for (size_t i = 0; i < count; i++) done = min_u64(done, runners[i].done);
    return done;
}

static void oversee(api_call *call, errand_group *group, errand_runner *runners, size_t count) {
    const gpu_errand *errand = group->errand;
    cmill_call_begin_stage(call, errand->name, errand->unit, max_u64(errand->total, 1));
    pthread_mutex_lock(&group->lock);
    while (group->running > 0) {
        pthread_mutex_unlock(&group->lock);
        if (!group->cancelled && cmill_call_report(call, least_done(runners, count)) != CMILL_OK)
            group->cancelled = true;
        pthread_mutex_lock(&group->lock);
        if (group->running > 0) cmill_condition_wait(&group->finished, &group->lock, POLL_SECONDS);
    }
    pthread_mutex_unlock(&group->lock);
    for (size_t i = 0; i < count; i++)
        if (runners[i].started) pthread_join(runners[i].thread, NULL);
}

static cmill_status settle_errands(api_call *call, const errand_runner *runners, size_t count) {
    cmill_status status = CMILL_OK;
    for (const errand_runner *runner = runners; runner < runners + count; runner++) {
        const uint32_t device = cmill_link_traits(runner->context.pinned_link)->device;
        if (runner->status == CMILL_OK || runner->status == CMILL_CANCELLED) {
            if (runner->done > 0) call->run.devices |= DEVICE_BIT(device);
            call->run.done = max_u64(call->run.done, runner->done);
        } else {
            const cmill_status left =
                cmill_crew_drop(call, device, runner->status, &runner->error, call->error);
            if (left != CMILL_OK) status = left;
        }
    }
    return status;
}

cmill_status cmill_crew_run_each(api_call *call, uint64_t devices, const gpu_errand *errand) {
    devices = GPUS_OF(devices & call->crew);
    if (!devices) return CMILL_OK;
    const size_t count = (size_t)__builtin_popcountll(devices);
    errand_runner *runners = calloc(count, sizeof *runners), *runner = runners;
    if (!runners) return FAIL_MEMORY(call->error, "the devices' threads");
    errand_group group = {
        .errand = errand, .lock = PTHREAD_MUTEX_INITIALIZER, .finished = PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&group.lock);
    FOR_EACH_GPU(device, devices) {
        runner->group = &group;
        runner->context = pinned_context(call->context, call->links[device]);
        runner->status = FAIL_MEMORY(&runner->error, "a device's thread");
        runner->started =
            cmill_thread_start(&runner->thread, WORKER_STACK_SIZE, run_errand, runner);
        group.running += runner++->started;
    }
    pthread_mutex_unlock(&group.lock);
    oversee(call, &group, runners, count);
    const cmill_status status = settle_errands(call, runners, count);
    pthread_cond_destroy(&group.finished);
    pthread_mutex_destroy(&group.lock);
    free(runners);
    return status == CMILL_OK && group.cancelled ? CMILL_CANCELLED : status;
}

cmill_status cmill_crew_supply(api_call *call, gpu_copies *copies, const gpu_errand *errand) {
    if (!GPUS_OF(call->crew)) return CMILL_OK;
    TRY(cmill_call_lock(call, &copies->supplying));
    if (selection_is_auto(&call->context->selection) || call->crew & ~copies->no_room)
        cmill_crew_keep(call, ~copies->no_room);
    const uint64_t lacking = GPUS_OF(call->crew) & ~cmill_copies_devices(copies);
    const cmill_status status = cmill_crew_run_each(call, lacking, errand);
    FOR_EACH_GPU(device, lacking & ~call->crew) {
        if (!cmill_roster_is_marked(call->context->roster, device, NULL))
            copies->no_room |= DEVICE_BIT(device);
    }
    pthread_mutex_unlock(&copies->supplying);
    if (lacking && errand->total) cmill_call_finish_setup(call);
    return status;
}

/* ---- Gathering ---- */

static cmill_status test_device(api_call *solo, gpu_link *link, const void *test) {
    (void)link;
    cmill_run run = solo->run;
    return cmill_self_test_run(test, solo->context, &run, solo->error);
}

/* A card that is merely unsuitable for one back end is not worth a word while another has a card.
 */
static void mention_trouble(api_call *call, trouble_kind least) {
    const cmill_context *context = call->context;
    for (size_t backend = 0; backend < BACKEND_COUNT; backend++) {
        trouble_kind kind = NOTHING_THERE;
        const char *trouble = cmill_roster_trouble(context->roster, backend, &kind);
        if (kind < least || !cmill_roster_first_mention(context->roster, backend)) continue;
        cmill_error warning;
        cmill_error_format(&warning, "%s: %s; going on without it",
                           cmill_gpu_backends[backend]->name, trouble);
        cmill_call_warn(call, warning.message);
    }
}

static cmill_status start_devices(api_call *call, const self_test *test) {
    const cmill_context *context = call->context;
    const gpu_waiter waiter = cmill_call_waiter(call, "finding devices");
    TRY(cmill_roster_discover(context->roster, &context->selection, &waiter));
    uint64_t selected, untested = 0;
    TRY(cmill_roster_select(context->roster, &context->selection, &selected, call->error));
    call->crew = selected &= ~context->others_gpus;
    if (selection_is_auto(&context->selection)) {
        if (GPUS_OF(selected)) call->crew = GPUS_OF(selected);
        mention_trouble(call, GPUS_OF(selected) ? DRIVER_FAULT : UNSUITABLE);
    }
    FOR_EACH_GPU(device, selected) {
        cmill_error error;
        const cmill_status status =
            cmill_roster_open(context->roster, device, &call->links[device], &error);
        if (status != CMILL_OK)
            TRY(cmill_crew_drop(call, device, status, &error, call->error));
        else if (!cmill_link_has_passed(call->links[device], test))
            untested |= DEVICE_BIT(device);
    }
    TRY(cmill_crew_run_each(call, untested,
                            &(gpu_errand){"testing devices", "steps", 0, test_device, test}));
    FOR_EACH_GPU(device, call->crew) cmill_call_pass_warnings_on(call, call->links[device]);
    return CMILL_OK;
}

cmill_status cmill_crew_gather(api_call *call, const self_test *test, double cpu_seconds) {
    const cmill_context *context = call->context;
    if (context->pinned_link) {
        call->crew = 0;
        enlist(call, cmill_link_retain(context->pinned_link));
    }
    if (context->pinned ||
        (selection_is_auto(&context->selection) &&
         !cmill_roster_gpu_pays(context->roster, cpu_seconds / context->threads)))
        return CMILL_OK;
    const double before = monotonic_seconds();
    const cmill_status status = start_devices(call, test);
    call->started += monotonic_seconds() - before;
    return status;
}
