/* Keeps the candidates of a vector of rows, one row in each lane, while a screen passes over the
 * centroids. bound.h defines ceilings, floors, candidates and the single letters. */
#ifndef CMILL_ASSIGN_CANDIDATES_LANES_H
#define CMILL_ASSIGN_CANDIDATES_LANES_H

#include "assign/best_so_far_lanes.h"
#include "assign/kernel_batch.h"

/* The state of a screen for one vector of rows. */
typedef struct {
    f32v along;       /* the size of the scaled row along the group's direction (L) */
    f32v radius;      /* the row's factor of the error bound (R) */
    f32v bias_factor; /* the scaled row's last element, if that multiplies a bias; else 0 */
    /* The highest S - r so far. It is infinite in lanes that need no screening, so that no ceiling
     * reaches it. */
    f32v floor;

    /* The log lists, with their ceilings, the entries that reached the floor in some lane when they
     * were screened. The floor keeps rising, so most of them are later dropped without being
     * scored. */
    f32v *ceilings;
    uint32_t *entries;
    size_t logged, log_capacity;

    size_t scored; /* how many candidates have been scored so far, in all lanes together */
    bool given_up; /* the screen leaves all of these rows to the next method */
    best_so_far bests[LANES32];
} row_lanes;

/* Resets the state for `count` rows. `largest` has the bits of each row's largest magnitude. A row
 * that is zero or not finite gets its code at once. Returns a mask of the other lanes, which are
 * called active. */
static inline u32v start_rows(row_lanes *self, const assign_batch *batch, const uint32_t *rows,
                              size_t count, i32v largest) {
    const i32v finite = largest < (i32v)f32v_splat(INFINITY);
    const i32v active = finite & (largest > 0) & ((i32v)u32v_iota() < (int32_t)count);
    for (size_t lane = count; lane < LANES32; lane++) self->bests[lane].code = 0;
    for (size_t lane = 0; lane < count; lane++) {
        self->bests[lane] = no_best_yet(batch->rows + rows[lane] * batch->codebook->width);
        if (!active[lane]) self->bests[lane].code = finite[lane] ? batch->group->codes[0] : 0;
    }
    self->floor =
        (f32v)u32v_choose((u32v)active, (u32v)f32v_splat(-INFINITY), (u32v)f32v_splat(INFINITY));
    self->logged = self->scored = 0;
    self->given_up = false;
    return (u32v)active;
}

/* Returns whether another tile of centroids might not fit in the log. */
ALWAYS_INLINE bool log_is_full(const row_lanes *self) {
    return self->logged + CENTROID_GRAIN > self->log_capacity;
}

/* Drops the entries that have fallen below the floor in every lane. Returns the number of
 * candidates left, summed over the lanes. The loop has no branch, because which entries stay is
 * unpredictable. */
static inline size_t prune_log(row_lanes *self) {
    const f32v floor = self->floor;
    size_t kept = 0, candidates = 0;
    for (size_t i = 0; i < self->logged; i++) {
        const uint32_t reaching = f32v_at_least(self->ceilings[i], floor);
        self->ceilings[kept] = self->ceilings[i];
        self->entries[kept] = self->entries[i];
        kept += reaching != 0;
        candidates += (size_t)__builtin_popcount(reaching);
    }
    self->logged = kept;
    return candidates;
}

/* Most lanes have just one candidate and no best yet. This makes that candidate their best, without
 * scoring it. Returns a bit for each other lane that has candidates. */
static inline uint32_t accept_lone_candidates(row_lanes *self, const uint32_t *codes) {
    u32v counts = {0}, entries = {0};
    for (size_t i = 0; i < self->logged; i++) {
        const u32v reaches = (u32v)(self->ceilings[i] >= self->floor);
        /* A true comparison is all ones, which is -1. */
        counts -= reaches;
        entries |= reaches & self->entries[i];
    }
    uint32_t undecided = 0;
    for (size_t lane = 0; lane < LANES32; lane++) {
        uint32_t *best = &self->bests[lane].code;
        /* This is written without a branch, which would be unpredictable. In the other lanes
         * `entries` is meaningless, so the mask turns it into 0. */
        const uint32_t is_lone = (counts[lane] == 1) & (*best == NO_BEST);
        const uint32_t code = codes[entries[lane] & -is_lone];
        *best = is_lone ? code : *best;
        undecided |= (uint32_t)(counts[lane] > is_lone) << lane;
    }
    return undecided;
}

/* Compares every candidate in the log with its row's best so far, and empties the log. If the
 * codebook is too large for the cache, centroids are prefetched a few entries ahead. */
static inline void score_log(row_lanes *self, const assign_batch *batch) {
    enum { AHEAD = 4, MAX_PREFETCHED_BYTES = 1024, CACHED_BYTES = 256 * 1024 };
    const cmill_plaid_codebook *codebook = batch->codebook;
    const uint32_t *codes = batch->group->codes;
    const size_t size = codebook->width * sizeof(float);
    const size_t prefetched =
        codebook->count * size > CACHED_BYTES ? min_u64(size, MAX_PREFETCHED_BYTES) : 0;
    const uint32_t undecided = accept_lone_candidates(self, codes);
    if (!undecided) {
        self->logged = 0;
        return;
    }
    for (size_t i = 0; i < self->logged; i++) {
        if (i + AHEAD < self->logged)
            for (size_t at = 0; at < prefetched; at += CACHE_LINE)
                prefetch_to_l2(centroid_of(codebook, codes[self->entries[i + AHEAD]]), at);
        for (uint32_t lanes = f32v_at_least(self->ceilings[i], self->floor) & undecided; lanes;
             lanes &= lanes - 1)
            consider_candidate(&self->bests[__builtin_ctz(lanes)], codebook,
                               codes[self->entries[i]]);
    }
    self->logged = 0;
}

/* Makes room in the log, first by pruning it and if need be by scoring it. `seen` is the number of
 * entries screened so far, and once that is all of them the log is always emptied. If scoring the
 * candidates would cost more than the next method, the screen gives up on these rows. */
NEVER_INLINE void drain_log(row_lanes *self, const assign_batch *batch, size_t seen,
                            screen_kind kind) {
    /* Scoring one candidate costs about as much as the next method spends on this many
     * centroids. */
    static const size_t scoring_cost[SCREEN_KINDS] = {24, 16, 8};
    enum { FREE_CANDIDATES = 12 };
    const size_t candidates = prune_log(self);
    if (seen < batch->group->entry_count && self->logged <= self->log_capacity / 2) return;
    self->scored += candidates;
    if (self->scored > LANES32 * (FREE_CANDIDATES + seen / scoring_cost[kind])) {
        self->given_up = true;
        self->floor = f32v_splat(INFINITY);
        self->logged = 0;
    }
    score_log(self, batch);
}

#endif
