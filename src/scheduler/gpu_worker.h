/* A GPU worker is the host's side of one GPU's part in a stage. It takes leases from the running
 * stage, keeps one in flight in each slot (see gpu_work.h), and has their results checked. */
#ifndef CMILL_SCHEDULER_GPU_WORKER_H
#define CMILL_SCHEDULER_GPU_WORKER_H

#include "os/memory.h"
#include "scheduler/gpu_work.h"
#include "scheduler/running_stage.h"

typedef struct {
    work_lease lease;
    uint64_t fence;   /* passes when the GPU has done the lease */
    double submitted; /* the time at which it was queued */
} lease_in_flight;

typedef struct {
    running_stage *running;
    uint32_t device;
    uint64_t share; /* see lease_request.share */

    /* These say why the worker stopped early. It has given back what it had not finished. */
    cmill_status status;
    cmill_error error;

    gpu_session session;
    pages scratch;
    bool on_calling_thread;
    bool all_collected;                   /* it did some leases, and none is still on the GPU */
    lease_in_flight in_flight[MAX_SLOTS]; /* one for each slot */
    uint64_t wanted_units;                /* the size of the next lease */
    double last_collected;                /* when it last collected a lease */
    double ending_since;                  /* when it first saw the stage ending early, or 0 */
} gpu_worker;

/* Prepares a zeroed worker, on the calling thread, by running the workload's `start`. A failure is
 * left in self->status. The worker must be closed in either case. */
void cmill_gpu_worker_open(gpu_worker *self, running_stage *running, const cmill_context *context,
                           gpu_queue *queue, uint64_t share);

/* Takes the worker's first lease. The calling thread does this, so that each device gets some work
 * however soon the others start. Returns false if no work is left. Otherwise one of the next two
 * functions must follow. */
bool cmill_gpu_worker_take_first(gpu_worker *self);

/* Gives back the first lease and records a failure, for when no thread could be started. */
void cmill_gpu_worker_give_up(gpu_worker *self);

/* Works until no work is left or the GPU fails. It runs on a thread of its own. */
void cmill_gpu_worker_run(gpu_worker *self);

/* Releases the worker's buffers and its reference to the GPU's queue. */
void cmill_gpu_worker_close(gpu_worker *self);

#endif
