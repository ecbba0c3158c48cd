/* Picks each query token's best centroids without keeping the scores of the others. Where the
 * centroids are grouped, the same selection first picks the best groups, and only their members are
 * scored. */
#include "index/search/probing.h"

enum { ROWS_PER_SLICE = 256 };

/* A token looks at enough groups of the mean size to hold this many times the centroids that it
 * probes. With 32,768 centroids of ColBERTv2's tokens, 8 lost 0.2% of the hits and 12 none. */
enum { GROUP_COVERAGE = 12 };

/* The rows that are among the best `per_token` for any token of a block, and some that may yet turn
 * out not to be. */
typedef struct {
    const search_query *query;
    const byte_block *block;
    size_t per_token;
    row_scores floors;
    row_scores *scores;
    uint32_t *rows;
    size_t count;
    size_t prune_at; /* the count at which the floors are next raised */
} row_selection;

typedef struct {
    row_scores *scores;
    uint32_t *rows, *groups;
} workspace;

/* After a pruning that leaves `kept` rows, the next one comes at this count. Pruning less often
 * lets more rows past the old floors, and more often repeats the work on the same rows. */
static size_t next_pruning(size_t kept) {
    return kept + kept / 2 + 2 * (size_t)ROWS_PER_SLICE;
}

static uint64_t lay_out(workspace *self, uint8_t *base, const search_plan *plan, size_t probes) {
    const size_t max_kept = max_probed_lists(plan, probes);
    const size_t capacity =
        min_u64(next_pruning(max_kept) + ROWS_PER_SLICE, plan->tables->row_count) + SPARE_ROWS;
    carver memory = {base, 0};
    self->scores = carve(&memory, capacity * sizeof(row_scores));
    self->rows = carve(&memory, capacity * sizeof(uint32_t));
    self->groups = carve(&memory, min_u64(max_kept, plan->tables->groups.count) * sizeof(uint32_t));
    return memory.size;
}

uint64_t cmill_probing_workspace_size(const search_plan *plan, size_t probes) {
    workspace unused;
    return lay_out(&unused, NULL, plan, probes);
}

/* ---- Selecting rows ---- */

static row_selection start_selection(const search_query *query, const byte_block *block,
                                     size_t per_token, workspace memory) {
    row_selection self = {.query = query,
                          .block = block,
                          .per_token = per_token,
                          .scores = memory.scores,
                          .rows = memory.rows,
                          .prune_at = next_pruning(0)};
    /* No row can pass the floor of a token that is missing or all zeros. */
    for (size_t token = 0; token < BYTE_BLOCK_TOKENS; token++)
        self.floors.of_token[token] = block->scales[token] > 0 ? LOWEST_SCORE : INT16_MAX;
    return self;
}

static void prune(row_selection *self) {
    const search_kernel *kernel = self->query->plan->kernel;
    kernel->raise_floors(self->scores, self->count, self->per_token, &self->floors);
    self->count = kernel->keep_above(self->scores, self->rows, self->count, &self->floors);
    self->prune_at = next_pruning(self->count);
}

/* Scores the rows of a table from `first` to `end`, and keeps those that pass a floor. */
static cmill_status offer_rows(row_selection *self, const uint8_t *table, size_t first,
                               size_t end) {
    const search_kernel *kernel = self->query->plan->kernel;
    const size_t stride = byte_stride(self->query->corpus->width);
    for (; first < end; first += ROWS_PER_SLICE) {
        const size_t taken = min_u64(ROWS_PER_SLICE, end - first);
        row_scores *scores = self->scores + self->count;
        uint32_t *rows = self->rows + self->count;
        kernel->score_rows((byte_rows){table + first * stride, stride}, taken, self->block, scores);
        for (size_t i = 0; i < taken; i++) rows[i] = (uint32_t)(first + i);
        self->count += kernel->keep_above(scores, rows, taken, &self->floors);
        if (self->count >= self->prune_at) prune(self);
        TRY(count_work(self->query->threads,
                       taken * stride * BYTE_BLOCK_TOKENS / BYTE_PRODUCTS_PER_WORK));
    }
    return CMILL_OK;
}

