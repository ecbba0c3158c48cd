/* Begins and ends calls, keeps their clocks, and runs the user's progress and warning callbacks. */
#include "call/call.h"

#include "base/sized.h"
#include "os/clock.h"

#include <inttypes.h>
#include <string.h>

/* The time between progress reports. It is shorter than a lease, so that a miner whose job has gone
 * stale stops after its current lease. */
#define PROGRESS_SECONDS 0.01

cmill_status cmill_call_begin(api_call *call, cmill_context *context, cmill_run *run,
                              cmill_error *error) {
    cmill_run given = {0};
    if (run) TRY(SIZED_READ(&given, run, error));
    cmill_float_mode callers_mode;
    cmill_float_mode_reset(&callers_mode);
    *call = (api_call){
        .context = context,
        .error = error,
        .run = {.struct_size = sizeof given, .progress = given.progress, .user = given.user},
        .callers_run = run,
        .callers_mode = callers_mode,
        .started = monotonic_seconds(),
        .devices = DEVICE_BIT(CPU_DEVICE)};
    if (context) return CMILL_OK;
    return cmill_call_end(call, FAIL_INPUT(error, "the context or handle must not be NULL"));
}

cmill_status cmill_call_end(api_call *call, cmill_status status) {
    FOR_EACH_GPU(device, call->devices) {
        if (call->queues[device]) cmill_call_pass_warnings_on(call, call->queues[device]);
        cmill_queue_release(call->queues[device]);
    }
    call->run.seconds = monotonic_seconds() - call->started;
    if (call->callers_run) cmill_sized_write(call->callers_run, &call->run, sizeof call->run);
    cmill_float_mode_restore(&call->callers_mode);
    return status == CMILL_CANCELLED ? FAIL(call->error, status, "cancelled") : status;
}

void cmill_call_begin_nested(api_call *nested, api_call *parent) {
    *nested = (api_call){.context = parent->context,
                         .error = parent->error,
                         .run = {.struct_size = sizeof nested->run,
                                 .progress = parent->run.progress,
                                 .user = parent->run.user},
                         .parent = parent,
                         .callers_mode = parent->callers_mode,
                         .started = monotonic_seconds(),
                         .devices = parent->devices,
                         .stage = parent->stage,
                         .stage_started = parent->stage_started,
                         .progress_due = parent->progress_due,
                         .series = parent->series};
    /* The parent's references to the queues pass to the nested call, and come back at its end. */
    memcpy(nested->queues, parent->queues, sizeof nested->queues);
}

cmill_status cmill_call_end_nested(api_call *nested, cmill_status status) {
    api_call *parent = nested->parent;
    nested->run.seconds = monotonic_seconds() - nested->started;
    parent->devices = nested->devices;
    memcpy(parent->queues, nested->queues, sizeof parent->queues);
    parent->run.methods |= nested->run.methods;
    parent->callers_mode = nested->callers_mode; /* A callback may have changed it. */
    return status;
}

void cmill_call_finish_setup(api_call *call) {
    const double now = monotonic_seconds();
    call->run.setup_seconds += now - call->started;
    call->started = now;
    call->run.done = 0;
    call->run.devices = 0;
    call->run.checked = CMILL_CHECKED_NONE;
}

void cmill_call_begin_stage(api_call *call, const char *name, const char *unit, uint64_t total) {
    call->stage = (cmill_progress){
        .struct_size = sizeof call->stage, .stage = name, .unit = unit, .total = total};
    call->stage_started = monotonic_seconds();
    call->progress_due = call->stage_started;
}

cmill_status cmill_call_report(api_call *call, uint64_t done) {
    const double now = monotonic_seconds();
    if (!call->run.progress || now < call->progress_due) return CMILL_OK;
    call->progress_due = now + PROGRESS_SECONDS;
    call->stage.done = done;
    call->stage.seconds = now - call->stage_started;
    if (call->stage.stage == call->series.stage) {
        call->stage.done += call->series.done;
        call->stage.seconds += call->series.seconds;
        call->stage.total = call->series.total;
    }
    cmill_float_mode_restore(&call->callers_mode);
    const bool goes_on = call->run.progress(&call->stage, call->run.user);
    cmill_float_mode_reset(&call->callers_mode);
    return goes_on ? CMILL_OK : CMILL_CANCELLED;
}

void cmill_series_set_total(api_call *call, uint64_t total) {
    call->series.total = total;
}

void cmill_series_skip(api_call *call, uint64_t units) {
    call->series.total -= units;
}

void cmill_series_begin_pass(api_call *pass, api_call *parent, const char *stage) {
    cmill_call_begin_nested(pass, parent);
    pass->series.stage = stage;
}

cmill_status cmill_series_end_pass(api_call *pass, uint64_t units, cmill_status status) {
    progress_series *series = &pass->parent->series;
    series->done += units;
    series->seconds += monotonic_seconds() - pass->stage_started;
    return cmill_call_end_nested(pass, status);
}

void cmill_call_warn(api_call *call, const char *message) {
    if (!call->context->warn) return;
    cmill_float_mode_restore(&call->callers_mode);
    call->context->warn(message, call->context->warn_user);
    cmill_float_mode_reset(&call->callers_mode);
}

void cmill_call_pass_warnings_on(api_call *call, gpu_queue *queue) {
    cmill_float_mode_restore(&call->callers_mode);
    cmill_context_pass_warnings_on(call->context, queue);
    cmill_float_mode_reset(&call->callers_mode);
}

static cmill_status report_waiting(void *call) {
    return cmill_call_report(call, 0);
}

gpu_waiter cmill_call_waiter(api_call *call, const char *stage) {
    cmill_call_begin_stage(call, stage, "steps", 1);
    return (gpu_waiter){report_waiting, call, call->error};
}

cmill_status cmill_call_lock(api_call *call, os_mutex *lock) {
    cmill_call_begin_stage(call, "waiting for another call", "steps", 1);
    while (!mutex_try_lock(lock)) {
        sleep_nanoseconds(1000000);
        TRY(report_waiting(call));
    }
    return CMILL_OK;
}

cmill_status cmill_require_budget(const cmill_context *context, uint64_t bytes,
                                  cmill_error *error) {
    if (bytes <= context->budget) return CMILL_OK;
    const bool large = bytes > 64 * MIB;
    return FAIL(error, CMILL_ERROR_BUDGET,
                "the memory budget is too small for this job; the least that works is %" PRIu64
                "%c",
                divide_up(bytes, large ? MIB : KIB), large ? 'M' : 'K');
}
