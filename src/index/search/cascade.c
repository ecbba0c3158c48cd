/* Runs the steps that cascade.h lists, and decides how far each goes. */
#include "index/search/cascade.h"

#include "index/search/exact_scores.h"
#include "index/search/finalists.h"
#include "index/search/list_ranking.h"

#include <math.h>

/* Each round probes this many times as many centroids as the one before, and ranks as many times
 * more documents. A round starts afresh, which repeats at most a third of the last one's work. */
enum { ROUNDS = 3, GROWTH = 4 };

/* In the first round a token probes this many times the square root of the number of centroids,
 * since a word is spread over more centroids in a larger index. On ColBERTv2's tokens, with 8,192
 * and with 32,768 centroids, times were about the same from 0.5 to 1, and 0.35 lost up to 0.5% of
 * the hits. */
#define PROBES_PER_ROOT 0.6
enum { MIN_PROBES = 32 };

/* The first round ranks one document for this many entries in the lists that one token probes,
 * within the two limits. That was deep enough for over 90% of the queries of two test collections.
 */
enum { ENTRIES_PER_CANDIDATE = 8, MIN_CANDIDATES = 512, MAX_CANDIDATES = 4096 };

/* The stopping rule: the search goes this many times as far down the ranking as the last of its
 * best documents. With 6 it found 99.9% of the hits that scoring every document finds, on Vaswani,
 * on Cranfield and on Vaswani grown tenfold. With 4 it found 99.6% to 99.9%. */
#define PATIENCE 6.0

/* The leading documents are the top_k with the highest estimates so far. The rule watches at least
 * MIN_LEADING, since fewer could all come early by chance. Among many, a few always come very late,
 * so for every LEADING_PER_OUTLIER of them the rule ignores one of those that came last. */
enum { MIN_LEADING = 5, LEADING_PER_OUTLIER = 25 };

/* When all the allowed documents are estimated, they are taken this many at a time. */
enum { SCAN_BATCH = 1024 };

typedef struct {
    size_t probes;     /* for each query token */
    size_t candidates; /* the documents that are ranked */
} round_size;

typedef struct {
    const search_query *query;
    rounded_query rounded;
    probed_block *probed;
    probed_list *lists;
    scored_id *candidates; /* with their list scores */
    estimate *estimates;   /* of the first candidates */
    shortlist leading;     /* the highest of those estimates, with their places in the ranking */
    scored_id *places;     /* room for a copy of those */
    finalists finalists;
} cascade;

/* ---- Effort ---- */

/* Returns how many of the allowed documents are in the lists, and so can be ranked. */
static uint64_t listed_count(const search_plan *plan) {
    return plan->subset.count - plan->subset.unlisted;
}

static double mean_list_length(const search_plan *plan) {
    uint64_t entries = 0;
    for (size_t i = 0; i < plan->corpus->list_set_count; i++) {
        const list_set *lists = &plan->corpus->list_sets[i];
        entries += lists->starts[lists->count];
    }
    return (double)entries / (double)max_u64(plan->tables->row_count, 1);
}

static round_size size_of_round(const search_plan *plan, int round) {
    double probes = fmax(PROBES_PER_ROOT * sqrt((double)plan->tables->row_count), MIN_PROBES);
    double candidates = probes * mean_list_length(plan) / (double)ENTRIES_PER_CANDIDATE;
    candidates = fmin(fmax(candidates, MIN_CANDIDATES), MAX_CANDIDATES);
    candidates = fmax(candidates, 4 * PATIENCE * (double)plan->top_k);

    /* `depth` is about where the last hit would rank among all documents. Beyond 10, hits are less
     * likely to be in the best centroids' lists, so the probes grow with its fourth root. */
    const double depth = (double)plan->top_k * (double)plan->corpus->documents_with_tokens /
                         (double)plan->subset.count;
    probes *= sqrt(sqrt(fmax(depth / 10, 1)));

    double growth = 1;
    for (int i = 0; i < round; i++) growth *= (double)GROWTH;
    probes = ceil(probes * plan->effort * growth);
    candidates *= fmax(plan->effort, 1) * growth;
    return (round_size){(size_t)fmin(probes, MAX_PROBES),
                        (size_t)fmin(candidates, (double)listed_count(plan))};
}

