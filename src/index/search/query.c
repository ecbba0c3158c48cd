#include "index/search/query.h"

#include <math.h>

enum { PREFETCHED_BYTES = 768 };

/* A query polls its lease by the work that it has done, since one document may take seconds. Work
 * is counted in multiply-adds, of which this many take about a millisecond. A step that goes to a
 * random place in memory counts as a cache miss. */
enum { WORK_PER_POLL = 1 << 24, CACHE_MISS_WORK = 1 << 10 };

typedef struct {
    const search_plan *plan;
    const cmill_plaid_index *index;
    const work_lease *lease;
    size_t count;        /* of its tokens */
    size_t scored_block; /* the first token of the block that `scores` is of */
    size_t candidate_count;
    uint64_t unpolled_work;

    float *rows, *panels, *scores, *decoded, *best;
    void *staging;
    scored_id *probed, *candidates;
    uint64_t *is_probed, *is_candidate; /* a bit for each centroid, and for each document */
} query;

static size_t bitmap_size(uint64_t bits) {
    return divide_up(bits, 64) * sizeof(uint64_t);
}

/* Returns whether it was clear. */
static bool set_bit(uint64_t *bitmap, size_t bit) {
    const uint64_t old = bitmap[bit / 64];
    bitmap[bit / 64] = old | (uint64_t)1 << bit % 64;
    return !(old >> bit % 64 & 1);
}

static uint64_t lay_out(query *self, uint8_t *base, const search_plan *plan) {
    const cmill_plaid_index *index = plan->index;
    const size_t panel = plan->kernel->panel_tokens, row_size = index->width * sizeof(float);
    const size_t padded = round_up(plan->longest, panel), block = min_u64(padded, BLOCK_TOKENS);
    const size_t centroids = index->centroid_count;
    carver memory = {base, 0};
    self->rows = carve(&memory, panel * row_size);
    self->staging = carve(&memory, panel * plan->rows->staging_row_size);
    self->panels = carve(&memory, padded * row_size);
    self->best = carve(&memory, padded * sizeof(float));
    self->decoded = carve(&memory, plan->kernel->tile_tokens * row_size);
    self->scores = carve(&memory, centroids * block * sizeof(float));
    self->probed = carve(&memory, max_u64(block * plan->probes, centroids) * sizeof(scored_id));
    self->is_probed = carve(&memory, bitmap_size(centroids));
    self->is_candidate = carve(&memory, bitmap_size(index->documents));
    self->candidates = carve(&memory, index->documents * sizeof(scored_id));
    return memory.size;
}

uint64_t cmill_query_scratch_size(const search_plan *plan) {
    query unused;
    return lay_out(&unused, NULL, plan);
}

static cmill_status count_work(query *self, uint64_t work) {
    self->unpolled_work += work;
    if (self->unpolled_work < WORK_PER_POLL) return CMILL_OK;
    self->unpolled_work = 0;
    return cmill_lease_poll(self->lease);
}

static cmill_status load_panels(query *self, uint64_t first) {
    const size_t panel = self->plan->kernel->panel_tokens, width = self->index->width;
    for (size_t done = 0; done < self->count; done += panel) {
        const size_t taken = min_u64(panel, self->count - done);
        TRY(cmill_row_source_read(self->plan->rows, first + done, taken, self->rows, self->staging,
                                  self->lease->error));
        float *to = self->panels + done * width;
        for (size_t i = 0; i < width; i++)
            for (size_t token = 0; token < panel; token++)
                *to++ = token < taken ? self->rows[token * width + i] : 0;
        TRY(count_work(self, panel * CACHE_MISS_WORK));
    }
    return CMILL_OK;
}

static query_tokens tokens_from(const query *self, size_t first, size_t most) {
    const size_t count = min_u64(self->count - first, most);
    return (query_tokens){self->panels + first * self->index->width, count,
                          round_up(count, self->plan->kernel->panel_tokens)};
}

/* Sets *block to the block that starts at `first`, and leaves the centroids' scores with it in
 * `scores`. Most queries are one block, and are scored once. */
static cmill_status score_block(query *self, size_t first, query_tokens *block) {
    *block = tokens_from(self, first, BLOCK_TOKENS);
    if (self->scored_block == first) return CMILL_OK;
    self->plan->kernel->score_centroids(self->index, *block, self->scores);
    self->scored_block = first;
    return count_work(self, self->index->centroid_count * self->index->width * block->padded_count);
}

/* ---- Candidates ---- */

static cmill_status take_list(query *self, size_t code) {
    const cmill_plaid_index *index = self->index;
    if (!set_bit(self->is_probed, code)) return CMILL_OK;
    const uint64_t start = index->list_starts[code], end = index->list_starts[code + 1];
    for (uint64_t at = start; at < end; at++) {
        const size_t document = checked_item(index->lists.data, at, index->documents);
        self->candidate_count += set_bit(self->is_candidate, document);
    }
    return count_work(self, (end - start) * CACHE_MISS_WORK);
}

static cmill_status probe(query *self) {
    const size_t probes = self->plan->probes;
    for (size_t first = 0; first < self->count; first += BLOCK_TOKENS) {
        query_tokens block;
        TRY(score_block(self, first, &block));
        shortlist lists[BLOCK_TOKENS];
        for (size_t token = 0; token < block.count; token++)
            lists[token] = (shortlist){self->probed + token * probes, 0, probes};
        self->plan->kernel->probe(self->index, block, self->scores, lists);
        for (size_t token = 0; token < block.count; token++)
            for (size_t i = 0; i < lists[token].count; i++)
                TRY(take_list(self, lists[token].items[i].id));
    }
    return CMILL_OK;
}

