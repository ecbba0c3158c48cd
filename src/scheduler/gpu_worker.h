/* The host's thread for one GPU in a stage: it keeps a lease in flight in each slot. */
#ifndef CMILL_SCHEDULER_GPU_WORKER_H
#define CMILL_SCHEDULER_GPU_WORKER_H

#include "os/memory.h"
#include "scheduler/gpu_work.h"
#include "scheduler/schedule.h"

typedef struct {
    work_lease lease;
    uint64_t fence;
    double submitted;
} lease_in_flight;

typedef struct {
    /* The scheduler's. */
    schedule *owner;
    uint32_t device;
    uint64_t share; /* as in a lease_request */
    os_thread thread;
    bool has_thread;
    atomic_bool stopped;

    /* Why it stopped early. What it had not finished has been given back. */
    cmill_status status;
    cmill_error error;

    gpu_session session;
    pages scratch;
    bool on_calling_thread, all_landed;
    lease_in_flight flights[MAX_SLOTS];
    uint64_t wanted_units;
    double last_landing, ending_since;
} gpu_worker;

/* On the calling thread, for a zeroed worker with the scheduler's members set. */
void cmill_gpu_worker_ready(gpu_worker *self, const cmill_context *context, gpu_queue *queue,
                            const work_stage *stage);

/* On the calling thread, so that each device gets a part however soon the others start. False if no
 * work is left. Otherwise one of the next two follows. */
bool cmill_gpu_worker_take_first(gpu_worker *self);

/* If its thread could not be started. */
void cmill_gpu_worker_give_up(gpu_worker *self);

/* On a thread of its own, until no work is left or the GPU fails. */
void cmill_gpu_worker_run(gpu_worker *self);

void cmill_gpu_worker_close(gpu_worker *self);

#endif
