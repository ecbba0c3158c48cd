/* Processes that share one job. Each has a context of its own, and all make the same call.
 *
 * The library knows only this interface, which checkmill-mpi fills in. A process with no team is a
 * team of one, so a step is written once: it works on its share, and then combines.
 */
#ifndef CMILL_CALL_RANKS_H
#define CMILL_CALL_RANKS_H

#include "call/call.h"

typedef enum {
    REDUCE_SUM,            /* wrapping */
    REDUCE_MIN,            /* of words below 2^63 */
    REDUCE_EXCLUSIVE_SCAN, /* of the lower ranks' words */
} reduce_operation;

/* Both calls are for the calling thread, and return once every rank has made them. */
struct rank_group {
    uint32_t rank, size;
    uint32_t neighbours; /* the ranks on this host, itself included */
    /* CMILL_CANCELLED if a rank has failed. So is the next report of progress. */
    cmill_status (*allreduce)(rank_group *self, uint64_t *words, size_t count,
                              reduce_operation operation);
    /* Given what became of this rank, says what became of the job, with the message of a failure.
     * `run` becomes the account of all. After a failure every later call says the same at once. */
    cmill_status (*merge_status)(rank_group *self, cmill_status status, cmill_run *run,
                                 cmill_error *error);
};

static inline uint32_t rank_count(const api_call *call) {
    return call->context->ranks ? call->context->ranks->size : 1;
}

static inline uint32_t own_rank(const api_call *call) {
    return call->context->ranks ? call->context->ranks->rank : 0;
}

/* The one that creates files and gives them their names. */
static inline bool is_root_rank(const api_call *call) {
    return own_rank(call) == 0;
}

/* `words` may also be other data, to be summed, of which no bit is set on two ranks. */
cmill_status cmill_ranks_allreduce(api_call *call, void *words, size_t count,
                                   reduce_operation operation);

static inline cmill_status ranks_barrier(api_call *call) {
    return cmill_ranks_allreduce(call, NULL, 0, REDUCE_SUM);
}

#define RANKS_DIFFER                                                                               \
    "the ranks differ in their options or input files; give all the same, on a file system that "  \
    "they share"

/* Fails unless every rank has the same facts about the job. */
cmill_status cmill_ranks_agree(api_call *call, const uint64_t *facts, size_t count);

/* Once this returns no rank is at work, so the leader may commit files or delete them. */
cmill_status cmill_ranks_merge_status(api_call *call, cmill_status status);

typedef struct {
    uint64_t first, count;
} rank_share;

/* This rank's part of `total` things. The ranks' parts follow one another. */
rank_share cmill_ranks_share(const api_call *call, uint64_t total);

#endif
