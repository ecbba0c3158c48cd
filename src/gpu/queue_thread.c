/* The main loop of a GPU queue's thread. It gives commands to the driver in order, and polls for
 * fences in between. */
#include "gpu/queue_thread.h"

#include "gpu/queue_commands.h"
#include "os/clock.h"

#include <stdlib.h>

/* Drivers spin when they are asked to wait, so the thread polls for fences instead. Between polls
 * it sleeps for an eighth of the time that has passed with no progress, within these limits. The
 * next launch is already queued, so the GPU does not idle if a fence is seen late. */
#define MIN_SLEEP_SECONDS 5e-5
#define MAX_SLEEP_SECONDS 0.25

/* The caller holds the lock. */
static void note_driver_failure(gpu_queue *queue, cmill_status status, const cmill_error *error) {
    queue->driver_failed = true;
    fail_queue(queue, status, error->message);
}

/* Runs the first command. A queue that has failed skips every command but FREE. The caller holds
 * the lock, which is released while the driver is called. */
static void run_command(gpu_queue *queue) {
    command *next = queue->first;
    queue->first = next->next;
    const bool wanted = !queue->failed || next->kind == FREE;
    mutex_unlock(&queue->lock);
    cmill_error error;
    const cmill_status status = wanted ? cmill_queue_execute(queue, next, &error) : CMILL_OK;
    free(next);
    if (status == CMILL_OK) cmill_queue_notice_refused_ring(queue);
    mutex_lock(&queue->lock);
    queue->steps++;
    if (status != CMILL_OK) note_driver_failure(queue, status, &error);
}

/* Returns true if the oldest fence has passed, or the driver has failed. The caller holds the lock,
 * which is released while the driver is called. */
static bool poll_fence(gpu_queue *queue) {
    mutex_unlock(&queue->lock);
    cmill_error error;
    bool passed = false;
    const cmill_status status = queue->runtime->backend->poll(queue->device, &passed, &error);
    if (status == CMILL_OK) cmill_queue_notice_refused_ring(queue);
    mutex_lock(&queue->lock);
    if (status != CMILL_OK) {
        note_driver_failure(queue, status, &error);
    } else if (passed) {
        queue->fences_passed++;
        queue->steps++;
        condition_broadcast(&queue->fence_passed);
    }
    return passed || queue->driver_failed;
}

static uint64_t fences_in_flight(const gpu_queue *queue) {
    return queue->driver_failed ? 0 : queue->fences_placed - queue->fences_passed;
}

/* Freeing a buffer would block until the device is idle, so FREE waits until every fence has
 * passed. Other commands wait only if the back end has no room for another fence. */
static bool has_runnable_command(const gpu_queue *queue) {
    if (!queue->first) return false;
    if (queue->first->kind == FREE) return fences_in_flight(queue) == 0;
    return fences_in_flight(queue) < MAX_FENCES;
}

/* Nobody wants the results in a buffer that is waiting to be freed, so this cuts short the ring's
 * launches that use it. The caller holds the lock. */
static void withdraw_unwanted_work(gpu_queue *queue) {
    if (!queue->uses_ring || !queue->device) return;
    for (command *next = queue->first; next && next->kind == FREE; next = next->next) {
        if (next->buffer->withdrawn) continue;
        next->buffer->withdrawn = true;
        queue->runtime->backend->withdraw(queue->device, &next->buffer->memory);
    }
}

/* Closes the device and frees the queue. */
static void close_device(gpu_queue *queue) {
    const gpu_backend *backend = queue->runtime->backend;
    for (size_t i = 0; i < MAX_KERNELS; i++)
        if (queue->loaded[i].program) backend->unload(queue->device, queue->loaded[i].program);
    if (queue->device) backend->close(queue->device);
    gpu_runtime *runtime = queue->runtime;
    const bool had_hung = queue->hung;
    condition_destroy(&queue->command_queued);
    condition_destroy(&queue->fence_passed);
    mutex_destroy(&queue->lock);
    free(queue);
    cmill_runtime_release(runtime, had_hung);
}

void *cmill_queue_thread_main(void *state) {
    gpu_queue *queue = state;
    double last_progress = 0;
    mutex_lock(&queue->lock);
    while (queue->users > 0 || queue->first || fences_in_flight(queue) > 0) {
        if (has_runnable_command(queue)) {
            run_command(queue);
            last_progress = monotonic_seconds();
        } else if (fences_in_flight(queue) == 0) {
            condition_wait(&queue->command_queued, &queue->lock);
        } else if (poll_fence(queue)) {
            last_progress = monotonic_seconds();
        } else if (!has_runnable_command(queue)) {
            withdraw_unwanted_work(queue);
            const double pause = (monotonic_seconds() - last_progress) / 8;
            cmill_condition_wait_for(&queue->command_queued, &queue->lock,
                                     fmin(fmax(pause, MIN_SLEEP_SECONDS), MAX_SLEEP_SECONDS));
        }
    }
    mutex_unlock(&queue->lock);
    close_device(queue);
    return NULL;
}
