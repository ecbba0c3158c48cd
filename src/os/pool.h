/* Threads that lend a hand to whichever calls are running.
 *
 * A caller always works itself and asks for helpers on top, so it never waits for another call,
 * and finishes even if no thread can be started.
 */
#ifndef CMILL_OS_POOL_H
#define CMILL_OS_POOL_H

#include "checkmill/core.h"

typedef struct thread_pool thread_pool;

typedef struct help_request {
    void (*task)(void *state, uint32_t helper); /* helpers are numbered from 1 */
    void *state;
    uint32_t wanted;

    /* The pool's own; start them at zero. */
    uint32_t joined, working;
    struct help_request *next;
} help_request;

/* NULL if memory ran out. No thread starts yet. */
thread_pool *cmill_pool_create(uint32_t max_helpers);

void cmill_pool_destroy(thread_pool *pool);

/* Has up to request->wanted helpers run the task once each, as they come free. */
void cmill_pool_ask(thread_pool *pool, help_request *request);

/* Lets no more helpers join, and waits about `seconds` for those at work. Once it has
 * returned true, the pool has forgotten the request. */
bool cmill_pool_finish(thread_pool *pool, help_request *request, double seconds);

#endif
