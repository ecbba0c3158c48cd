/* Runs the rounds of training. Each starts some centroids, assigns the sample, and then moves or
 * drops each centroid. */
#include "collection/encoding/growth.h"

#include "index/build/build_context.h"

#include <math.h>
#include <stdlib.h>

/* A new centroid is kept if it gains this many times the mean loss of a row. One that has only the
 * row at which it started gains about one such loss. On 580,000 ColBERTv2 tokens that came in order
 * of topic, 2, 3, 4 and 6 gave 18,000, 15,600, 12,900 and 9,100 centroids. With 2 bits, their
 * errors were 0.97, 1.01, 1.07 and 1.18 times that of an index with 8,192. */
#define MIN_GAIN 3.0

static const pruning_effort TRAINING_EFFORT = {.lists_per_centroid = 4, .rounds = 2};

uint64_t cmill_raw_token_limit(size_t centroids) {
    /* On the tokens above, batches of 4,096 left 9% more error than batches of 16,384. But scoring
     * 16,384 raw tokens takes about as long as the rest of a search. A larger collection can afford
     * more of them, and spends longer on each batch. */
    enum { MIN_LIMIT = 4096, CENTROIDS_PER_TOKEN = 4 };
    if (centroids == 0) return MAX_RAW_TOKENS;
    return min_u64(max_u64(centroids / CENTROIDS_PER_TOKEN, MIN_LIMIT), MAX_RAW_TOKENS);
}

size_t cmill_growth_limit(uint64_t rows, uint64_t old_tokens, size_t old_centroids) {
    if (old_centroids == 0) return cmill_default_centroids(rows);
    /* An index of T tokens has up to 16 sqrt(T) centroids, and the new rows get their share of
     * that. If every batch takes all of it, the centroids come to twice that number. Deleting does
     * not free centroids, so T is never taken to be less than their number implies. */
    const double implied = (double)old_centroids * (double)old_centroids / (32 * 32);
    const double tokens = fmax((double)old_tokens, implied) + (double)rows;
    const uint64_t share = (uint64_t)ceil(16 * (double)rows / sqrt(tokens));
    return min_u64(min_u64(share, rows), CMILL_PLAID_MAX_CENTROIDS - old_centroids);
}

typedef struct {
    api_call *call;
    growth_job job;
    size_t width, count;
    float *centroids;
    float *scores; /* each row's product with its best centroid, old or new, in the last round */
    double *sums;  /* of each centroid's rows */
    double *gains; /* for each centroid, how much higher its rows score than with the old ones */
} growth;

/* For unit vectors, this is half of the squared distance from a row to its centroid. */
static double loss_of(float score) {
    return fmax(1 - (double)score, 0);
}

static double total_loss(const growth *self) {
    double total = 0;
    for (uint64_t row = 0; row < self->job.sample->rows; row++) total += loss_of(self->scores[row]);
    return total;
}

static void scale_to_unit(float *centroid, size_t width) {
    const double scale = 1 / cmill_row_length(centroid, width);
    for (size_t i = 0; i < width; i++) centroid[i] = (float)(centroid[i] * scale);
}

/* Starts centroids at rows of the sample, until there are about `wanted`. A row's chance is in
 * proportion to its loss: the rows' losses are laid end to end, and a row is drawn from each equal
 * stretch of those. */
static cmill_status start_centroids(growth *self, size_t wanted) {
    if (wanted <= self->count) return CMILL_OK;
    const double stretch = total_loss(self) / (double)(wanted - self->count);
    double passed = 0, stretches = 0, next = stretch * (next_random_float(&self->job.seed) + 1) / 2;
    for (uint64_t row = 0; row < self->job.sample->rows && self->count < wanted; row++) {
        passed += loss_of(self->scores[row]);
        if (passed <= next) continue;
        float *centroid = self->centroids + self->count++ * self->width;
        TRY(cmill_row_source_read(self->job.sample, row, 1, centroid, self->job.block->staging,
                                  self->call->error));
        scale_to_unit(centroid, self->width);
        stretches++;
        next = stretch * (stretches + (next_random_float(&self->job.seed) + 1) / 2);
    }
    return CMILL_OK;
}

