/* Keeps the searches that run or wait in one list, in the order of their arrival. */
#include "serve/search_queue.h"

#include "os/clock.h"
#include "os/thread.h"

#include <math.h>
#include <stdlib.h>

/* A search that has run for this long no longer holds later ones back. */
#define LONG_SECONDS 0.03

#define STACK_SIZE (4 * MIB)

typedef struct search_job {
    queued_search *search;
    void *state;
    double started; /* by monotonic_seconds, or INFINITY while it waits */
    bool is_done;
    cmill_status status;
    os_condition has_ended;
    struct search_job *next;
} search_job;

struct search_queue {
    os_mutex lock;
    os_condition has_work;
    bool is_closing;
    search_job *first;
    size_t worker_count;
    os_thread workers[];
};

/* The lock is held before and after this, but not during the search. */
static void run_job(search_queue *queue, search_job *job) {
    job->started = monotonic_seconds();
    mutex_unlock(&queue->lock);
    job->status = job->search(job->state);
    mutex_lock(&queue->lock);
    search_job **link = &queue->first;
    while (*link != job) link = &(*link)->next;
    *link = job->next;
    job->is_done = true;
    condition_signal(&job->has_ended);
}

static void *work(void *state) {
    search_queue *queue = state;
    mutex_lock(&queue->lock);
    while (!queue->is_closing) {
        search_job *job = queue->first;
        while (job && !isinf(job->started)) job = job->next;
        if (job)
            run_job(queue, job);
        else
            condition_wait(&queue->has_work, &queue->lock);
    }
    mutex_unlock(&queue->lock);
    return NULL;
}

/* Returns whether a job is waiting only because long ones have the workers. */
static bool is_held_up(const search_queue *queue, const search_job *job) {
    const double now = monotonic_seconds();
    size_t others = 0;
    for (const search_job *each = queue->first; each != job; each = each->next)
        others += now < each->started + LONG_SECONDS;
    return others < queue->worker_count;
}

cmill_status search_and_wait(search_queue *queue, queued_search *search, void *state) {
    search_job job = {
        .search = search, .state = state, .started = INFINITY, .has_ended = CONDITION_INITIALIZER};
    mutex_lock(&queue->lock);
    search_job **link = &queue->first;
    while (*link) link = &(*link)->next;
    *link = &job;
    condition_signal(&queue->has_work);
    while (!job.is_done) {
        cmill_condition_wait_for(&job.has_ended, &queue->lock, LONG_SECONDS);
        if (isinf(job.started) && is_held_up(queue, &job)) run_job(queue, &job);
    }
    mutex_unlock(&queue->lock);
    condition_destroy(&job.has_ended);
    return job.status;
}

cmill_status search_queue_open(search_queue **queue, size_t workers, cmill_error *error) {
    search_queue *self = *queue = calloc(1, sizeof *self + workers * sizeof *self->workers);
    if (!self) return FAIL_MEMORY(error, "the server");
    self->lock = (os_mutex)MUTEX_INITIALIZER;
    self->has_work = (os_condition)CONDITION_INITIALIZER;
    for (; self->worker_count < workers; self->worker_count++)
        if (!cmill_thread_start(&self->workers[self->worker_count], STACK_SIZE, work, self))
            return FAIL_MEMORY(error, "a thread");
    return CMILL_OK;
}

void search_queue_close(search_queue *queue) {
    if (!queue) return;
    mutex_lock(&queue->lock);
    queue->is_closing = true;
    condition_broadcast(&queue->has_work);
    mutex_unlock(&queue->lock);
    for (size_t i = 0; i < queue->worker_count; i++) thread_join(queue->workers[i]);
    condition_destroy(&queue->has_work);
    mutex_destroy(&queue->lock);
    free(queue);
}
