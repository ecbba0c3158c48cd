/* A back end's loaded runtime and the devices that it lists. The listing runs on a thread of its
 * own, in case a driver hangs. A runtime counts its users, which are the registry, that thread and
 * each open queue, and the last of them frees it. */
#ifndef CMILL_GPU_RUNTIME_H
#define CMILL_GPU_RUNTIME_H

#include "gpu/backend.h"
#include "gpu/waiter.h"

#include <stdatomic.h>

typedef struct {
    const gpu_backend *backend;
    gpu_listing listing; /* constant once `listed`: cards in PCI order, then software */
    /* The warning that there is no matrix library has been given. Every device lacks the same
     * library, so one warning is enough. */
    atomic_bool told_of_missing_library;

    os_mutex lock; /* guards the rest */
    os_condition changed;
    bool listed;
    int users;
    int hung_users; /* users that are stuck in the driver, and so not worth waiting for */
} gpu_runtime;

/* Starts to list a back end's devices. Returns NULL if memory or threads ran out. */
gpu_runtime *cmill_runtime_start(const gpu_backend *backend);

/* Waits for the listing. Returns CMILL_ERROR_DEVICE if it takes longer than `timeout` seconds. */
cmill_status cmill_runtime_await(gpu_runtime *runtime, double timeout, const gpu_waiter *waiter);

/* Adds a user. */
void cmill_runtime_retain(gpu_runtime *runtime);

/* Removes a user. `had_hung` says whether cmill_runtime_note_hang was called for it. */
void cmill_runtime_release(gpu_runtime *runtime, bool had_hung);

/* Records that one user, the thread of a queue, is stuck in the driver. */
void cmill_runtime_note_hang(gpu_runtime *runtime);

/* Returns whether any such thread is still stuck. */
bool cmill_runtime_is_stuck(gpu_runtime *runtime);

/* Releases the runtime for the user that started it. It first gives the open devices up to
 * `timeout` seconds to close. */
void cmill_runtime_stop(gpu_runtime *runtime, double timeout);

#endif
