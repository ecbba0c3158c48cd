/* The state of one long public call: its context, error, devices, clock, progress reports and run
 * statistics.
 *
 * The "calling thread" is the thread that made the public call. Only it may use the functions here
 * that take an api_call, because they change the call without a lock and run the user's
 * callbacks.
 */
#ifndef CMILL_CALL_CALL_H
#define CMILL_CALL_CALL_H

#include "base/error.h"
#include "call/context.h"

/* A series is a progress stage that is made of several passes, such as the rounds of k-means. The
 * user sees one count that rises through all of them. */
typedef struct {
    const char *stage; /* the name of the current pass's stage, or NULL outside a pass */
    uint64_t total;    /* units of work in all the passes */
    uint64_t done;     /* units of work in the passes that have ended */
    double seconds;    /* the time that those passes took */
} progress_series;

typedef struct api_call {
    cmill_context *context;
    cmill_error *error;
    cmill_run run;           /* the run statistics so far, and the progress callback */
    cmill_run *callers_run;  /* where the user wants the statistics, or NULL */
    struct api_call *parent; /* NULL unless this call is nested */
    /* The user's floating-point mode. A call computes in the default mode, and goes back to this
     * one for callbacks and at its end. */
    cmill_float_mode callers_mode;
    double started; /* the time from which run.seconds is counted */

    /* A bit for each device that shares the work. It is the CPU alone until a function of
     * call_devices.h changes it. */
    uint64_t devices;
    gpu_queue *queues[MAX_DEVICES]; /* the call holds a reference to each of its GPUs' queues */

    cmill_progress stage; /* the current stage's progress */
    double stage_started;
    double progress_due; /* the earliest time for the next report */
    progress_series series;
} api_call;

/* Starts a public call: it reads the user's `run`, which may be NULL, starts the clock and sets the
 * default floating-point mode. If this succeeds, cmill_call_end must follow. */
cmill_status cmill_call_begin(api_call *call, cmill_context *context, cmill_run *run,
                              cmill_error *error);

/* Ends a public call: it releases the devices, writes the run statistics to the user's `run` and
 * restores the floating-point mode. Returns `status`. */
cmill_status cmill_call_end(api_call *call, cmill_status status);

/* Starts a nested call, for a step whose work must not count in the statistics of `parent`. It has
 * the parent's context, error, devices and progress callback, but run statistics, a clock and a
 * progress stage of its own. The parent must not be used until cmill_call_end_nested. */
void cmill_call_begin_nested(api_call *nested, api_call *parent);

/* Ends a nested call and returns `status`. The parent takes over the set of devices, which may have
 * changed, and adds run.methods to its own. The other statistics stay in `nested` to be read. */
cmill_status cmill_call_end_nested(api_call *nested, cmill_status status);

/* Counts the time so far as set-up, and clears the statistics of the work done so far. */
void cmill_call_finish_setup(api_call *call);

/* Names the stage that the next progress reports describe. */
void cmill_call_begin_stage(api_call *call, const char *name, const char *unit, uint64_t total);

/* Tells the progress callback that `done` units of the stage are done, unless it was called very
 * recently. Returns CMILL_CANCELLED, and sets no message, if the callback asks to stop. */
cmill_status cmill_call_report(api_call *call, uint64_t done);

/* Sets the units of work that all the passes of the call's series will do together. */
void cmill_series_set_total(api_call *call, uint64_t total);

/* Lowers the series' total by the units of work of passes that have turned out to be unneeded. */
void cmill_series_skip(api_call *call, uint64_t units);

/* Starts the next pass of the series of `parent`, as a nested call. The pass's stage is the one
 * whose name is the very pointer `stage`. Any other stage in it is reported in the usual way. */
void cmill_series_begin_pass(api_call *pass, api_call *parent, const char *stage);

/* Ends a pass as cmill_call_end_nested does, and counts `units` more of the series as done. */
cmill_status cmill_series_end_pass(api_call *pass, uint64_t units, cmill_status status);

/* Gives a warning to the context's callback, which runs in the user's floating-point mode. */
void cmill_call_warn(api_call *call, const char *message);

/* Does the same for each warning that a GPU's queue has gathered. */
void cmill_call_pass_warnings_on(api_call *call, gpu_queue *queue);

/* Begins a stage that only waits for a GPU, and returns the waiter to wait with. The waiter reports
 * that no work is done, which lets the user cancel. */
gpu_waiter cmill_call_waiter(api_call *call, const char *stage);

/* Takes a lock that another call may hold for a long time. The user can cancel the wait, and the
 * lock is then not taken. */
cmill_status cmill_call_lock(api_call *call, os_mutex *lock);

/* Checks that the memory budget allows `bytes` of working buffers. If it does not, the message
 * names the smallest budget that works. */
cmill_status cmill_require_budget(const cmill_context *context, uint64_t bytes, cmill_error *error);

#endif
