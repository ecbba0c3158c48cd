/* What the steps of a build share: the tokens, the recipe, the memory budget and the devices. */
#ifndef CMILL_INDEX_BUILD_BUILD_CONTEXT_H
#define CMILL_INDEX_BUILD_BUILD_CONTEXT_H

#include "assign/assign.h"
#include "index/memory_plan.h"
#include "index/row_buffers.h"
#include "index/tokens.h"

typedef struct {
    api_call *call;
    const token_input *tokens;
    size_t width;
    cmill_plaid_recipe recipe; /* with its defaults filled in, except for `temp` */
    uint64_t asked_centroids;  /* what the caller asked for; 0 for the default */
    memory_plan memory;        /* what it holds includes a codebook that the caller gave */
    uint64_t used_devices;     /* a bit for each device that has assigned rows */
} build_context;

/* The default k-means ends on this many rows for each centroid, if there are enough. On ColBERTv2
 * tokens, 18, 36 and 71 left mean squared residuals of 0.289, 0.274 and 0.265. */
enum { TRAINING_ROWS_PER_CENTROID = 64 };

/* Returns ColBERT's number of centroids for this many tokens, which must be at least 1: the largest
 * power of two up to 16 sqrt(tokens). */
uint64_t cmill_default_centroids(uint64_t tokens);

/* Reads and checks the recipe, which may be NULL. It fails if there are no tokens. */
cmill_status cmill_build_open(build_context *build, api_call *call, const token_input *tokens,
                              const cmill_plaid_recipe *recipe);

/* Sets the recipe's number of centroids, from the number asked for and the number of tokens. */
void cmill_build_count_centroids(build_context *build);

/* Plans the memory, before any work. The caller keeps `held` bytes throughout. Unless the budget
 * has room for any step beside those, this fails and names the smallest budget that would work. */
cmill_status cmill_build_plan(build_context *build, uint64_t held);

/* Sets *room to what a step may allocate for itself, which is the same on every rank. That is at
 * least MIN_STEP_MEMORY bytes, and at least MIN_STEP_ROWS rows of doubles. */
enum { MIN_STEP_MEMORY = 1536 * 1024, MIN_STEP_ROWS = 32 };
cmill_status cmill_build_room(const build_context *build, uint64_t *room);

/* These open and close a spill within the build's memory plan. */
cmill_status cmill_build_open_spill(build_context *build, spill *store, uint64_t size);
void cmill_build_close_spill(build_context *build, spill *store);

/* The assignments that this rank will make, over all the passes of a job. */
typedef struct {
    uint64_t rows;
    double comparisons; /* of a row with a centroid, as the CPU would make them */
} assignment_work;

static inline void add_assignments(assignment_work *work, uint64_t rows, uint64_t centroids_met) {
    work->rows += rows;
    work->comparisons += (double)rows * (double)centroids_met;
}

/* Selects the devices, once, for the whole job. Progress counts its passes as one stage, so that
 * the time left is that of the whole job. */
cmill_status cmill_build_select_devices(build_context *build, assignment_work work);

/* Runs one of those passes: it assigns the rows and gives the results to the sink. The codes are
 * pruned ones if there are `cells`, and exact if that is NULL. */
cmill_status cmill_build_assign(build_context *build, const cmill_plaid_codebook *codebook,
                                const cell_lists *cells, const row_source *rows,
                                assignment_sink sink);

/* Sums up the steps in the call's statistics. It is harmless on a zeroed context. */
void cmill_build_close(const build_context *build, cmill_status status);

#endif
