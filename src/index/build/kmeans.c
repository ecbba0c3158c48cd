#include "index/build/kmeans.h"

#include "index/build/draws.h"
#include "index/build/fixed_point.h"
#include "index/build/gpu_sums.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LOCKS = 256, CODES_PER_READ = 2048 };

typedef struct {
    build_context *build_ctx;
    const row_source *sample; /* this process's share */
    uint64_t first_row, total_rows;
    size_t count, width;
    float *centroids; /* each followed by its bias */
    spill codes;      /* of the sample, as int64 */
    uint32_t round;   /* 0 while the first centroids are drawn */
    char stage[64];
    resident_rows resident; /* the sample, on the cards that have room for it */
    gpu_sums card_sums;

    /* A tight budget sums a slice of the centroids at a time. */
    size_t slice_first, slice_count;
    uint64_t *sums; /* for each: its members' elements in fixed point, then their number */
    os_mutex *locks;
    atomic_bool *has_moved;
} training;

static const char *name_stage(training *self, const char *step) {
    snprintf(self->stage, sizeof self->stage, "k-means round %u of %u, %s", self->round,
             self->build_ctx->recipe.rounds, step);
    return self->stage;
}

/* ---- Assigning ---- */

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

static cmill_status keep_codes(const void *store, uint64_t first, size_t count,
                               const int64_t *codes, const float *residuals, cmill_error *error) {
    (void)residuals;
    return cmill_spill_write(store, codes, count * sizeof *codes, first * sizeof *codes, error);
}

static cmill_status assign_sample(training *self) {
    row_source rows = derived_rows(self->sample, read_with_one);
    rows.columns++;
    rows.resident = &self->resident;
    cmill_plaid_codebook *codebook;
    TRY(cmill_codebook_borrow(self->build_ctx->call, self->centroids, self->count, rows.columns,
                              true, &codebook));
    const cmill_status status = cmill_build_assign(
        self->build_ctx, codebook, &rows,
        (assignment_sink){keep_codes, &self->codes, .stage = name_stage(self, "assigning")});
    cmill_plaid_codebook_destroy(codebook);
    return status;
}

/* ---- Moving ---- */

static void add_member(uint64_t *restrict sums, const float *restrict row, size_t width) {
    for (size_t i = 0; i < width; i++) sums[i] += to_fixed_point(row[i]);
    sums[width]++;
}

static cmill_status sum_lease(const void *state, work_lease *lease) {
    const training *self = state;
    row_buffers buffers;
    cmill_row_buffers_lay_out(&buffers, lease->scratch, self->sample);
    uint64_t codes[CODES_PER_READ];
    const uint64_t end = lease->first + lease->count;
    for (uint64_t first = lease->first, count; first < end; first += count) {
        count = min_u64(min_u64(buffers.capacity, CODES_PER_READ), end - first);
        TRY(cmill_spill_read(&self->codes, codes, count * sizeof *codes, first * sizeof *codes,
                             lease->error));
        TRY(cmill_row_source_read(self->sample, first, count, buffers.rows, buffers.staging,
                                  lease->error));
        for (size_t row = 0; row < count; row++) {
            const uint64_t place = codes[row] - self->slice_first;
            if (place >= self->slice_count) continue;
            mutex_lock(&self->locks[place % LOCKS]);
            add_member(self->sums + place * (self->width + 1), buffers.rows + row * self->width,
                       self->width);
            mutex_unlock(&self->locks[place % LOCKS]);
        }
    }
    return CMILL_OK;
}

/* Where a centroid with no members starts. The first centroids are all different rows. */
static uint64_t starting_row(const training *self, size_t code) {
    const uint64_t seed = self->build_ctx->recipe.seed, rows = self->total_rows;
    if (self->round == 0)
        return drawn_row(&(draw_plan){rows, self->count, branch_seed(seed, DRAW_FIRST_CENTROIDS)},
                         code);
    uint64_t state = branch_seed(branch_seed(branch_seed(seed, DRAW_RESTARTS), self->round), code);
    return random_below(&state, rows);
}

