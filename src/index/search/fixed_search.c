/* PLAID's three steps, all in float32:
 *
 * 1. Each query token probes its plan->probes best centroids, whose lists name the candidates.
 * 2. Each candidate gets a rough score: MaxSim with the centroids of its tokens.
 * 3. The best plan->candidates of them are scored exactly.
 */
#include "index/search/fixed_search.h"

#include "index/search/exact_scores.h"

#include <math.h>

typedef struct {
    const search_query *query;
    const search_plan *plan;
    const search_corpus *corpus;
    size_t scored_block; /* the first token of the block whose scores are in `scores` */
    size_t candidate_count;
    float *scores;
    scored_id *probed, *candidates;
    uint64_t *is_probed, *is_candidate; /* a bit for each centroid, and for each document */
} fixed_search;

static size_t bitmap_size(uint64_t bits) {
    return divide_up(bits, 64) * sizeof(uint64_t);
}

/* Sets a bit, and returns whether it was clear. */
static bool set_bit(uint64_t *bitmap, size_t bit) {
    const uint64_t old = bitmap[bit / 64];
    bitmap[bit / 64] = old | (uint64_t)1 << bit % 64;
    return !(old >> bit % 64 & 1);
}

static uint64_t lay_out(fixed_search *self, uint8_t *base, const search_plan *plan) {
    const size_t centroids = plan->corpus->centroid_count;
    const size_t block =
        min_u64(round_up(plan->longest, plan->kernel->panel_tokens), FLOAT_BLOCK_TOKENS);
    carver memory = {base, 0};
    self->scores = carve(&memory, centroids * block * sizeof(float));
    self->probed = carve(&memory, max_u64(block * plan->probes, centroids) * sizeof(scored_id));
    self->is_probed = carve(&memory, bitmap_size(centroids));
    self->is_candidate = carve(&memory, bitmap_size(plan->corpus->documents));
    self->candidates = carve(&memory, plan->subset.count * sizeof(scored_id));
    return memory.size;
}

static uint64_t scratch_size(const search_plan *plan) {
    fixed_search unused;
    return lay_out(&unused, NULL, plan);
}

/* Sets *block to the block that starts at `first`, and leaves the centroids' scores with it in
 * `scores`. Most queries are one block, and are scored once. */
static cmill_status score_block(fixed_search *self, size_t first, query_tokens *block) {
    *block = tokens_from(self->query, first, FLOAT_BLOCK_TOKENS);
    if (self->scored_block == first) return CMILL_OK;
    self->plan->kernel->score_centroids(self->corpus, *block, self->scores);
    self->scored_block = first;
    return count_work(self->query->threads,
                      self->corpus->centroid_count * self->corpus->width * block->padded_count);
}

/* ---- Candidates ---- */

static cmill_status take_list(fixed_search *self, size_t code) {
    const search_corpus *corpus = self->corpus;
    if (!set_bit(self->is_probed, code)) return CMILL_OK;
    const list_set *lists = corpus->list_sets;
    const uint64_t start = lists->starts[code], end = lists->starts[code + 1];
    for (uint64_t at = start; at < end; at++) {
        const size_t document =
            checked_item(lists->entries, lists->entry_size, at, corpus->documents);
        if (!(subset_word(&self->plan->subset, document / 64) >> document % 64 & 1)) continue;
        if (set_bit(self->is_candidate, document)) self->candidate_count++;
    }
    return count_work(self->query->threads, (end - start) * CACHE_MISS_WORK);
}

static cmill_status probe(fixed_search *self) {
    const size_t probes = self->plan->probes;
    for (size_t first = 0; first < self->query->count; first += FLOAT_BLOCK_TOKENS) {
        query_tokens block;
        TRY(score_block(self, first, &block));
        shortlist lists[FLOAT_BLOCK_TOKENS];
        for (size_t token = 0; token < block.count; token++)
            lists[token] = (shortlist){self->probed + token * probes, 0, probes};
        self->plan->kernel->probe(self->corpus, block, self->scores, lists);
        for (size_t token = 0; token < block.count; token++)
            for (size_t i = 0; i < lists[token].count; i++)
                TRY(take_list(self, lists[token].items[i].id));
    }
    return CMILL_OK;
}