/* Takes more centroids, in the order of their best scores, until there are top_k candidates. */
static cmill_status probe_further(query *self) {
    const size_t centroids = self->index->centroid_count;
    shortlist ranked = {self->probed, centroids, centroids};
    for (size_t code = 0; code < centroids; code++)
        ranked.items[code] = (scored_id){-INFINITY, (uint32_t)code};
    for (size_t first = 0; first < self->count; first += BLOCK_TOKENS) {
        query_tokens block;
        TRY(score_block(self, first, &block));
        for (size_t code = 0; code < centroids; code++)
            for (size_t token = 0; token < block.count; token++)
                ranked.items[code].score = fmaxf(ranked.items[code].score,
                                                 self->scores[code * block.padded_count + token]);
    }
    shortlist_sort(&ranked);
    for (size_t i = 0; i < centroids && self->candidate_count < self->plan->top_k; i++)
        TRY(take_list(self, ranked.items[i].id));
    return CMILL_OK;
}

/* In ascending order, which is that of their tokens on the disk. */
static void list_candidates(query *self) {
    const uint64_t *starts = self->index->document_starts;
    size_t count = 0;
    for (size_t word = 0; word < divide_up(self->index->documents, 64); word++)
        for (uint64_t bits = self->is_candidate[word]; bits; bits &= bits - 1) {
            const size_t id = word * 64 + (size_t)__builtin_ctzll(bits);
            if (starts[id] < starts[id + 1])
                self->candidates[count++] = (scored_id){0, (uint32_t)id};
        }
    self->candidate_count = count;
}

/* ---- Scores ---- */

static void prefetch_start(const query *self, size_t candidate, bool decodes) {
    if (candidate >= self->candidate_count) return;
    const token_span tokens = tokens_of(self->index, self->candidates[candidate].id);
    for (size_t at = 0; at < PREFETCHED_BYTES; at += CACHE_LINE)
        prefetch_to_l2(tokens.codes, at),
            prefetch_to_l2(decodes ? tokens.packed : tokens.codes, at);
}

static cmill_status narrow_candidates(query *self) {
    if (self->candidate_count <= self->plan->candidates) return CMILL_OK;
    for (size_t first = 0; first < self->count; first += BLOCK_TOKENS) {
        query_tokens block;
        TRY(score_block(self, first, &block));
        for (size_t i = 0; i < self->candidate_count; i++) {
            prefetch_start(self, i + 2, false);
            scored_id *each = &self->candidates[i];
            const token_span tokens = tokens_of(self->index, each->id);
            each->score +=
                self->plan->kernel->rough_score(self->index, block, self->scores, tokens);
            TRY(count_work(self, tokens.count * CACHE_MISS_WORK));
        }
    }
    self->candidate_count =
        keep_best(self->candidates, self->candidate_count, self->plan->candidates);
    return CMILL_OK;
}

/* Gives a candidate its MaxSim with its decoded tokens, of which `step` are taken at a time. */
static cmill_status score_exactly(query *self, query_tokens all, uint64_t step,
                                  scored_id *candidate) {
    const cmill_plaid_index *index = self->index;
    const token_span document = tokens_of(index, candidate->id);
    for (size_t token = 0; token < all.padded_count; token++) self->best[token] = -INFINITY;
    for (uint64_t first = 0; first < document.count; first += step) {
        const token_span tokens = tokens_within(index, document, first, step);
        self->plan->kernel->score_tokens(index, all, tokens, self->decoded, self->best);
        TRY(count_work(self, tokens.count * all.padded_count * index->width));
    }
    candidate->score = sum_in_order(self->best, all.count);
    return CMILL_OK;
}

static cmill_status rank_candidates(query *self) {
    if (self->candidate_count == 0) return CMILL_OK;
    const query_tokens all = tokens_from(self, 0, self->count);
    const uint64_t step = round_up(divide_up(WORK_PER_POLL, all.padded_count * self->index->width),
                                   self->plan->kernel->tile_tokens);
    for (size_t i = 0; i < self->candidate_count; i++) {
        prefetch_start(self, i + 1, true);
        TRY(score_exactly(self, all, step, &self->candidates[i]));
    }
    self->candidate_count = keep_best(self->candidates, self->candidate_count, self->plan->top_k);
    shortlist_sort(&(shortlist){self->candidates, self->candidate_count, self->plan->top_k});
    return CMILL_OK;
}

cmill_status cmill_answer_query(const search_plan *plan, uint64_t first, size_t count,
                                cmill_plaid_hit *hits, const work_lease *lease) {
    query self = {plan, plan->index, lease, count, .scored_block = SIZE_MAX};
    TRY(cmill_lease_poll(lease));
    lay_out(&self, lease->scratch, plan);
    memset(self.is_probed, 0, bitmap_size(self.index->centroid_count));
    memset(self.is_candidate, 0, bitmap_size(self.index->documents));
    TRY(load_panels(&self, first));
    TRY(probe(&self));
    if (count > 0 && self.candidate_count < plan->top_k) TRY(probe_further(&self));
    list_candidates(&self);
    TRY(narrow_candidates(&self));
    TRY(rank_candidates(&self));
    for (size_t i = 0; i < plan->top_k; i++)
        hits[i] = i < self.candidate_count
                      ? (cmill_plaid_hit){self.candidates[i].id, self.candidates[i].score}
                      : (cmill_plaid_hit){-1, -INFINITY};
    return CMILL_OK;
}
