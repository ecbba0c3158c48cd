/* Sums the members of each centroid, and moves the centroid to their mean. */
#include "index/build/means.h"

#include "index/build/draws.h"
#include "index/build/fixed_point.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LOCKS = 256, CODES_PER_READ = 2048, ROWS_AHEAD = 3 };

/* Under a tight budget, the centroids are summed and moved one slice at a time. */
typedef struct {
    training *owner;
    size_t first, count;
    /* For each centroid of the slice, the sums of its members' elements in fixed point, and then
     * the number of members. It is NULL while the first centroids are drawn. */
    uint64_t *sums;
    uint64_t sums_size; /* in bytes */
    os_mutex *locks;
    atomic_bool *has_moved;
} slice;

const char *cmill_training_stage(training *self, const char *step) {
    snprintf(self->stage, sizeof self->stage, "k-means round %u of %u, %s", self->round,
             self->build->recipe.rounds, step);
    return self->stage;
}

void cmill_make_unit_length(float *centroid, size_t width) {
    const double length = cmill_row_length(centroid, width);
    if (length > 0 && isfinite(length)) {
        for (size_t i = 0; i < width; i++) centroid[i] = (float)(centroid[i] / length);
    } else {
        memset(centroid, 0, width * sizeof *centroid);
        centroid[0] = 1;
    }
}

/* Describes a stage whose threads read the round's rows. */
static work_stage reading_stage(slice *self) {
    row_buffers buffers;
    const uint64_t size = cmill_row_buffers_lay_out(&buffers, NULL, &self->owner->rows->rows);
    return (work_stage){.job_count = 1,
                        .grain = buffers.capacity,
                        .scratch_size = size,
                        .shared_size = self->owner->build->memory.held + self->sums_size,
                        .state = self};
}

/* ---- Summing ---- */

static void add_member(uint64_t *restrict sums, const float *restrict row, size_t width) {
    for (size_t i = 0; i < width; i++) sums[i] += to_fixed_point(row[i]);
    sums[width]++;
}

/* The sums of a large codebook are in no near cache. */
static void prefetch_sums(const slice *self, uint64_t code) {
    const size_t size = (self->owner->width + 1) * sizeof *self->sums;
    const uint64_t place = code - self->first;
    if (place >= self->count) return;
    for (size_t at = 0; at < size; at += CACHE_LINE) prefetch_to_l2(self->sums, place * size + at);
}

static cmill_status sum_lease(const void *state, work_lease *lease) {
    const slice *self = state;
    const row_source *rows = &self->owner->rows->rows;
    const size_t width = rows->columns;
    row_buffers buffers;
    cmill_row_buffers_lay_out(&buffers, lease->scratch, rows);
    uint64_t codes[CODES_PER_READ];
    const uint64_t end = lease->first + lease->count;
    const size_t batch_rows = min_u64(buffers.capacity, CODES_PER_READ);
    for (uint64_t first = lease->first; first < end; first += batch_rows) {
        const size_t count = min_u64(batch_rows, end - first);
        TRY(cmill_spill_read(&self->owner->codes, codes, count * sizeof *codes,
                             first * sizeof *codes, lease->error));
        TRY(cmill_row_source_read(rows, first, count, buffers.rows, buffers.staging, lease->error));
        for (size_t row = 0; row < count; row++) {
            if (row + ROWS_AHEAD < count) prefetch_sums(self, codes[row + ROWS_AHEAD]);
            const uint64_t place = codes[row] - self->first;
            if (place >= self->count) continue;
            mutex_lock(&self->locks[place % LOCKS]);
            add_member(self->sums + place * (width + 1), buffers.rows + row * width, width);
            mutex_unlock(&self->locks[place % LOCKS]);
        }
    }
    return CMILL_OK;
}

/* A card may do the summing if `suits_card`. */
static cmill_status sum_members(slice *self, bool suits_card) {
    training *owner = self->owner;
    work_stage stage = reading_stage(self);
    stage.name = cmill_training_stage(owner, "summing");
    stage.unit = "vectors";
    stage.length = owner->rows->rows.rows;
    stage.work = sum_lease;
    bool is_done = false;
    if (suits_card && owner->card_sums)
        TRY(cmill_gpu_sums_find(owner->card_sums, stage.name, &owner->codes, self->sums, &is_done));
    if (!is_done) TRY(cmill_stage_run(owner->build->call, &stage));
    return cmill_ranks_allreduce(owner->build->call, self->sums, self->count * (owner->width + 1),
                                 REDUCE_SUM);
}

/* ---- Moving ---- */

/* Returns the row at which a centroid with no members starts. Before the first round that is every
 * centroid, and each gets a different row. */
static uint64_t starting_row(const training *self, size_t code) {
    const uint64_t seed = self->build->recipe.seed, rows = self->rows->total;
    if (self->round == 0)
        return drawn_row(&(draw_plan){rows, self->count, branch_seed(seed, DRAW_FIRST_CENTROIDS)},
                         code);
    uint64_t state = branch_seed(branch_seed(branch_seed(seed, DRAW_RESTARTS), self->round), code);
    return random_below(&state, rows);
}

static bool has_members(const slice *self, size_t place) {
    const size_t width = self->owner->width;
    return self->sums && self->sums[place * (width + 1) + width] > 0;
}

static float *centroid_at(const slice *self, size_t place) {
    return self->owner->centroids + (self->first + place) * centroid_stride(self->owner);
}

