/* Runs the rounds of k-means. Each assigns rows of the sample to the centroids, and then has
 * means.c move the centroids. */
#include "index/build/kmeans.h"

#include "assign/pruned/cells.h"
#include "index/build/draws.h"
#include "index/build/means.h"
#include "index/build/thinned_rows.h"

#include <string.h>

/* The figures are mean squared distances to the centroid, on 580,000 ColBERTv2 tokens with 8,192
 * centroids. Training with 2, 4 and 8 lists for each centroid gave 0.267, 0.265 and 0.263. Short
 * lists cost so little because the next round mends most misses. */
static const pruning_effort TRAINING_EFFORT = {.lists_per_centroid = 4, .rounds = 2};

enum {
    /* Four rounds on a sample that doubles each time cost about two on all of it. They gave 0.265,
     * where two rounds, on half of it and on all, gave 0.277. */
    MAX_DOUBLINGS = 3,
    /* No round has fewer rows than this for each centroid. With 8, the distance was 0.7% larger,
     * and 2.4% on a fifth of those tokens. */
    MIN_ROWS_PER_CENTROID = 16,
    /* Neighbouring tokens are often alike, so a round takes its rows from this many places in the
     * input for each centroid. A topic with enough tokens to deserve a centroid is then seen. */
    WINDOWS_PER_CENTROID = 2,
};

/* The rows double from round to round until they are all that training needs, which they always are
 * in the last round. This returns how many doublings are still to come. */
static uint32_t doublings_after(const build_context *build, uint32_t round) {
    const uint32_t first_full_round = (uint32_t)min_u64(build->recipe.rounds, MAX_DOUBLINGS + 1);
    return round < first_full_round ? first_full_round - round : 0;
}

static void choose_rows(thinned_rows *rows, const build_context *build, const row_share *sample,
                        uint32_t round) {
    const uint64_t centroids = build->recipe.centroids;
    const uint64_t full = min_u64(sample->total, TRAINING_ROWS_PER_CENTROID * centroids);
    const uint64_t wanted =
        max_u64(full >> doublings_after(build, round), MIN_ROWS_PER_CENTROID * centroids);
    cmill_thinned_rows_init(rows, sample, build->recipe.classic ? sample->total : wanted,
                            WINDOWS_PER_CENTROID * centroids,
                            branch_seed(build->recipe.seed, DRAW_THINNING));
}

/* Returns how many rows this rank assigns in the rounds after `round`. */
static uint64_t rows_after(const build_context *build, const row_share *sample, uint32_t round) {
    uint64_t total = 0;
    for (; round < build->recipe.rounds; round++) {
        thinned_rows rows;
        choose_rows(&rows, build, sample, round + 1);
        /* From here on, every round has the same rows. */
        if (round >= MAX_DOUBLINGS)
            return total + (build->recipe.rounds - round) * rows.own.rows.rows;
        total += rows.own.rows.rows;
    }
    return total;
}

void cmill_kmeans_add_work(const build_context *build, const row_share *sample,
                           assignment_work *work) {
    const uint64_t centroids = build->recipe.centroids;
    add_assignments(work, rows_after(build, sample, 0),
                    build->recipe.classic ? centroids
                                          : cmill_pruned_comparisons(centroids, TRAINING_EFFORT));
}

/* ---- Assigning ---- */

static cmill_status keep_codes(const void *store, uint64_t first, size_t count,
                               const int64_t *codes, const float *residuals, cmill_error *error) {
    (void)residuals;
    return cmill_spill_write(store, codes, count * sizeof *codes, first * sizeof *codes, error);
}

static cmill_status assign_rows(training *self, const row_source *rows) {
    build_context *build = self->build;
    cmill_plaid_codebook *codebook;
    TRY(cmill_codebook_borrow(build->call, self->centroids, self->count, rows->columns,
                              self->has_biases, &codebook));
    pruning pruned = {0};
    cmill_status status = CMILL_OK;
    if (!build->recipe.classic)
        status =
            cmill_pruning_open(build->call, codebook, TRAINING_EFFORT, build->memory.held, &pruned);
    const assignment_sink sink = {.write = keep_codes,
                                  .state = &self->codes,
                                  .stage = cmill_training_stage(self, "assigning")};
    if (status == CMILL_OK)
        status = cmill_build_assign(build, codebook, cells_of(&pruned), rows, sink);
    cmill_pruning_close(&pruned);
    cmill_plaid_codebook_destroy(codebook);
    return status;
}