/* Takes more centroids, in the order of their best scores, until there are top_k candidates. */
static cmill_status probe_further(fixed_search *self) {
    const size_t centroids = self->corpus->centroid_count;
    scored_id *ranked = self->probed;
    for (size_t code = 0; code < centroids; code++)
        ranked[code] = (scored_id){-INFINITY, (uint32_t)code};
    for (size_t first = 0; first < self->query->count; first += FLOAT_BLOCK_TOKENS) {
        query_tokens block;
        TRY(score_block(self, first, &block));
        for (size_t code = 0; code < centroids; code++)
            for (size_t token = 0; token < block.count; token++)
                ranked[code].score =
                    fmaxf(ranked[code].score, self->scores[code * block.padded_count + token]);
    }
    cmill_sort_best_first(ranked, centroids);
    for (size_t i = 0; i < centroids && self->candidate_count < self->plan->top_k; i++)
        TRY(take_list(self, ranked[i].id));
    return CMILL_OK;
}

/* Lists the candidates in ascending order, which is that of their tokens on the disk. */
static void list_candidates(fixed_search *self) {
    size_t count = 0;
    for (size_t word = 0; word < divide_up(self->corpus->documents, 64); word++) {
        for (uint64_t bits = self->is_candidate[word]; bits; bits &= bits - 1) {
            const size_t id = word * 64 + (size_t)__builtin_ctzll(bits);
            if (has_tokens(self->corpus, id))
                self->candidates[count++] = (scored_id){0, (uint32_t)id};
        }
    }
    self->candidate_count = count;
}

static cmill_status find_candidates(fixed_search *self) {
    const document_subset *subset = &self->plan->subset;
    const size_t bytes = bitmap_size(self->corpus->documents);
    /* A subset that is small enough is scored in full. */
    if (subset->bitmap && subset->count <= self->plan->candidates) {
        memcpy(self->is_candidate, subset->bitmap, bytes);
    } else {
        memset(self->is_probed, 0, bitmap_size(self->corpus->centroid_count));
        memset(self->is_candidate, 0, bytes);
        TRY(probe(self));
        if (self->candidate_count < self->plan->top_k) TRY(probe_further(self));
    }
    list_candidates(self);
    return CMILL_OK;
}

/* ---- Scores ---- */

static cmill_status narrow_candidates(fixed_search *self) {
    if (self->candidate_count <= self->plan->candidates) return CMILL_OK;
    for (size_t first = 0; first < self->query->count; first += FLOAT_BLOCK_TOKENS) {
        query_tokens block;
        TRY(score_block(self, first, &block));
        for (size_t i = 0; i < self->candidate_count; i++) {
            if (i + 2 < self->candidate_count)
                prefetch_document(self->corpus, self->candidates[i + 2].id, false);
            scored_id *each = &self->candidates[i];
            const token_span tokens = tokens_of(self->corpus, each->id);
            each->score += self->plan->kernel->rough_score(block, self->scores, tokens);
            TRY(count_work(self->query->threads, tokens.count * CACHE_MISS_WORK));
        }
    }
    self->candidate_count =
        cmill_keep_best(self->candidates, self->candidate_count, self->plan->candidates);
    return CMILL_OK;
}

static cmill_status run(const search_query *query, shortlist *best) {
    fixed_search self = {
        .query = query, .plan = query->plan, .corpus = query->corpus, .scored_block = SIZE_MAX};
    lay_out(&self, query->scratch, query->plan);
    TRY(find_candidates(&self));
    TRY(narrow_candidates(&self));
    return cmill_score_exactly(query, self.candidates, self.candidate_count, best);
}

const search_method cmill_fixed_search = {scratch_size, cmill_exact_workspace_size, run};