/* Returns how many rounds may run. A round that would rank all the allowed documents does not run,
 * since it is cheaper to estimate them all without ranking them. */
static int count_rounds(const search_plan *plan) {
    int rounds = 0;
    while (rounds < ROUNDS && size_of_round(plan, rounds).candidates < listed_count(plan)) rounds++;
    return rounds;
}

static round_size largest_round(const search_plan *plan) {
    const int rounds = count_rounds(plan);
    return rounds > 0 ? size_of_round(plan, rounds - 1) : (round_size){0, 0};
}

static size_t leading_count(const search_plan *plan) {
    return max_u64(plan->top_k, MIN_LEADING);
}

/* Returns how many candidates must be estimated if a leading one has `before` others ahead of it.
 */
static size_t depth_for(const search_plan *plan, size_t before) {
    return (size_t)((1 + (PATIENCE - 1) * plan->effort) * (double)(before + 1));
}

/* The stopping rule. Returns how many candidates should be estimated, given the first `done`.
 *
 * It assumes nothing about the scores' scale or distribution. If the ranking is good, the best
 * documents come early and the search ends soon. If it says nothing about the documents, the best
 * are spread evenly, and the search goes on. */
static size_t wanted_depth(const cascade *self, size_t done) {
    if (!shortlist_is_full(&self->leading)) return SIZE_MAX;
    const size_t count = self->leading.count, outliers = count / LEADING_PER_OUTLIER;
    for (size_t i = 0; i < count; i++) {
        const uint32_t place = self->leading.items[i].id;
        self->places[i] = (scored_id){0, place};
    }
    /* The scores are all 0, so this puts the places in ascending order. */
    cmill_sort_best_first(self->places, count);
    const size_t last = self->places[count - 1 - outliers].id;
    /* Candidates with equal list scores are in the order of their ids, which means nothing. If that
     * document ties with the last one estimated, it therefore counts as having come last. */
    const bool is_tied = self->candidates[last].score == self->candidates[done - 1].score;
    return depth_for(self->query->plan, is_tied ? done : last);
}

/* ---- Memory ---- */

static size_t max_blocks(const search_plan *plan) {
    return divide_up(plan->longest, BYTE_BLOCK_TOKENS);
}

static uint64_t lay_out(cascade *self, uint8_t *base, const search_plan *plan) {
    const round_size largest = largest_round(plan);
    const size_t candidates = max_u64(largest.candidates, min_u64(SCAN_BATCH, plan->subset.count));
    carver memory = {base, 0};
    cmill_rounded_query_carve(&self->rounded, &memory, plan);
    cmill_finalists_carve(&self->finalists, &memory, plan);
    self->probed = carve(&memory, max_blocks(plan) * sizeof(probed_block));
    self->lists = carve(&memory, max_blocks(plan) * max_probed_lists(plan, largest.probes) *
                                     sizeof(probed_list));
    self->candidates = carve(&memory, candidates * sizeof(scored_id));
    self->estimates = carve(&memory, candidates * sizeof(estimate));
    self->leading.capacity = leading_count(plan);
    self->leading.items = carve(&memory, self->leading.capacity * sizeof(scored_id));
    self->places = carve(&memory, self->leading.capacity * sizeof(scored_id));
    return memory.size;
}

static uint64_t scratch_size(const search_plan *plan) {
    cascade unused;
    return lay_out(&unused, NULL, plan);
}

static uint64_t workspace_size(const search_plan *plan) {
    uint64_t size = max_u64(cmill_exact_workspace_size(plan), cmill_estimates_workspace_size(plan));
    const round_size largest = largest_round(plan);
    if (largest.candidates == 0) return size;
    const size_t lists = max_blocks(plan) * max_probed_lists(plan, largest.probes);
    size = max_u64(size, cmill_probing_workspace_size(plan, largest.probes));
    return max_u64(size, cmill_ranking_workspace_size(plan, lists, largest.candidates));
}

/* ---- The steps ---- */

