#include "os/pool.h"

#include "os/thread.h"

#include <stdlib.h>

struct thread_pool {
    pthread_mutex_t lock;
    pthread_cond_t help_wanted, helper_done;
    help_request *waiting; /* requests that still want helpers, oldest first */
    bool closing;
    uint32_t started, capacity;
    pthread_t threads[];
};

static void withdraw(thread_pool *pool, const help_request *request) {
    help_request **link = &pool->waiting;
    while (*link && *link != request) link = &(*link)->next;
    if (*link) *link = request->next;
}

static void *serve(void *argument) {
    thread_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        help_request *request = pool->waiting;
        if (!request) {
            pthread_cond_wait(&pool->help_wanted, &pool->lock);
            continue;
        }
        const uint32_t helper = ++request->joined;
        request->working++;
        if (helper == request->wanted) withdraw(pool, request);
        pthread_mutex_unlock(&pool->lock);
        request->task(request->state, helper);
        pthread_mutex_lock(&pool->lock);
        if (--request->working == 0) pthread_cond_broadcast(&pool->helper_done);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

thread_pool *cmill_pool_create(uint32_t max_helpers) {
    thread_pool *pool = malloc(sizeof *pool + max_helpers * sizeof(pthread_t));
    if (pool)
        *pool = (thread_pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                              .help_wanted = PTHREAD_COND_INITIALIZER,
                              .helper_done = PTHREAD_COND_INITIALIZER,
                              .capacity = max_helpers};
    return pool;
}

void cmill_pool_destroy(thread_pool *pool) {
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->help_wanted);
    pthread_mutex_unlock(&pool->lock);
    for (uint32_t i = 0; i < pool->started; i++) pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->help_wanted);
    pthread_cond_destroy(&pool->helper_done);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void cmill_pool_recruit(thread_pool *pool, help_request *request) {
    if (request->wanted == 0) return;
    pthread_mutex_lock(&pool->lock);
    help_request **link = &pool->waiting;
    while (*link) link = &(*link)->next;
    *link = request;
    while (pool->started < min_u64(request->wanted, pool->capacity) &&
           cmill_thread_start(&pool->threads[pool->started], WORKER_STACK_SIZE, serve, pool))
        pool->started++;
    pthread_cond_broadcast(&pool->help_wanted);
    pthread_mutex_unlock(&pool->lock);
}

bool cmill_pool_dismiss(thread_pool *pool, help_request *request, double seconds) {
    pthread_mutex_lock(&pool->lock);
    withdraw(pool, request);
    while (request->working > 0)
        if (!cmill_condition_wait(&pool->helper_done, &pool->lock, seconds)) break;
    const bool all_left = request->working == 0;
    pthread_mutex_unlock(&pool->lock);
    return all_left;
}
