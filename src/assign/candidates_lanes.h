/* How a vector of rows, one a lane, keeps its candidates on its way through a screen. The letters
 * are those of bound.h. */
#ifndef CMILL_ASSIGN_CANDIDATES_LANES_H
#define CMILL_ASSIGN_CANDIDATES_LANES_H

#include "assign/best_so_far_lanes.h"

typedef struct {
    f32v along;  /* L */
    f32v radius; /* R */
    f32v weight; /* the last element of X, if that is kept apart for a bias */
    f32v floor;  /* max(S - r) so far; infinite in lanes that need no screening */

    /* The centroids whose S + r reached the floor in some lane when they were seen. Most fall
     * below it later, and are dropped unscored. */
    f32v *ceilings;
    uint32_t *entries;
    size_t logged, log_capacity;

    size_t scored; /* candidates of all lanes, so far */
    bool given_up;
    contest contests[LANES32];
} row_lanes;

/* Rows that are zero or not finite have their codes already. Returns which lanes have not. */
static inline u32v open_contests(row_lanes *self, const assign_batch *batch, const uint32_t *rows,
                                 size_t count, i32v largest) {
    const i32v finite = largest < (i32v)f32v_splat(INFINITY),
               live = finite & (largest > 0) & ((i32v)u32v_iota() < (int32_t)count);
    for (size_t lane = count; lane < LANES32; lane++) self->contests[lane].leader = 0;
    for (size_t lane = 0; lane < count; lane++) {
        self->contests[lane] = open_contest(batch->rows + rows[lane] * batch->codebook->width);
        if (!live[lane]) self->contests[lane].leader = finite[lane] ? batch->group->codes[0] : 0;
    }
    self->floor =
        (f32v)u32v_choose((u32v)live, (u32v)f32v_splat(-INFINITY), (u32v)f32v_splat(INFINITY));
    self->logged = self->scored = 0;
    self->given_up = false;
    return (u32v)live;
}

/* Whether another tile of centroids might not fit. */
ALWAYS_INLINE bool log_is_full(const row_lanes *self) {
    return self->logged + CENTROID_GRAIN > self->log_capacity;
}

/* Drops what has fallen below the floor in every lane, and counts the candidates left. */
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

/* Settles each lane that has one candidate and no leader yet, as most have. Returns the others that
 * have candidates. */
static inline uint32_t settle_lone_candidates(row_lanes *self, const uint32_t *codes) {
    u32v counts = {0}, entries = {0};
    for (size_t i = 0; i < self->logged; i++) {
        const u32v reaches = (u32v)(self->ceilings[i] >= self->floor);
        counts -= reaches;
        entries |= reaches & self->entries[i];
    }
    uint32_t contested = 0;
    for (size_t lane = 0; lane < LANES32; lane++) {
        uint32_t *leader = &self->contests[lane].leader;
        const uint32_t is_lone = (counts[lane] == 1) & (*leader == NO_LEADER);
        const uint32_t code = codes[entries[lane] & -is_lone];
        *leader = is_lone ? code : *leader;
        contested |= (uint32_t)(counts[lane] > is_lone) << lane;
    }
    return contested;
}

static inline void score_log(row_lanes *self, const assign_batch *batch) {
    enum { AHEAD = 4, MAX_PREFETCHED_BYTES = 1024, CACHED_BYTES = 256 * 1024 };
    const cmill_plaid_codebook *codebook = batch->codebook;
    const uint32_t *codes = batch->group->codes;
    const size_t size = codebook->width * sizeof(float);
    const size_t prefetched =
        codebook->count * size > CACHED_BYTES ? min_u64(size, MAX_PREFETCHED_BYTES) : 0;
    const uint32_t contested = settle_lone_candidates(self, codes);
    for (size_t i = 0; i < self->logged && contested; i++) {
        if (i + AHEAD < self->logged)
            for (size_t at = 0; at < prefetched; at += CACHE_LINE)
                prefetch_to_l2(centroid_of(codebook, codes[self->entries[i + AHEAD]]), at);
        for (uint32_t lanes = f32v_at_least(self->ceilings[i], self->floor) & contested; lanes;
             lanes &= lanes - 1)
            enter_contest(&self->contests[__builtin_ctz(lanes)], codebook, codes[self->entries[i]]);
    }
    self->logged = 0;
}

/* Makes room in the log, or empties it if `seen`, the entries screened so far, is all of them. */
NEVER_INLINE void relieve_log(row_lanes *self, const assign_batch *batch, size_t seen,
                              screen_kind kind) {
    /* Scoring a candidate costs about what the next method spends on this many centroids. */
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
