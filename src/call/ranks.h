/* Ranks are processes that share one job, as in MPI. Each has a context of its own, and all make
 * the same public call.
 *
 * The library knows only the rank_group interface, which checkmill-mpi implements. A process that
 * runs alone is treated as the only rank. So a step is written once: it works on its own share, and
 * then merges the results with an allreduce.
 */
#ifndef CMILL_CALL_RANKS_H
#define CMILL_CALL_RANKS_H

#include "call/call.h"

typedef enum {
    REDUCE_SUM,            /* the sum, modulo 2^64 */
    REDUCE_MIN,            /* the minimum; the words must be below 2^63 */
    REDUCE_EXCLUSIVE_SCAN, /* the sum of the words of the lower ranks */
} reduce_operation;

/* Only the calling thread uses the two functions. Each returns once every rank has called it. */
struct rank_group {
    uint32_t rank, size;
    uint32_t neighbours; /* the ranks on this host, itself included */
    /* Replaces each word with its reduction over the ranks. Returns CMILL_CANCELLED if any rank has
     * failed. The next progress report then returns CMILL_CANCELLED too. */
    cmill_status (*allreduce)(rank_group *self, uint64_t *words, size_t count,
                              reduce_operation operation);
    /* Takes this rank's status and returns that of the whole job, with the message of a failure in
     * `error`. `run` becomes the run statistics of all the ranks. After a failure, every later call
     * returns the same failure at once. */
    cmill_status (*merge_status)(rank_group *self, cmill_status status, cmill_run *run,
                                 cmill_error *error);
};

static inline uint32_t rank_count(const api_call *call) {
    return call->context->ranks ? call->context->ranks->size : 1;
}

static inline uint32_t own_rank(const api_call *call) {
    return call->context->ranks ? call->context->ranks->rank : 0;
}

/* The root rank is the one that creates files and gives them their names. */
static inline bool is_root_rank(const api_call *call) {
    return own_rank(call) == 0;
}

/* Replaces each of `count` 64-bit words with its reduction over the ranks. A sum doubles as a
 * gather of data of any type: each rank fills in its own part and leaves the rest zero. */
cmill_status cmill_ranks_allreduce(api_call *call, void *words, size_t count,
                                   reduce_operation operation);

/* Waits until every rank has got here. */
static inline cmill_status ranks_barrier(api_call *call) {
    return cmill_ranks_allreduce(call, NULL, 0, REDUCE_SUM);
}

#define RANKS_DIFFER                                                                               \
    "the ranks differ in their options or input files; give all the same, on a file system that "  \
    "they share"

/* Fails unless every rank has the same facts about the job. */
cmill_status cmill_ranks_agree(api_call *call, const uint64_t *facts, size_t count);

/* Takes this rank's status and returns that of the whole job. Once it returns, no rank is still at
 * work, so the root rank may commit files or delete them. */
cmill_status cmill_ranks_merge_status(api_call *call, cmill_status status);

typedef struct {
    uint64_t first, count;
} rank_share;

/* Returns this rank's part of `total` items. The parts are consecutive, in the order of the
 * ranks. */
rank_share cmill_ranks_share(const api_call *call, uint64_t total);

#endif
