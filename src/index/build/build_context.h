/* What the steps of a build share: the recipe, the memory that is left, and a place to spill. */
#ifndef CMILL_INDEX_BUILD_BUILD_CONTEXT_H
#define CMILL_INDEX_BUILD_BUILD_CONTEXT_H

#include "assign/assign.h"
#include "index/row_buffers.h"
#include "index/tokens.h"
#include "os/spill.h"

typedef struct {
    api_call *call;
    const token_input *tokens;
    size_t width;
    cmill_plaid_recipe recipe; /* with its defaults filled in, but for `temp` */
    uint64_t asked_centroids;  /* 0 for the default */
    const char *temp;

    uint64_t
        limit; /* bytes: the budget, or its part of what the machine has free if that is less */
    uint64_t least; /* what one step needs, on one thread */
    uint64_t held;  /* a caller's codebook included */

    uint64_t assigners; /* the devices that have assigned rows */
} build_context;

/* For at least one token. */
uint64_t cmill_default_centroids(uint64_t tokens);

/* `recipe` may be NULL. There must be at least one token. */
cmill_status cmill_build_open(build_context *build_ctx, api_call *call, const token_input *tokens,
                              const cmill_plaid_recipe *recipe);

/* Sets the recipe's number of centroids from that asked for and the number of tokens. */
void cmill_build_count_centroids(build_context *build_ctx);

/* Before any work: fails, naming the least budget that works, unless there is room for any step
 * beside the `held` bytes that the caller keeps throughout. */
cmill_status cmill_build_plan(build_context *build_ctx, uint64_t held);

/* What a step may take for itself, on every rank: at least MIN_STEP_MEMORY, and MIN_STEP_ROWS
 * rows of doubles.
 */
enum { MIN_STEP_MEMORY = 1536 * 1024, MIN_STEP_ROWS = 32 };
cmill_status cmill_build_room(const build_context *build_ctx, uint64_t *room);

/* In memory while that leaves the steps half of it. */
cmill_status cmill_build_spill(build_context *build_ctx, spill *store, uint64_t size);
void cmill_build_unspill(build_context *build_ctx, spill *store);

/* Gathers the devices, once, for this many assignments of a row. Progress counts them all as one
 * stage, so that the time left is that of the whole job. */
cmill_status cmill_build_select_devices(build_context *build_ctx, uint64_t rows);

cmill_status cmill_build_assign(build_context *build_ctx, const cmill_plaid_codebook *codebook,
                                const row_source *rows, assignment_sink sink);

/* Sums up the steps in the call's account. */
void cmill_build_close(const build_context *build_ctx, cmill_status status);

#endif