/* Assigns the sample, and adds each row that prefers a new centroid to that one's sum and gain. */
static cmill_status sum_rows(const growth *self, const centroid_set *set) {
    row_block *block = self->job.block;
    memset(self->sums, 0, self->count * self->width * sizeof *self->sums);
    memset(self->gains, 0, self->count * sizeof *self->gains);
    for (uint64_t first = 0; first < self->job.sample->rows; first += block->count) {
        TRY(cmill_block_read(block, self->job.sample, first, self->call->error));
        TRY(cmill_block_improve(self->call, block, set, 0));
        for (size_t row = 0; row < block->count; row++) {
            const float old_score = self->job.old_scores[first + row], score = block->scores[row];
            self->scores[first + row] = score > old_score ? score : old_score;
            if (score <= old_score) continue;
            self->gains[block->codes[row]] += (double)score - old_score;
            double *restrict sum = self->sums + block->codes[row] * self->width;
            const float *elements = block->rows + row * self->width;
            for (size_t i = 0; i < self->width; i++) sum[i] += elements[i];
        }
    }
    return CMILL_OK;
}

/* Moves each centroid to the direction of its sum, and drops those that gain too little. */
static void move_centroids(growth *self) {
    const double least = MIN_GAIN * total_loss(self) / (double)self->job.sample->rows;
    size_t kept = 0, best = 0;
    for (size_t code = 1; code < self->count; code++)
        if (self->gains[code] > self->gains[best]) best = code;
    for (size_t code = 0; code < self->count; code++) {
        const bool is_needed = code == best && self->job.old_scores[0] == NO_SCORE;
        if (self->gains[code] <= least && !is_needed) continue;
        const double *sum = self->sums + code * self->width;
        double square = 0;
        for (size_t i = 0; i < self->width; i++) square += sum[i] * sum[i];
        /* Rows that cancel each other have no direction, and leave their centroid where it is. */
        const float *old = self->centroids + code * self->width;
        float *centroid = self->centroids + kept++ * self->width;
        for (size_t i = 0; i < self->width; i++)
            centroid[i] = square > 1e-12 ? (float)(sum[i] / sqrt(square)) : old[i];
    }
    self->count = kept;
}

static cmill_status run_rounds(growth *self) {
    /* Later centroids go where the earlier ones left the most loss. These are quarters of the
     * limit. */
    static const size_t quarters[GROWTH_ROUNDS] = {2, 3, 4, 0};
    memcpy(self->scores, self->job.old_scores, self->job.sample->rows * sizeof *self->scores);
    for (size_t round = 0; round < GROWTH_ROUNDS; round++) {
        TRY(start_centroids(self, divide_up(self->job.limit * quarters[round], 4)));
        centroid_set set = {0};
        cmill_status status = cmill_centroid_set_open(self->call, &set, self->centroids,
                                                      self->count, self->width, &TRAINING_EFFORT);
        if (status == CMILL_OK) status = sum_rows(self, &set);
        cmill_centroid_set_close(&set);
        TRY(status);
        move_centroids(self);
    }
    return CMILL_OK;
}

cmill_status cmill_grow_centroids(api_call *call, growth_job job, float *centroids, size_t *count) {
    const size_t width = job.sample->columns;
    growth self = {.call = call,
                   .job = job,
                   .width = width,
                   .centroids = centroids,
                   .scores = calloc(job.sample->rows, sizeof *self.scores),
                   .sums = calloc(job.limit + 1, width * sizeof *self.sums),
                   .gains = calloc(job.limit + 1, sizeof *self.gains)};
    const cmill_status status = self.scores && self.sums && self.gains
                                    ? run_rounds(&self)
                                    : FAIL_MEMORY(call->error, "training centroids");
    *count = self.count;
    free(self.scores);
    free(self.sums);
    free(self.gains);
    return status;
}
