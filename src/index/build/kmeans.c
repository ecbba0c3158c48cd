/* Runs the rounds of k-means. Each assigns the sample to the centroids, sums the members of each
 * centroid, and moves the centroid to their mean. */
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
    build_context *build;
    const row_source *sample; /* this rank's share */
    uint64_t first_row, total_rows;
    size_t count, width;
    float *centroids; /* each is followed by its bias */
    spill codes;      /* an int64 for each row of the sample */
    uint32_t round;   /* 0 while the first centroids are drawn */
    char stage[64];
    resident_rows resident; /* the sample, on the cards that have room for it */
    gpu_sums card_sums;

    /* Under a tight budget, the centroids are summed and moved one slice at a time. */
    size_t slice_first, slice_count;
    /* For each centroid of the slice, the sums of its members' elements in fixed point, and then
     * the number of members. It is NULL while the first centroids are drawn. */
    uint64_t *sums;
    os_mutex *locks;
    atomic_bool *has_moved;
} training;

static const char *name_stage(training *self, const char *step) {
    snprintf(self->stage, sizeof self->stage, "k-means round %u of %u, %s", self->round,
             self->build->recipe.rounds, step);
    return self->stage;
}

/* ---- Assigning ---- */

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
    TRY(cmill_codebook_borrow(self->build->call, self->centroids, self->count, rows.columns, true,
                              &codebook));
    const cmill_status status = cmill_build_assign(
        self->build, codebook, &rows,
        (assignment_sink){
            .write = keep_codes, .state = &self->codes, .stage = name_stage(self, "assigning")});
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
    const size_t batch_rows = min_u64(buffers.capacity, CODES_PER_READ);
    for (uint64_t first = lease->first; first < end; first += batch_rows) {
        const size_t count = min_u64(batch_rows, end - first);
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

/* Returns the row of the sample at which a centroid with no members starts. Before the first round
 * that is every centroid, and each gets a different row. */
static uint64_t starting_row(const training *self, size_t code) {
    const uint64_t seed = self->build->recipe.seed, rows = self->total_rows;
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

/* Moves each centroid to the mean of its members, or to its starting row if it has none. If that
 * row is another rank's, the centroid is left as zeros for share_starts to fill in. */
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

/* Gives every rank the centroids that have just started at a row. Only the rank that has the row
 * holds anything but zeros, so a sum copies it to all. After a round such centroids are few, and
 * they are packed together in the memory of the sums, which are no longer needed. */
static cmill_status share_starts(const training *self) {
    api_call *call = self->build->call;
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
                        .shared_size = self->build->memory.held + sums_size,
                        .state = self,
                        .work = sum_lease};
    stage.grain = buffers.capacity;
    if (self->sums) {
        bool is_done = false;
        if (suits_card)
            TRY(cmill_gpu_sums_find(&self->card_sums, stage.name, &self->codes, self->sums,
                                    &is_done));
        if (!is_done) TRY(cmill_stage_run(self->build->call, &stage));
        TRY(cmill_ranks_allreduce(self->build->call, self->sums,
                                  self->slice_count * (self->width + 1), REDUCE_SUM));
    }
    stage.name = self->sums ? name_stage(self, "moving") : "drawing centroids";
    stage.unit = "centroids";
    stage.length = self->slice_count;
    stage.grain = 16;
    stage.work = move_lease;
    TRY(cmill_stage_run(self->build->call, &stage));
    return share_starts(self);
}

static cmill_status move_centroids(training *self) {
    const uint64_t row_size = (self->width + 1) * sizeof *self->sums;
    uint64_t room;
    TRY(cmill_build_room(self->build, &room));
    const size_t capacity = min_u64(room / row_size, self->count);
    pages memory = {0};
    TRY(cmill_pages_reserve(&memory, capacity * row_size, "summing centroids",
                            self->build->call->error));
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

/* Drops the biases and scales the centroids to unit length. One whose members cancel out has no
 * direction, and is given that of the first axis. */
static void make_unit_rows(const training *self) {
    const size_t width = self->width;
    for (size_t code = 0; code < self->count; code++) {
        float *row = memmove(self->centroids + code * width, self->centroids + code * (width + 1),
                             width * sizeof *row);
        const double length = cmill_row_length(row, width);
        const bool has_direction = length > 0 && isfinite(length);
        for (size_t i = 0; i < width; i++) row[i] = has_direction ? (float)(row[i] / length) : 0;
        if (!has_direction) row[0] = 1;
    }
}

static cmill_status run_rounds(training *self) {
    TRY(cmill_build_open_spill(self->build, &self->codes, self->sample->rows * sizeof(int64_t)));
    TRY(move_slice(self, 0, false));
    TRY(cmill_resident_rows_upload(self->build->call, self->sample, self->count,
                                   self->build->memory.held, &self->resident));
    uint64_t ranks_with_moves;
    do {
        self->round++;
        *self->has_moved = false;
        TRY(assign_sample(self));
        TRY(move_centroids(self));
        ranks_with_moves = *self->has_moved;
        TRY(cmill_ranks_allreduce(self->build->call, &ranks_with_moves, 1, REDUCE_SUM));
    } while (ranks_with_moves > 0 && self->round < self->build->recipe.rounds);
    cmill_series_skip(self->build->call,
                      (self->build->recipe.rounds - self->round) * self->sample->rows);
    make_unit_rows(self);
    return CMILL_OK;
}

cmill_status cmill_kmeans(build_context *build, const row_share *sample, pages *centroids) {
    const size_t count = build->recipe.centroids;
    TRY(cmill_pages_reserve(centroids, count * (build->width + 1) * sizeof(float),
                            "the table of centroids", build->call->error));
    os_mutex locks[LOCKS];
    for (size_t i = 0; i < LOCKS; i++) locks[i] = (os_mutex)MUTEX_INITIALIZER;
    atomic_bool has_moved = false;
    training self = {.build = build,
                     .sample = &sample->rows,
                     .first_row = sample->first,
                     .total_rows = sample->total,
                     .count = count,
                     .width = build->width,
                     .centroids = (void *)centroids->data,
                     .slice_count = count,
                     .locks = locks,
                     .has_moved = &has_moved};
    self.card_sums = (gpu_sums){.build = build, .sample = self.sample, .resident = &self.resident};
    const cmill_status status = run_rounds(&self);
    cmill_gpu_sums_close(&self.card_sums);
    cmill_resident_rows_release(&self.resident);
    cmill_build_close_spill(build, &self.codes);
    for (size_t i = 0; i < LOCKS; i++) mutex_destroy(&locks[i]);
    return status;
}
