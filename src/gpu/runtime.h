/* A back end's loaded runtime and its devices. It is listed on a thread of its own, in case a
 * driver hangs, and lives until the last thread that uses it has let go. */
#ifndef CMILL_GPU_RUNTIME_H
#define CMILL_GPU_RUNTIME_H

#include "gpu/backend.h"
#include "gpu/waiter.h"

#include <stdatomic.h>

typedef struct {
    const gpu_backend *backend;
    gpu_listing listing; /* constant once `listed`: cards in PCI order, then software */
    atomic_bool told_of_missing_library; /* of matrix products, which every device then lacks */

    os_mutex lock;
    os_condition changed;
    bool listed;
    int users;
    int hung_users; /* not worth waiting for */
} gpu_runtime;

/* Starts the listing. NULL if memory or threads ran out. */
gpu_runtime *cmill_runtime_start(const gpu_backend *backend);

/* CMILL_ERROR_DEVICE if the listing takes longer than `timeout` seconds. */
cmill_status cmill_runtime_await(gpu_runtime *runtime, double timeout, const gpu_waiter *waiter);

void cmill_runtime_join(gpu_runtime *runtime);
void cmill_runtime_note_hang(gpu_runtime *runtime);
/* Whether the thread of a queue that has hung is still stuck in the driver. */
bool cmill_runtime_is_stuck(gpu_runtime *runtime);
void cmill_runtime_leave(gpu_runtime *runtime, bool had_hung);

/* The starter's way to leave: it first gives the devices `timeout` seconds to close. */
void cmill_runtime_stop(gpu_runtime *runtime, double timeout);

#endif