/* Offers the members of each token's best groups. Every token is scored with the other tokens'
 * groups too, since the kernel takes the whole block at once in any case. */
static cmill_status offer_best_groups(row_selection *centroids, workspace memory) {
    const search_tables *tables = centroids->query->plan->tables;
    const size_t covered = GROUP_COVERAGE * centroids->per_token;
    /* The workspace was sized for the centroids, so a token may not take more groups than those. */
    const size_t per_token =
        min_u64(divide_up(covered * tables->groups.count, tables->row_count), centroids->per_token);
    row_selection groups = start_selection(centroids->query, centroids->block, per_token, memory);
    TRY(offer_rows(&groups, tables->groups.means, 0, tables->groups.count));
    prune(&groups);
    memcpy(memory.groups, groups.rows, groups.count * sizeof *groups.rows);
    for (size_t i = 0; i < groups.count; i++) {
        const uint32_t *start = &tables->groups.starts[memory.groups[i]];
        TRY(offer_rows(centroids, tables->rows, start[0], start[1]));
    }
    return CMILL_OK;
}

/* ---- Gains ---- */

/* Sets `factors` to what turns each token's scores above its floor into gains, of which the highest
 * is 255. Returns the score that a gain of 1 stands for. */
static float find_gain_factors(const row_selection *self, float factors[BYTE_BLOCK_TOKENS]) {
    row_scores highest = self->floors;
    for (size_t row = 0; row < self->count; row++) {
        for (size_t token = 0; token < BYTE_BLOCK_TOKENS; token++) {
            const int16_t score = self->scores[row].of_token[token], old = highest.of_token[token];
            highest.of_token[token] = (int16_t)(score > old ? score : old);
        }
    }
    /* GCC 12 for Arm crashes while it vectorises this loop, if the loop calls fmax. */
    double widest = 0;
    for (size_t token = 0; token < BYTE_BLOCK_TOKENS; token++) {
        const double range = (highest.of_token[token] - self->floors.of_token[token]) *
                             (double)self->block->scales[token];
        if (range > widest) widest = range;
    }
    for (size_t token = 0; token < BYTE_BLOCK_TOKENS; token++) {
        const bool gains = highest.of_token[token] > self->floors.of_token[token];
        factors[token] = gains ? (float)(UINT8_MAX / widest * self->block->scales[token]) : 0;
    }
    return (float)(widest / UINT8_MAX);
}

static void write_gains(uint8_t *restrict gains, const int16_t *scores, const int16_t *floors,
                        const float *factors) {
    int32_t wide[BYTE_BLOCK_TOKENS];
    for (size_t token = 0; token < BYTE_BLOCK_TOKENS; token++)
        wide[token] = (int32_t)((float)(scores[token] - floors[token]) * factors[token] + 0.5F);
    for (size_t token = 0; token < BYTE_BLOCK_TOKENS; token++)
        gains[token] = (uint8_t)(wide[token] > 0 ? wide[token] : 0);
}

static void write_lists(const row_selection *self, probed_block *probed) {
    const uint32_t *codes = self->query->plan->tables->codes;
    float factors[BYTE_BLOCK_TOKENS];
    probed->weight = find_gain_factors(self, factors);
    probed->count = self->count;
    for (size_t row = 0; row < self->count; row++) {
        probed_list *list = &probed->lists[row];
        list->code = codes[self->rows[row]];
        write_gains(list->gains, self->scores[row].of_token, self->floors.of_token, factors);
    }
}

cmill_status cmill_probe_block(const search_query *query, const byte_block *block, size_t probes,
                               probed_block *probed) {
    const search_tables *tables = query->plan->tables;
    workspace memory;
    lay_out(&memory, workspace_of(query->threads), query->plan, probes);
    row_selection centroids = start_selection(query, block, probes, memory);
    if (tables->groups.count > 0)
        TRY(offer_best_groups(&centroids, memory));
    else
        TRY(offer_rows(&centroids, tables->rows, 0, tables->row_count));
    prune(&centroids);
    write_lists(&centroids, probed);
    return CMILL_OK;
}
