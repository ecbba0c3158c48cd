/* Starts and stops a miner's threads, and lets them wait for one another. */
#include "mine/miner.h"

#include "os/clock.h"
#include "os/signals.h"
#include "os/thread.h"

#include <math.h>
#include <stdlib.h>

/* Finds may still be sent for this long after a stop. */
#define SEND_GRACE_SECONDS 1.0

const char *const verdict_names[] = {"accepted", "rejected", "stale"};

struct miner_thread {
    miner *owner;
    void (*task)(void *state);
    void *state;
    os_thread handle;
    bool has_ended;
    miner_thread *next;
};

void miner_lock(miner *self) {
    mutex_lock(&self->lock);
}

void miner_unlock(miner *self) {
    mutex_unlock(&self->lock);
}

void miner_notify_all(miner *self) {
    condition_broadcast(&self->changed);
}

void miner_wait(miner *self, double seconds) {
    cmill_condition_wait_for(&self->changed, &self->lock, fmax(seconds, 0));
}

void miner_sleep(miner *self, double seconds) {
    const double until = monotonic_seconds() + seconds;
    const bool was_stopping = self->stopping;
    while (monotonic_seconds() < until && self->stopping == was_stopping)
        miner_wait(self, until - monotonic_seconds());
}

static void *run_thread(void *state) {
    miner_thread *thread = state;
    miner *self = thread->owner;
    miner_lock(self);
    thread->task(thread->state);
    thread->has_ended = true;
    self->threads_running--;
    miner_notify_all(self);
    miner_unlock(self);
    return NULL;
}

void miner_spawn(miner *self, void (*task)(void *state), void *state) {
    miner_thread *thread = malloc(sizeof *thread);
    if (thread)
        *thread =
            (miner_thread){.owner = self, .task = task, .state = state, .next = self->threads};
    if (thread && cmill_thread_start(&thread->handle, DRIVER_STACK_SIZE, run_thread, thread)) {
        self->threads = thread;
        self->threads_running++;
        return;
    }
    free(thread);
    cmill_error error;
    miner_check(self, FAIL_MEMORY(&error, "a thread"), &error);
}

void miner_join_ended(miner *self) {
    for (miner_thread **link = &self->threads; *link;) {
        miner_thread *thread = *link;
        if (!thread->has_ended) {
            link = &thread->next;
            continue;
        }
        *link = thread->next;
        miner_unlock(self);
        thread_join(thread->handle);
        miner_lock(self);
        free(thread);
    }
}

void miner_stop(miner *self) {
    if (self->stopping) return;
    self->stopped_at = monotonic_seconds();
    self->stopping = true;
    miner_notify_all(self);
}

bool miner_is_stopping(miner *self) {
    if (pending_stop_signal() || monotonic_seconds() >= self->deadline) miner_stop(self);
    return self->stopping;
}

bool miner_check(miner *self, cmill_status status, const cmill_error *error) {
    if (status == CMILL_OK) return true;
    if (self->failure == CMILL_OK) {
        self->failure = status;
        *self->use->error = *error;
    }
    miner_stop(self);
    return false;
}

static bool has_enough(const miner *self) {
    return self->wanted_solutions && self->solutions >= self->wanted_solutions;
}

bool miner_should_keep_sending(miner *self, bool has_more) {
    if (!miner_is_stopping(self)) return true;
    return self->failure == CMILL_OK && !has_enough(self) &&
           (has_more || self->workers_running > 0) &&
           monotonic_seconds() < self->stopped_at + SEND_GRACE_SECONDS;
}

void miner_count_solution(miner *self) {
    self->solutions++;
    if (has_enough(self)) miner_stop(self);
}

void miner_change_job(miner *self, double tries_per_find) {
    self->tries_per_find = tries_per_find;
    self->job_serial++;
    miner_notify_all(self);
}

double longest_retry_pause(const miner *self) {
    return fmin(3 * self->timeout, 30);
}

double backoff_seconds(unsigned failures, double first, double max) {
    uint64_t seed = fresh_seed();
    const double spread = 1 + 0.1 * (double)next_random_float(&seed);
    return spread * fmin(first * exp2((double)failures - 1), max);
}