/* Fills `candidates` with the best documents by list score, and sets *count. */
static cmill_status rank_candidates(cascade *self, round_size size, size_t *count) {
    probed_list *free_lists = self->lists;
    for (size_t b = 0; b < self->rounded.block_count; b++) {
        self->probed[b].lists = free_lists;
        TRY(cmill_probe_block(self->query, &self->rounded.blocks[b], size.probes,
                              &self->probed[b]));
        free_lists += self->probed[b].count;
    }
    const ranking_job job = {self->probed, self->rounded.block_count, size.candidates};
    return cmill_rank_from_lists(self->query, job, self->candidates, count);
}

/* Estimates the candidates from `first` to `end`, and offers them as finalists. */
static cmill_status estimate_batch(cascade *self, size_t first, size_t end) {
    TRY(cmill_estimate_scores(self->query, &self->rounded, self->candidates + first, end - first,
                              self->estimates + first));
    for (size_t i = first; i < end; i++) {
        shortlist_offer(&self->leading, (scored_id){self->estimates[i].score, (uint32_t)i});
        TRY(cmill_finalists_offer(&self->finalists, self->candidates[i].id, self->estimates[i]));
    }
    return CMILL_OK;
}

/* Sets *is_enough to whether the ranking was long enough for the stopping rule. If it is not, the
 * round gives up at once, unless it is the last. */
static cmill_status run_round(cascade *self, int round, bool *is_enough) {
    const search_plan *plan = self->query->plan;
    size_t count;
    TRY(rank_candidates(self, size_of_round(plan, round), &count));
    size_t done = 0, wanted = depth_for(plan, leading_count(plan) - 1);
    while (done < min_u64(wanted, count)) {
        if (wanted > count && round < ROUNDS - 1) break;
        const size_t batch = cmill_keep_best(self->candidates + done, count - done, wanted - done);
        cmill_sort_best_first(self->candidates + done, batch);
        TRY(estimate_batch(self, done, done + batch));
        done += batch;
        wanted = wanted_depth(self, done);
    }
    *is_enough = done >= wanted;
    return CMILL_OK;
}

/* Estimates the first `limit` of the allowed documents whose ids are at least `next`. */
static cmill_status estimate_in_order(cascade *self, uint64_t next, uint64_t limit) {
    const search_corpus *corpus = self->query->corpus;
    const document_subset *subset = &self->query->plan->subset;
    for (uint64_t done = 0; done < limit; done += SCAN_BATCH) {
        const size_t count = min_u64(SCAN_BATCH, limit - done);
        for (size_t i = 0; i < count; i++) {
            const uint64_t id = cmill_subset_next(subset, corpus, next);
            self->candidates[i] = (scored_id){0, (uint32_t)id};
            next = id + 1;
        }
        TRY(estimate_batch(self, 0, count));
    }
    return CMILL_OK;
}

static void forget_documents(cascade *self, shortlist *best) {
    self->leading.count = 0;
    cmill_finalists_start(&self->finalists, self->query, best);
}

static cmill_status run(const search_query *query, shortlist *best) {
    const search_plan *plan = query->plan;
    cascade self = {.query = query};
    lay_out(&self, query->scratch, plan);
    TRY(cmill_round_query(query, &self.rounded));
    /* A query of zeros probes no list. All documents tie for it, so the lowest ids win. */
    const bool is_zero = self.rounded.total_length == 0;
    const int rounds = is_zero ? 0 : count_rounds(plan);
    bool is_enough = false;
    for (int round = 0; round < rounds && !is_enough; round++) {
        forget_documents(&self, best);
        TRY(run_round(&self, round, &is_enough));
    }
    /* The last possible round's answer stands even if the rule did not hold, which limits a query's
     * cost in a large index. If the lists named too few documents, though, all are estimated. */
    if (rounds == ROUNDS && self.leading.count >= plan->top_k) is_enough = true;
    if (is_enough) {
        TRY(estimate_in_order(&self, plan->corpus->listed_documents, plan->subset.unlisted));
    } else {
        forget_documents(&self, best);
        TRY(estimate_in_order(&self, 0, is_zero ? plan->top_k : plan->subset.count));
    }
    return cmill_finalists_finish(&self.finalists);
}

const search_method cmill_cascade = {scratch_size, workspace_size, run};