static bool has_members(const training *self, size_t place) {
    return self->sums && self->sums[place * (self->width + 1) + self->width] > 0;
}

static float *centroid_at(const training *self, size_t place) {
    return self->centroids + (self->slice_first + place) * (self->width + 1);
}

/* A centroid that starts at another process's row is left as zeros. */
static cmill_status move_lease(const void *state, work_lease *lease) {
    const training *self = state;
    const size_t width = self->width;
    row_buffers buffers;
    cmill_row_buffers_lay_out(&buffers, lease->scratch, self->sample);
    float *moved = buffers.rows;
    for (size_t place = lease->first; place < lease->first + lease->count; place++) {
        float *centroid = centroid_at(self, place);
        if (has_members(self, place)) {
            const uint64_t *sums = self->sums + place * (width + 1);
            const double divisor = (double)sums[width] * FIXED_POINT_UNIT;
            for (size_t i = 0; i < width; i++)
                moved[i] = (float)((double)(int64_t)sums[i] / divisor);
        } else {
            const uint64_t row = starting_row(self, self->slice_first + place) - self->first_row;
            if (row >= self->sample->rows) {
                memset(centroid, 0, (width + 1) * sizeof *centroid);
                continue;
            }
            TRY(cmill_row_source_read(self->sample, row, 1, moved, buffers.staging, lease->error));
        }
        if (memcmp((void *)centroid, (void *)moved, width * sizeof *moved) != 0)
            *self->has_moved = true;
        memcpy(centroid, moved, width * sizeof *moved);
        const double length = cmill_row_length(centroid, width);
        centroid[width] = (float)(-length * length / 2);
    }
    return CMILL_OK;
}

/* Gives every process the centroids that have just started. After a round they are few, and are
 * gathered where the sums were. */
static cmill_status share_starts(const training *self) {
    api_call *call = self->build_ctx->call;
    const size_t size = (self->width + 1) * sizeof(float);
    if (rank_count(call) == 1) return CMILL_OK;
    if (!self->sums)
        return cmill_ranks_allreduce(call, self->centroids, divide_up(self->count * size, 8),
                                     REDUCE_SUM);
    uint32_t *places = malloc(self->slice_count * sizeof *places);
    if (!places) return FAIL_MEMORY(call->error, "the restarted centroids");
    size_t count = 0;
    for (size_t place = 0; place < self->slice_count; place++)
        if (!has_members(self, place)) places[count++] = (uint32_t)place;
    uint8_t *rows = (void *)self->sums;
    for (size_t i = 0; i < count; i++) memcpy(rows + i * size, centroid_at(self, places[i]), size);
    const cmill_status status =
        cmill_ranks_allreduce(call, rows, divide_up(count * size, 8), REDUCE_SUM);
    for (size_t i = 0; i < count; i++) memcpy(centroid_at(self, places[i]), rows + i * size, size);
    free(places);
    return status;
}

/* Sums the slice's members if there are sums, and moves its centroids. A card may do the summing
 * if `suits_card`. */
static cmill_status move_slice(training *self, uint64_t sums_size, bool suits_card) {
    row_buffers buffers;
    work_stage stage = {.name = name_stage(self, "summing"),
                        .unit = "vectors",
                        .job_count = 1,
                        .length = self->sample->rows,
                        .scratch_size = cmill_row_buffers_lay_out(&buffers, NULL, self->sample),
                        .shared_size = self->build_ctx->held + sums_size,
                        .state = self,
                        .work = sum_lease};
    stage.grain = buffers.capacity;
    if (self->sums) {
        bool is_done = false;
        if (suits_card)
            TRY(cmill_gpu_sums_find(&self->card_sums, stage.name, &self->codes, self->sums,
                                    &is_done));
        if (!is_done) TRY(cmill_stage_run(self->build_ctx->call, &stage));
        TRY(cmill_ranks_allreduce(self->build_ctx->call, self->sums,
                                  self->slice_count * (self->width + 1), REDUCE_SUM));
    }
    stage.name = self->sums ? name_stage(self, "moving") : "drawing centroids";
    stage.unit = "centroids";
    stage.length = self->slice_count;
    stage.grain = 16;
    stage.work = move_lease;
    TRY(cmill_stage_run(self->build_ctx->call, &stage));
    return share_starts(self);
}