/* `moved` is changed too. */
static void set_centroid(const slice *self, float *centroid, float *moved) {
    const size_t width = self->owner->width;
    if (!self->owner->has_biases) cmill_make_unit_length(moved, width);
    if (memcmp((void *)centroid, (void *)moved, width * sizeof *moved) != 0)
        atomic_store_explicit(self->has_moved, true, memory_order_relaxed);
    memcpy(centroid, moved, width * sizeof *moved);
    if (!self->owner->has_biases) return;
    const double length = cmill_row_length(centroid, width);
    centroid[width] = (float)(-length * length / 2);
}

/* A centroid that starts at another rank's row is left as zeros, for share_starts to fill in. */
static cmill_status move_lease(const void *state, work_lease *lease) {
    const slice *self = state;
    const row_share *rows = self->owner->rows;
    const size_t width = self->owner->width;
    row_buffers buffers;
    cmill_row_buffers_lay_out(&buffers, lease->scratch, &rows->rows);
    float *moved = buffers.rows;
    for (size_t place = lease->first; place < lease->first + lease->count; place++) {
        float *centroid = centroid_at(self, place);
        if (has_members(self, place)) {
            const uint64_t *sums = self->sums + place * (width + 1);
            const double divisor = (double)sums[width] * FIXED_POINT_UNIT;
            for (size_t i = 0; i < width; i++)
                moved[i] = (float)((double)(int64_t)sums[i] / divisor);
        } else {
            const uint64_t row = starting_row(self->owner, self->first + place) - rows->first;
            if (row >= rows->rows.rows) {
                memset(centroid, 0, centroid_stride(self->owner) * sizeof *centroid);
                continue;
            }
            TRY(cmill_row_source_read(&rows->rows, row, 1, moved, buffers.staging, lease->error));
        }
        set_centroid(self, centroid, moved);
    }
    return CMILL_OK;
}

/* Gives every rank the centroids that have just started at a row. Only the rank that has the row
 * holds anything but zeros, so a sum copies it to all. After a round such centroids are few, and
 * they are packed together in the memory of the sums, which are no longer needed. */
static cmill_status share_starts(const slice *self) {
    api_call *call = self->owner->build->call;
    const size_t size = centroid_stride(self->owner) * sizeof(float);
    if (rank_count(call) == 1) return CMILL_OK;
    if (!self->sums)
        return cmill_ranks_allreduce(call, self->owner->centroids, divide_up(self->count * size, 8),
                                     REDUCE_SUM);
    uint32_t *places = malloc(self->count * sizeof *places);
    if (!places) return FAIL_MEMORY(call->error, "the restarted centroids");
    size_t count = 0;
    for (size_t place = 0; place < self->count; place++)
        if (!has_members(self, place)) places[count++] = (uint32_t)place;
    uint8_t *rows = (void *)self->sums;
    for (size_t i = 0; i < count; i++) memcpy(rows + i * size, centroid_at(self, places[i]), size);
    const cmill_status status =
        cmill_ranks_allreduce(call, rows, divide_up(count * size, 8), REDUCE_SUM);
    for (size_t i = 0; i < count; i++) memcpy(centroid_at(self, places[i]), rows + i * size, size);
    free(places);
    return status;
}

static cmill_status move_slice(slice *self, const char *name) {
    work_stage stage = reading_stage(self);
    stage.name = name;
    stage.unit = "centroids";
    stage.length = self->count;
    stage.grain = 16;
    stage.work = move_lease;
    TRY(cmill_stage_run(self->owner->build->call, &stage));
    return share_starts(self);
}

cmill_status cmill_draw_centroids(training *self) {
    atomic_bool has_moved = false;
    return move_slice(&(slice){.owner = self, .count = self->count, .has_moved = &has_moved},
                      "drawing centroids");
}

/* `part` has room for the sums of `capacity` centroids. */
static cmill_status move_slices(slice *part, size_t capacity, bool suits_card) {
    training *owner = part->owner;
    for (part->first = 0; part->first < owner->count; part->first += capacity) {
        part->count = min_u64(capacity, owner->count - part->first);
        if (part->first > 0) memset(part->sums, 0, part->sums_size);
        TRY(sum_members(part, suits_card));
        TRY(move_slice(part, cmill_training_stage(owner, "moving")));
    }
    return CMILL_OK;
}

cmill_status cmill_move_centroids(training *self, bool *has_moved) {
    api_call *call = self->build->call;
    const uint64_t row_size = (self->width + 1) * sizeof(uint64_t);
    uint64_t room;
    TRY(cmill_build_room(self->build, &room));
    const size_t capacity = min_u64(room / row_size, self->count);
    pages memory = {0};
    TRY(cmill_pages_reserve(&memory, capacity * row_size, "summing centroids", call->error));
    os_mutex locks[LOCKS];
    for (size_t i = 0; i < LOCKS; i++) locks[i] = (os_mutex)MUTEX_INITIALIZER;
    atomic_bool has_moved_here = false;
    slice part = {.owner = self,
                  .sums = (void *)memory.data,
                  .sums_size = capacity * row_size,
                  .locks = locks,
                  .has_moved = &has_moved_here};
    const cmill_status status = move_slices(&part, capacity, 2 * self->count * row_size <= room);
    for (size_t i = 0; i < LOCKS; i++) mutex_destroy(&locks[i]);
    cmill_pages_release(&memory);
    TRY(status);
    uint64_t ranks_with_moves = has_moved_here;
    TRY(cmill_ranks_allreduce(call, &ranks_with_moves, 1, REDUCE_SUM));
    *has_moved = ranks_with_moves > 0;
    return CMILL_OK;
}
