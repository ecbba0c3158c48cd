/* Lists a back end's devices on a thread, puts them in a fixed order, and keeps the runtime loaded
 * for as long as anything uses it. */
#include "gpu/runtime.h"

#include <stdlib.h>
#include <string.h>

/* Cards with a PCI address come first, in its order, then other cards, and then software
 * devices. */
static bool comes_before(const gpu_info *a, const gpu_info *b) {
    if (a->software != b->software) return b->software;
    if (!a->pci[0] || !b->pci[0]) return a->pci[0];
    return strcmp(a->pci, b->pci) < 0;
}

/* This is an insertion sort. It is stable, so devices with no address keep the runtime's order. */
static void sort_devices(gpu_listing *listing) {
    for (size_t i = 0; i < listing->count; i++) {
        const gpu_info moved = listing->devices[i];
        size_t place = i;
        for (; place > 0 && comes_before(&moved, &listing->devices[place - 1]); place--)
            listing->devices[place] = listing->devices[place - 1];
        listing->devices[place] = moved;
    }
}

static void *list_devices(void *state) {
    gpu_runtime *runtime = state;
    runtime->backend->list(&runtime->listing);
    sort_devices(&runtime->listing);
    mutex_lock(&runtime->lock);
    runtime->listed = true;
    mutex_unlock(&runtime->lock);
    cmill_runtime_release(runtime, false);
    return NULL;
}

gpu_runtime *cmill_runtime_start(const gpu_backend *backend) {
    gpu_runtime *runtime = calloc(1, sizeof *runtime);
    if (!runtime) return NULL;
    runtime->backend = backend;
    runtime->lock = (os_mutex)MUTEX_INITIALIZER;
    runtime->changed = (os_condition)CONDITION_INITIALIZER;
    runtime->users = 2; /* the caller and the listing's thread */
    if (backend->why_absent) {
        cmill_error_format(&runtime->listing.trouble, "%s", backend->why_absent);
        runtime->listed = true;
        runtime->users = 1;
    } else if (!cmill_thread_start(NULL, DRIVER_STACK_SIZE, list_devices, runtime)) {
        free(runtime);
        return NULL;
    }
    return runtime;
}

cmill_status cmill_runtime_await(gpu_runtime *runtime, double timeout, const gpu_waiter *waiter) {
    cmill_status status = CMILL_OK;
    mutex_lock(&runtime->lock);
    double waited = 0;
    while (!runtime->listed && status == CMILL_OK) {
        if (waited < timeout)
            status = wait_a_moment(waiter, &runtime->changed, &runtime->lock, &waited);
        else
            status = CMILL_ERROR_DEVICE;
    }
    mutex_unlock(&runtime->lock);
    return status;
}

void cmill_runtime_retain(gpu_runtime *runtime) {
    mutex_lock(&runtime->lock);
    runtime->users++;
    mutex_unlock(&runtime->lock);
}

void cmill_runtime_note_hang(gpu_runtime *runtime) {
    mutex_lock(&runtime->lock);
    runtime->hung_users++;
    mutex_unlock(&runtime->lock);
}

bool cmill_runtime_is_stuck(gpu_runtime *runtime) {
    mutex_lock(&runtime->lock);
    const bool is_stuck = runtime->hung_users > 0;
    mutex_unlock(&runtime->lock);
    return is_stuck;
}

void cmill_runtime_release(gpu_runtime *runtime, bool had_hung) {
    mutex_lock(&runtime->lock);
    if (had_hung) runtime->hung_users--;
    runtime->users--;
    const bool last = runtime->users == 0;
    condition_broadcast(&runtime->changed);
    mutex_unlock(&runtime->lock);
    if (!last) return;
    if (runtime->listing.runtime) runtime->backend->forget(&runtime->listing);
    condition_destroy(&runtime->changed);
    mutex_destroy(&runtime->lock);
    free(runtime);
}

void cmill_runtime_stop(gpu_runtime *runtime, double timeout) {
    mutex_lock(&runtime->lock);
    double waited = 0;
    while (runtime->users - runtime->hung_users > 1 && waited < timeout)
        wait_a_moment(&(gpu_waiter){0}, &runtime->changed, &runtime->lock, &waited);
    mutex_unlock(&runtime->lock);
    cmill_runtime_release(runtime, false);
}
