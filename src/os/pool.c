/* A pool's threads wait on one list of requests, under one lock. They are started when they are
 * first needed. */
#include "os/pool.h"

#include "os/thread.h"

#include <stdlib.h>

struct thread_pool {
    os_mutex lock;
    os_condition help_wanted; /* A request has arrived, or the pool is closing. */
    os_condition helper_done; /* The last helper at work on a request has finished. */
    help_request *waiting;    /* requests that still want helpers, oldest first */
    bool closing;
    uint32_t started, capacity; /* in threads */
    os_thread threads[];
};

/* Takes a request off the waiting list, if it is on it. The caller holds the lock. */
static void withdraw(thread_pool *pool, const help_request *request) {
    help_request **link = &pool->waiting;
    while (*link && *link != request) link = &(*link)->next;
    if (*link) *link = request->next;
}

/* This is a pool thread's loop. It runs the task of the oldest waiting request, again and again. */
static void *run_helper(void *argument) {
    thread_pool *pool = argument;
    mutex_lock(&pool->lock);
    while (!pool->closing) {
        help_request *request = pool->waiting;
        if (!request) {
            condition_wait(&pool->help_wanted, &pool->lock);
            continue;
        }
        request->joined++;
        const uint32_t helper = request->joined;
        request->working++;
        if (helper == request->wanted) withdraw(pool, request);
        mutex_unlock(&pool->lock);
        request->task(request->state, helper);
        mutex_lock(&pool->lock);
        request->working--;
        if (request->working == 0) condition_broadcast(&pool->helper_done);
    }
    mutex_unlock(&pool->lock);
    return NULL;
}

thread_pool *cmill_pool_create(uint32_t max_helpers) {
    thread_pool *pool = malloc(sizeof *pool + max_helpers * sizeof(os_thread));
    if (pool)
        *pool = (thread_pool){.lock = MUTEX_INITIALIZER,
                              .help_wanted = CONDITION_INITIALIZER,
                              .helper_done = CONDITION_INITIALIZER,
                              .capacity = max_helpers};
    return pool;
}

void cmill_pool_destroy(thread_pool *pool) {
    if (!pool) return;
    mutex_lock(&pool->lock);
    pool->closing = true;
    condition_broadcast(&pool->help_wanted);
    mutex_unlock(&pool->lock);
    for (uint32_t i = 0; i < pool->started; i++) thread_join(pool->threads[i]);
    condition_destroy(&pool->help_wanted);
    condition_destroy(&pool->helper_done);
    mutex_destroy(&pool->lock);
    free(pool);
}

void cmill_pool_ask(thread_pool *pool, help_request *request) {
    if (request->wanted == 0) return;
    mutex_lock(&pool->lock);
    help_request **link = &pool->waiting;
    while (*link) link = &(*link)->next;
    *link = request;
    while (pool->started < min_u64(request->wanted, pool->capacity)) {
        if (!cmill_thread_start(&pool->threads[pool->started], WORKER_STACK_SIZE, run_helper, pool))
            break;
        pool->started++;
    }
    condition_broadcast(&pool->help_wanted);
    mutex_unlock(&pool->lock);
}

bool cmill_pool_finish(thread_pool *pool, help_request *request, double seconds) {
    mutex_lock(&pool->lock);
    withdraw(pool, request);
    while (request->working > 0)
        if (!cmill_condition_wait_for(&pool->helper_done, &pool->lock, seconds)) break;
    const bool all_finished = request->working == 0;
    mutex_unlock(&pool->lock);
    return all_finished;
}
