/* A link's own thread, which alone calls the driver. */
#include "gpu/queue_state.h"

#include <stdlib.h>

/* Drivers spin when they are asked to wait, so fences are polled: after an eighth of the time that
 * has passed with no news, within these limits. The next launch is queued meanwhile. */
#define SHORTEST_NAP 5e-5
#define LONGEST_NAP 0.25

/* The lock is held. */
static void note_driver_failure(gpu_link *link, cmill_status status, const cmill_error *error) {
    link->driver_failed = true;
    fail_link(link, status, error->message);
}

/* These two are entered and left with the lock held, and call the driver without it. */

static void run_command(gpu_link *link) {
    command *next = link->first;
    link->first = next->next;
    const bool wanted = !link->failed || next->kind == FREE;
    pthread_mutex_unlock(&link->lock);
    cmill_error error;
    const cmill_status status = wanted ? cmill_link_execute(link, next, &error) : CMILL_OK;
    free(next);
    if (status == CMILL_OK) cmill_link_notice_refused_ring(link);
    pthread_mutex_lock(&link->lock);
    link->steps++;
    if (status != CMILL_OK) note_driver_failure(link, status, &error);
}

static bool poll_fence(gpu_link *link) {
    pthread_mutex_unlock(&link->lock);
    cmill_error error;
    bool passed = false;
    const cmill_status status = link->runtime->backend->poll(link->device, &passed, &error);
    if (status == CMILL_OK) cmill_link_notice_refused_ring(link);
    pthread_mutex_lock(&link->lock);
    if (status != CMILL_OK) {
        note_driver_failure(link, status, &error);
    } else if (passed) {
        link->fences_passed++, link->steps++;
        pthread_cond_broadcast(&link->fence_passed);
    }
    return passed || link->driver_failed;
}

static uint64_t fences_in_flight(const gpu_link *link) {
    return link->driver_failed ? 0 : link->fences_placed - link->fences_passed;
}

static bool has_runnable_command(const gpu_link *link) {
    if (!link->first) return false;
    return fences_in_flight(link) < (link->first->kind == FREE ? 1 : MAX_FENCES);
}

/* Nobody wants the results in a buffer that waits to be freed. The lock is held. */
static void withdraw_unwanted_work(gpu_link *link) {
    for (command *next = link->first; next && next->kind == FREE; next = next->next) {
        if (!link->uses_ring || !link->device || next->buffer->withdrawn) continue;
        next->buffer->withdrawn = true;
        link->runtime->backend->withdraw(link->device, &next->buffer->memory);
    }
}

static void close_device(gpu_link *link) {
    const gpu_backend *backend = link->runtime->backend;
    for (size_t i = 0; i < MAX_KERNELS; i++)
        if (link->loaded[i].program) backend->unload(link->device, link->loaded[i].program);
    if (link->device) backend->close(link->device);
    gpu_runtime *runtime = link->runtime;
    const bool had_hung = link->hung;
    pthread_cond_destroy(&link->command_queued);
    pthread_cond_destroy(&link->fence_passed);
    pthread_mutex_destroy(&link->lock);
    free(link);
    cmill_runtime_leave(runtime, had_hung);
}

void *cmill_link_drive(void *state) {
    gpu_link *link = state;
    double last_news = 0;
    pthread_mutex_lock(&link->lock);
    while (link->users > 0 || link->first || fences_in_flight(link) > 0) {
        if (has_runnable_command(link)) {
            run_command(link);
            last_news = monotonic_seconds();
        } else if (fences_in_flight(link) == 0) {
            pthread_cond_wait(&link->command_queued, &link->lock);
        } else if (poll_fence(link)) {
            last_news = monotonic_seconds();
        } else if (!has_runnable_command(link)) {
            withdraw_unwanted_work(link);
            const double nap = (monotonic_seconds() - last_news) / 8;
            cmill_condition_wait(&link->command_queued, &link->lock,
                                 fmin(fmax(nap, SHORTEST_NAP), LONGEST_NAP));
        }
    }
    pthread_mutex_unlock(&link->lock);
    close_device(link);
    return NULL;
}
