/* What both ways of searching share: the plan of a call, a query's tokens, and its threads. */
#ifndef CMILL_INDEX_SEARCH_QUERY_H
#define CMILL_INDEX_SEARCH_QUERY_H

#include "assign/row_source.h"
#include "index/search/subset.h"
#include "index/search/tables.h"
#include "os/pool.h"
#include "scheduler/lease.h"

/* What is the same for all the queries of a call. */
typedef struct {
    const search_corpus *corpus;
    const search_tables *tables;
    const search_kernel *kernel;
    const row_source *rows; /* the tokens of all the queries */
    size_t longest;         /* the number of tokens in the longest query */
    document_subset subset;
    size_t top_k; /* from 1 to subset.count */

    /* For the cascade: 1 is its usual effort. */
    double effort;
    /* For the fixed search. Neither is 0, and top_k <= candidates <= subset.count. */
    size_t probes, candidates;

    thread_pool *pool;
    size_t threads;     /* the most that one query may use */
    size_t all_threads; /* the context's */
} search_plan;

/* One of the threads that work on a query. */
typedef struct {
    work_lease lease;
    uint64_t unpolled_work;
    uint8_t *workspace; /* Each step of the search lays out its own arrays here. */
} query_thread;

/* Returns the thread's workspace. This tells clang's analyser that arrays carved from it exist. */
static inline uint8_t *workspace_of(const query_thread *thread) {
    if (!thread->workspace) __builtin_unreachable();
    return thread->workspace;
}

typedef struct {
    const search_plan *plan;
    const search_corpus *corpus;
    size_t count;          /* of its tokens, which is at least 1 */
    float *panels;         /* the tokens, as query_tokens describes them */
    query_thread *threads; /* The first is the one that was given the query. */
    uint8_t *scratch;      /* for the arrays that last from step to step */
} search_query;

/* A way of answering queries. */
typedef struct {
    /* These return the bytes that one query needs as its scratch, and as each thread's workspace.
     */
    uint64_t (*scratch_size)(const search_plan *plan);
    uint64_t (*workspace_size)(const search_plan *plan);
    /* Offers `best` the documents that it finds, with their exact scores. */
    cmill_status (*run)(const search_query *query, shortlist *best);
} search_method;

/* Returns the bytes of scratch that a lease needs to answer one query at a time. */
uint64_t cmill_query_scratch_size(const search_plan *plan, const search_method *method);

/* Writes top_k hits for the query that is `count` rows from `first` on. The lease is polled. */
cmill_status cmill_answer_query(const search_plan *plan, const search_method *method,
                                uint64_t first, size_t count, cmill_plaid_hit *hits,
                                const work_lease *lease);

/* Returns at most `max_count` of the tokens. `first` is a multiple of the panel size. */
static inline query_tokens tokens_from(const search_query *query, size_t first, size_t max_count) {
    const size_t count = min_u64(query->count - first, max_count);
    return (query_tokens){query->panels + first * query->corpus->width, count,
                          round_up(count, query->plan->kernel->panel_tokens)};
}

/* Work is counted in float32 multiply-adds. A thread polls its lease after this many, which take
 * less than a millisecond, since a single document may take seconds. The other constants are the
 * rough costs of one visit to a random place in memory, and of one entry of an inverted list. */
enum { WORK_PER_POLL = 1 << 24, CACHE_MISS_WORK = 1 << 10, LIST_ENTRY_WORK = 1 << 8 };

/* This many products of bytes count as one multiply-add. */
enum { BYTE_PRODUCTS_PER_WORK = 4 };

/* Adds to the work that a thread has done. Gives CMILL_CANCELLED if the search is ending. */
static inline cmill_status count_work(query_thread *thread, uint64_t work) {
    thread->unpolled_work += work;
    if (thread->unpolled_work < WORK_PER_POLL) return CMILL_OK;
    thread->unpolled_work = 0;
    return cmill_lease_poll(&thread->lease);
}

/* Returns how many threads pay for a step of this much work: at least 1. */
size_t cmill_query_threads_for(const search_query *query, double work);

/* Does the items from `first` to `end` of a step. It fails only by being cancelled. */
typedef cmill_status query_task(const void *state, query_thread *thread, size_t first, size_t end);

/* Shares `count` items among up to `threads` threads, and returns when all are done. */
cmill_status cmill_query_share(const search_query *query, size_t threads, query_task *task,
                               const void *state, size_t count);

#endif
