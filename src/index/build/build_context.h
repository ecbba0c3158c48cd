/* What the steps of a build share: the recipe, the memory that is left, and a place to spill. */
#ifndef CMILL_INDEX_BUILD_BUILD_CONTEXT_H
#define CMILL_INDEX_BUILD_BUILD_CONTEXT_H

#include "assign/assign.h"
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
} workshop;

/* For at least one token. */
uint64_t cmill_default_centroids(uint64_t tokens);

/* `recipe` may be NULL. There must be at least one token. */
cmill_status cmill_workshop_open(workshop *shop, api_call *call, const token_input *tokens,
                                 const cmill_plaid_recipe *recipe);

/* Sets the recipe's number of centroids from that asked for and the number of tokens. */
void cmill_workshop_count_centroids(workshop *shop);

/* Before any work: fails, naming the least budget that works, unless there is room for any step
 * beside the `held` bytes that the caller keeps throughout. */
cmill_status cmill_workshop_plan(workshop *shop, uint64_t held);

/* What a step may take for itself, on every rank: at least LEAST_STEP_MEMORY, and LEAST_STEP_ROWS
 * rows of doubles.
 */
enum { LEAST_STEP_MEMORY = 1536 * 1024, LEAST_STEP_ROWS = 32 };
cmill_status cmill_workshop_room(const workshop *shop, uint64_t *room);

/* In memory while that leaves the steps half of it. */
cmill_status cmill_workshop_spill(workshop *shop, spill *store, uint64_t size);
void cmill_workshop_unspill(workshop *shop, spill *store);

/* Gathers the devices, once, for this many assignments of a row. Progress counts them all as one
 * stage, so that the time left is that of the whole job. */
cmill_status cmill_workshop_gather(workshop *shop, uint64_t rows);

cmill_status cmill_workshop_assign(workshop *shop, const cmill_plaid_codebook *codebook,
                                   const row_source *rows, assignment_sink sink);

/* Sums up the steps in the call's account. */
void cmill_workshop_close(const workshop *shop, cmill_status status);

/* A worker's scratch for reading rows in batches, with a second buffer as large. */
typedef struct {
    size_t capacity;
    float *rows, *spare;
    void *staging;
} row_buffers;

/* Returns the size. `base` may be NULL. */
uint64_t cmill_row_buffers_lay_out(row_buffers *buffers, uint8_t *base, const row_source *source);

#endif