static cmill_status move_centroids(training *self) {
    const uint64_t row_size = (self->width + 1) * sizeof *self->sums;
    uint64_t room;
    TRY(cmill_build_room(self->build_ctx, &room));
    const size_t capacity = min_u64(room / row_size, self->count);
    pages memory = {0};
    TRY(cmill_pages_reserve(&memory, capacity * row_size, "summing centroids",
                            self->build_ctx->call->error));
    self->sums = (void *)memory.data;
    cmill_status status = CMILL_OK;
    for (size_t first = 0; first < self->count && status == CMILL_OK; first += capacity) {
        self->slice_first = first;
        self->slice_count = min_u64(capacity, self->count - first);
        if (first > 0) memset(self->sums, 0, self->slice_count * row_size);
        status = move_slice(self, capacity * row_size, 2 * self->count * row_size <= room);
    }
    cmill_pages_release(&memory);
    return status;
}

/* Drops the biases. Members that cancel out leave no direction, so any will do. */
static void make_unit_rows(const training *self) {
    const size_t width = self->width;
    for (size_t code = 0; code < self->count; code++) {
        float *row = memmove(self->centroids + code * width, self->centroids + code * (width + 1),
                             width * sizeof *row);
        const double length = cmill_row_length(row, width);
        const bool has_direction = length > 0 && isfinite(length);
        for (size_t i = 0; i < width; i++)
            row[i] = has_direction ? (float)(row[i] / length) : (float)(i == 0);
    }
}

static cmill_status run_rounds(training *self) {
    TRY(cmill_build_spill(self->build_ctx, &self->codes, self->sample->rows * sizeof(int64_t)));
    TRY(move_slice(self, 0, false));
    TRY(cmill_resident_rows_upload(self->build_ctx->call, self->sample, self->count,
                                   self->build_ctx->held, &self->resident));
    uint64_t movers;
    do {
        self->round++;
        *self->has_moved = false;
        TRY(assign_sample(self));
        TRY(move_centroids(self));
        movers = *self->has_moved;
        TRY(cmill_ranks_allreduce(self->build_ctx->call, &movers, 1, REDUCE_SUM));
    } while (movers > 0 && self->round < self->build_ctx->recipe.rounds);
    cmill_series_skip(self->build_ctx->call,
                      (self->build_ctx->recipe.rounds - self->round) * self->sample->rows);
    make_unit_rows(self);
    return CMILL_OK;
}

cmill_status cmill_kmeans(build_context *build_ctx, const row_share *sample, pages *centroids) {
    const size_t count = build_ctx->recipe.centroids;
    TRY(cmill_pages_reserve(centroids, count * (build_ctx->width + 1) * sizeof(float),
                            "the table of centroids", build_ctx->call->error));
    os_mutex locks[LOCKS];
    for (size_t i = 0; i < LOCKS; i++) locks[i] = (os_mutex)MUTEX_INITIALIZER;
    atomic_bool has_moved = false;
    training self = {.build_ctx = build_ctx,
                     .sample = &sample->rows,
                     .first_row = sample->first,
                     .total_rows = sample->total,
                     .count = count,
                     .width = build_ctx->width,
                     .centroids = (void *)centroids->data,
                     .slice_count = count,
                     .locks = locks,
                     .has_moved = &has_moved};
    self.card_sums =
        (gpu_sums){.build_ctx = build_ctx, .sample = self.sample, .resident = &self.resident};
    const cmill_status status = run_rounds(&self);
    cmill_gpu_sums_close(&self.card_sums);
    cmill_resident_rows_release(&self.resident);
    cmill_build_unspill(build_ctx, &self.codes);
    for (size_t i = 0; i < LOCKS; i++) mutex_destroy(&locks[i]);
    return status;
}
