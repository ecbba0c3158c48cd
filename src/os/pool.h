/* A pool of helper threads, shared by all the calls that are running in a context.
 *
 * A caller always does its own work, and asks for helpers in addition. It therefore never waits for
 * another call, and finishes even if no thread can be started.
 */
#ifndef CMILL_OS_POOL_H
#define CMILL_OS_POOL_H

#include "checkmill/core.h"

typedef struct thread_pool thread_pool;

typedef struct help_request {
    void (*task)(void *state, uint32_t helper); /* Helpers are numbered from 1. */
    void *state;
    uint32_t wanted; /* how many helpers may join */

    /* Only the pool uses the rest. The caller sets it to zero. */
    uint32_t joined, working;
    struct help_request *next;
} help_request;

/* Returns a pool, or NULL if memory ran out. No thread is started yet. */
thread_pool *cmill_pool_create(uint32_t max_helpers);

/* Waits for the threads to end, and frees the pool, which may be NULL. */
void cmill_pool_destroy(thread_pool *pool);

/* Asks for up to request->wanted helpers, and returns at once. Each helper runs the task once, when
 * it becomes free. The request must stay valid until cmill_pool_finish has returned true. */
void cmill_pool_ask(thread_pool *pool, help_request *request);

/* Lets no more helpers join, and waits about `seconds` for those that are at work. Returns whether
 * all of them have finished, after which the pool no longer refers to the request. */
bool cmill_pool_finish(thread_pool *pool, help_request *request, double seconds);

#endif
