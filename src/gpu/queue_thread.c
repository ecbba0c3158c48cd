/* A queue's own thread, which alone calls the driver. */
#include "gpu/queue_thread.h"

#include "gpu/queue_commands.h"
#include "os/clock.h"

#include <stdlib.h>

/* Drivers spin when they are asked to wait, so fences are polled: after an eighth of the time that
 * has passed with no news, within these limits. The next launch is queued meanwhile. */
#define SHORTEST_NAP 5e-5
#define LONGEST_NAP 0.25

/* The lock is held. */
static void note_driver_failure(gpu_queue *queue, cmill_status status, const cmill_error *error) {
    queue->driver_failed = true;
    fail_queue(queue, status, error->message);
}

/* These two are entered and left with the lock held, and call the driver without it. */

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
        queue->fences_passed++, queue->steps++;
        condition_broadcast(&queue->fence_passed);
    }
    return passed || queue->driver_failed;
}

static uint64_t fences_in_flight(const gpu_queue *queue) {
    return queue->driver_failed ? 0 : queue->fences_placed - queue->fences_passed;
}

static bool has_runnable_command(const gpu_queue *queue) {
    if (!queue->first) return false;
    return fences_in_flight(queue) < (queue->first->kind == FREE ? 1 : MAX_FENCES);
}

/* Nobody wants the results in a buffer that waits to be freed. The lock is held. */
static void withdraw_unwanted_work(gpu_queue *queue) {
    for (command *next = queue->first; next && next->kind == FREE; next = next->next) {
        if (!queue->uses_ring || !queue->device || next->buffer->withdrawn) continue;
        next->buffer->withdrawn = true;
        queue->runtime->backend->withdraw(queue->device, &next->buffer->memory);
    }
}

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
    cmill_runtime_leave(runtime, had_hung);
}

void *cmill_queue_thread_main(void *state) {
    gpu_queue *queue = state;
    double last_news = 0;
    mutex_lock(&queue->lock);
    while (queue->users > 0 || queue->first || fences_in_flight(queue) > 0) {
        if (has_runnable_command(queue)) {
            run_command(queue);
            last_news = monotonic_seconds();
        } else if (fences_in_flight(queue) == 0) {
            condition_wait(&queue->command_queued, &queue->lock);
        } else if (poll_fence(queue)) {
            last_news = monotonic_seconds();
        } else if (!has_runnable_command(queue)) {
            withdraw_unwanted_work(queue);
            const double nap = (monotonic_seconds() - last_news) / 8;
            cmill_condition_wait_for(&queue->command_queued, &queue->lock,
                                     fmin(fmax(nap, SHORTEST_NAP), LONGEST_NAP));
        }
    }
    mutex_unlock(&queue->lock);
    close_device(queue);
    return NULL;
}
