/* One long public call: its context, its error, its devices, its clock and its account. */
#ifndef CMILL_CALL_CALL_H
#define CMILL_CALL_CALL_H

#include "base/error.h"
#include "call/context.h"

typedef struct {
    cmill_context *context;
    cmill_error *error;
    cmill_run run;
    cmill_run *callers_run;
    cmill_float_mode callers_mode; /* A call computes in the default mode, and keeps this aside. */
    double started;

    uint64_t devices; /* the devices that share the work: the CPU, until crew.h says otherwise */
    gpu_queue *queues[MAX_DEVICES];

    cmill_progress stage; /* the one in hand */
    double stage_started, progress_due;
    /* The stage of this name is reported as the next part of a longer one: so much of that was done
     * before it, in so long, of this total. */
    cmill_progress series;
} api_call;

cmill_status cmill_call_begin(api_call *call, cmill_context *context, cmill_run *run,
                              cmill_error *error);

/* Lets go of the devices, hands the account to the caller and returns `status`. */
cmill_status cmill_call_end(api_call *call, cmill_status status);

/* Books all that the call has done so far as set-up. */
void cmill_call_finish_setup(api_call *call);

/* These are for the calling thread. The second reports progress if that is due, and gives
 * CMILL_CANCELLED, with no message, if the caller wants to stop. */
void cmill_call_begin_stage(api_call *call, const char *name, const char *unit, uint64_t total);
cmill_status cmill_call_report(api_call *call, uint64_t done);

/* For the calling thread: these give the context's callback a warning, or those that a queue has
 * gathered. The callback runs in the caller's floating-point mode. */
void cmill_call_warn(api_call *call, const char *message);
void cmill_call_pass_warnings_on(api_call *call, gpu_queue *queue);

/* For the calling thread: waits that report no work done, and that the caller can cancel. */
gpu_waiter cmill_call_waiter(api_call *call, const char *stage);
cmill_status cmill_call_lock(api_call *call, os_mutex *lock);

/* Fails, naming the least budget that works, unless `bytes` of working buffers are allowed. */
cmill_status cmill_require_budget(const cmill_context *context, uint64_t bytes, cmill_error *error);

#endif