/* ---- The default recipe ---- */

static cmill_status run_pruned_rounds(training *self, const row_share *sample, thinned_rows *rows) {
    const build_context *build = self->build;
    self->rows = &rows->own;
    choose_rows(rows, build, sample, 1);
    TRY(cmill_draw_centroids(self));
    while (self->round < build->recipe.rounds) {
        self->round++;
        choose_rows(rows, build, sample, self->round);
        bool has_moved;
        TRY(assign_rows(self, &rows->own.rows));
        TRY(cmill_move_centroids(self, &has_moved));
        if (!has_moved && doublings_after(build, self->round) == 0) break;
    }
    return CMILL_OK;
}

/* ---- The classic recipe ---- */

/* Reads rows of the sample and appends a 1 to each, which meets the centroids' bias. */
static cmill_status read_with_one(const row_source *source, uint64_t first, size_t count, float *to,
                                  void *staging, cmill_error *error) {
    const size_t width = source->columns - 1;
    TRY(cmill_row_source_read(source->state, first, count, to, staging, error));
    for (size_t row = count; row-- > 0;) {
        memmove(to + row * (width + 1), to + row * width, width * sizeof *to);
        to[row * (width + 1) + width] = 1;
    }
    return CMILL_OK;
}

/* Every round has the same rows, so a fast card keeps them in `resident`, and sums them too. */
static cmill_status run_classic_rounds(training *self, resident_rows *resident) {
    const build_context *build = self->build;
    const row_source *sample = &self->rows->rows;
    TRY(cmill_draw_centroids(self));
    TRY(cmill_resident_rows_upload(build->call, sample, self->count, build->memory.held, resident));
    row_source rows = derived_rows(sample, read_with_one);
    rows.columns++;
    rows.resident = resident;
    bool has_moved = true;
    while (has_moved && self->round < build->recipe.rounds) {
        self->round++;
        TRY(assign_rows(self, &rows));
        TRY(cmill_move_centroids(self, &has_moved));
    }
    /* The biases are dropped. */
    for (size_t code = 0; code < self->count; code++) {
        float *centroid = self->centroids + code * self->width;
        memmove(centroid, self->centroids + code * (self->width + 1), self->width * sizeof(float));
        cmill_make_unit_length(centroid, self->width);
    }
    return CMILL_OK;
}

static cmill_status train_classically(training *self, const row_share *sample) {
    resident_rows resident = {0};
    gpu_sums card_sums = {.build = self->build, .sample = &sample->rows, .resident = &resident};
    self->rows = sample;
    self->card_sums = &card_sums;
    const cmill_status status = run_classic_rounds(self, &resident);
    self->card_sums = NULL;
    cmill_gpu_sums_close(&card_sums);
    cmill_resident_rows_release(&resident);
    return status;
}

cmill_status cmill_kmeans(build_context *build, const row_share *sample, pages *centroids) {
    training self = {.build = build,
                     .count = build->recipe.centroids,
                     .width = build->width,
                     .has_biases = build->recipe.classic};
    TRY(cmill_pages_reserve(centroids, self.count * centroid_stride(&self) * sizeof(float),
                            "the table of centroids", build->call->error));
    self.centroids = (void *)centroids->data;
    /* This leaves room for a code for any row of the sample, since the rounds' shares differ. */
    TRY(cmill_build_open_spill(build, &self.codes, sample->rows.rows * sizeof(int64_t)));
    thinned_rows rows;
    const cmill_status status = build->recipe.classic ? train_classically(&self, sample)
                                                      : run_pruned_rounds(&self, sample, &rows);
    cmill_series_skip(build->call, rows_after(build, sample, self.round));
    cmill_build_close_spill(build, &self.codes);
    return status;
}
