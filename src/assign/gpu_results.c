/* Takes the results of a launch from a GPU. It checks them, assigns on the CPU the rows that the
 * GPU could not decide, and gives everything to the sink. plain_bound.h defines ceilings and
 * radii. */
#include "assign/gpu_results.h"

#include "assign/gpu_winner.h"
#include "assign/plain_bound.h"
#include "assign/tensor/layout.h"
#include "assign/tensor/screen.h"
#include "os/clock.h"
#include "scheduler/host_threads.h"
#include "scheduler/sample.h"

#include <string.h>

/* A sample has this many random rows. With the launch's first and last rows, they about fill one
 * tile of the CPU's screen. */
enum { RANDOM_ROWS_CHECKED = 29 };

/* A GPU's worker may spend about this share of its time on assigning samples again. With 16,384
 * centroids of width 128, that allows a sample every 13 ms. */
#define CHECKING_SHARE 0.05

/* Finding the codes of this many rows from a GPU's results takes about as long as waking a
 * thread. */
enum { MIN_PART_ROWS = 4096 };

#define NO_CODE (-1)

/* The results of a finished launch. Row numbers in this file count from the launch's first row. */
typedef struct {
    const assignment *job;
    uint64_t first;
    size_t width;
    bool checks_all;
    const uint8_t *staged; /* NULL if the rows are resident, and must be read from their source */
    /* The tensor screen gives `winners`, and the other kernels give `radii` and `fours`. */
    const struct row_winner *winners;
    const float *radii;
    const struct best_four *fours;
    uint8_t *packed; /* NULL unless the card packed the residuals */
    int64_t *codes;
} launch_results;

/* The rows that one thread has collected for the CPU to assign. They are the first `count` rows of
 * its batch. */
typedef struct {
    const launch_results *launch;
    const work_lease *lease;
    batch_buffers batch;
    size_t count;
} waiting_rows;

static waiting_rows no_waiting_rows(const launch_results *launch, const work_lease *lease) {
    waiting_rows waiting = {.launch = launch, .lease = lease};
    cmill_batch_lay_out(&waiting.batch, lease->scratch, launch->job);
    return waiting;
}

/* Returns staged rows as float32. If they were staged as float16, they are converted into
 * `scratch`. */
static const float *staged_floats(const launch_results *self, size_t row, size_t count,
                                  float *scratch) {
    const void *staged = self->staged + row * staged_row_size(self->job);
    if (!uploads_halves(self->job)) return staged;
    self->job->kernel->widen(scratch, staged, count * self->width);
    return scratch;
}

/* Returns the place after the last waiting row. There always is one, because a full batch is
 * assigned at once. Until a row is added, the place serves as scratch. */
static float *next_free_row(const waiting_rows *waiting) {
    return waiting->batch.rows + waiting->count * waiting->launch->width;
}

/* Copies a row of the launch to next_free_row, as float32. */
static cmill_status load_row(const waiting_rows *waiting, size_t row) {
    const launch_results *launch = waiting->launch;
    float *place = next_free_row(waiting);
    if (!launch->staged)
        return cmill_row_source_read(launch->job->vectors, launch->first + row, 1, place,
                                     waiting->batch.staging, waiting->lease->error);
    const float *elements = staged_floats(launch, row, 1, place);
    if (elements != place) memcpy(place, elements, launch->width * sizeof *place);
    return CMILL_OK;
}

/* Assigns the waiting rows on the CPU. A row that has no code yet takes the CPU's. A row that has
 * one is being checked, and the two must agree. */
static cmill_status assign_waiting_rows(waiting_rows *waiting) {
    const launch_results *launch = waiting->launch;
    if (waiting->count == 0) return CMILL_OK;
    TRY(cmill_batch_assign(launch->job, waiting->lease, &waiting->batch, waiting->count));
    for (size_t i = 0; i < waiting->count; i++) {
        int64_t *code = &launch->codes[waiting->batch.origins[i]];
        if (*code == NO_CODE) *code = waiting->batch.codes[i];
        if (*code != waiting->batch.codes[i]) return FAIL_GPU_ANSWER(waiting->lease->error, "code");
    }
    waiting->count = 0;
    return cmill_lease_poll(waiting->lease);
}

/* Adds a row to those that wait, and assigns them if that fills the batch. */
static cmill_status leave_to_cpu(waiting_rows *waiting, size_t row) {
    TRY(load_row(waiting, row));
    waiting->batch.origins[waiting->count++] = (uint32_t)row;
    return waiting->count == exact_batch_rows(waiting->launch->job) ? assign_waiting_rows(waiting)
                                                                    : CMILL_OK;
}

/* ---- Codes ---- */

/* Sets a row's code if its best four decide it. They do not if the row is outside the range of the
 * bound, which a radius of 0 shows, or if all four are candidates and there are further entries. */
static cmill_status pick_from_best_four(const waiting_rows *waiting, size_t row) {
    const launch_results *self = waiting->launch;
    const cmill_plaid_codebook *codebook = self->job->codebook;
    const struct best_four *four = &self->fours[row];
    if (self->radii[row] == 0) return CMILL_OK;
    const size_t candidates = cmill_count_candidates(codebook, four, self->radii[row]);
    if (candidates == 0) return FAIL_GPU_ANSWER(waiting->lease->error, "code");
    if (candidates == 1) {
        self->codes[row] = codebook->codes[four->entries[0]];
    } else if (candidates < 4 || codebook->entry_count == 4) {
        TRY(load_row(waiting, row));
        self->codes[row] = cmill_exact_winner(codebook, next_free_row(waiting), four, candidates);
    }
    return CMILL_OK;
}

/* Sets a row's code from the GPU's results. It sets NO_CODE if the GPU could not bound the row's
 * scores, or if an entry beyond the best four could win. */
static inline cmill_status find_code(const waiting_rows *waiting, size_t row) {
    const launch_results *self = waiting->launch;
    const cmill_plaid_codebook *codebook = self->job->codebook;
    self->codes[row] = NO_CODE;
    if (!self->winners) return pick_from_best_four(waiting, row);
    const struct row_winner *winner = &self->winners[row];
    if (winner->radius == 0 && !winner->is_exact) return CMILL_OK;
    if (winner->radius == 0 || winner->entry >= codebook->entry_count)
        return FAIL_GPU_ANSWER(waiting->lease->error, "code");
    if (winner->is_exact) self->codes[row] = codebook->codes[winner->entry];
    return CMILL_OK;
}

/* Computes and packs, on the CPU, the residual of a row that has its code. */
static cmill_status pack_row(const waiting_rows *waiting, size_t row, uint8_t *packed) {
    const assignment *job = waiting->launch->job;
    float *place = next_free_row(waiting);
    TRY(load_row(waiting, row));
    job->kernel->subtract_centroids(place, place, &waiting->launch->codes[row], 1, job->codebook);
    job->sink->packing->pack_row(job->sink->state, place, packed);
    return CMILL_OK;
}

/* Replaces the exact codes of up to batch_rows rows by pruned ones. No row may be waiting. */
static cmill_status prune_codes(const waiting_rows *waiting, size_t first, size_t count) {
    const launch_results *self = waiting->launch;
    const assignment *job = self->job;
    batch_buffers batch = waiting->batch;
    if (self->staged)
        batch.search.rows = staged_floats(self, first, count, batch.rows);
    else
        TRY(cmill_row_source_read(job->vectors, self->first + first, count, batch.rows,
                                  batch.staging, waiting->lease->error));
    memcpy(batch.codes, self->codes + first, count * sizeof *batch.codes);
    TRY(cmill_batch_prune(job, waiting->lease, &batch, count, true));
    for (size_t row = first; row < first + count; row++) {
        if (self->codes[row] == batch.codes[row - first]) continue;
        self->codes[row] = batch.codes[row - first];
        if (self->packed) TRY(pack_row(waiting, row, self->packed + row * packed_row_size(job)));
    }
    return cmill_lease_poll(waiting->lease);
}

/* ---- Checks ---- */

/* Returns the entry that the GPU put first for a row, with its ceiling and the row's radius. */
static struct row_winner reported_best(const launch_results *self, size_t row) {
    if (self->winners) return self->winners[row];
    return (struct row_winner){.entry = self->fours[row].entries[0],
                               .ceiling = self->fours[row].ceilings[0],
                               .radius = self->radii[row]};
}

/* Checks the radius and the best ceiling that the GPU reported for a row. Checking codes alone
 * would not expose a device that leaves every row to the CPU, or one whose arithmetic is less
 * precise than the bound assumes. */
static cmill_status check_bounds(const waiting_rows *waiting, size_t row) {
    const launch_results *self = waiting->launch;
    const cmill_plaid_codebook *codebook = self->job->codebook;
    const struct row_winner best = reported_best(self, row);
    TRY(load_row(waiting, row));
    const float *x = next_free_row(waiting);
    const double length = sqrt(self->job->kernel->dot(x, x, self->width)), radius = best.radius;
    const bool is_surely_bounded = plain_bound_holds(length / 2) && plain_bound_holds(length * 2);
    const bool radius_is_right =
        radius == 0 ? !is_surely_bounded
                    : plain_bound_holds(length) && radius >= length && radius <= 1.01 * length;
    if (!radius_is_right) return FAIL_GPU_ANSWER(waiting->lease->error, "length of a row");
    if (radius == 0) return CMILL_OK;

    const float *c = centroid_of(codebook, codebook->codes[best.entry]);
    double score = 0;
    for (size_t i = 0; i < self->width; i++)
        score += x[i] * ((double)codebook->scale * c[i] - codebook->centre[i]);
    const double bound = radius * codebook->plain_radii[best.entry];
    if (fabs(best.ceiling - bound - score) <= bound) return CMILL_OK;
    return FAIL_GPU_ANSWER(waiting->lease->error, "code");
}

/* Checks everything about a row except its code. find_code must have been called for the row. */
static cmill_status check_row(const waiting_rows *waiting, size_t row) {
    const launch_results *self = waiting->launch;
    TRY(check_bounds(waiting, row));
    if (!self->packed || !self->winners[row].is_exact) return CMILL_OK;
    const size_t size = packed_row_size(self->job);
    uint8_t expected[MAX_SCREENED_WIDTH];
    TRY(pack_row(waiting, row, expected));
    if (memcmp(expected, self->packed + row * size, size) == 0) return CMILL_OK;
    return FAIL_GPU_ANSWER(waiting->lease->error, "packed residual");
}

static bool is_time_to_assign_a_sample(const assignment *job, gpu_session *session) {
    const double now = monotonic_seconds();
    if (now < session->check_due) return false;
    const double products =
        (RANDOM_ROWS_CHECKED + 2) * (double)job->centroids * (double)job->codebook->width;
    session->check_due = now + products / PRODUCTS_PER_THREAD_SECOND / CHECKING_SHARE;
    return true;
}

/* Checks a sample of a launch. Its bounds are checked every time. Assigning it again takes a thread
 * about as long as a large card takes for the whole launch, so that is done for the first launch,
 * and after that only as often as CHECKING_SHARE allows. */
static cmill_status check_sample_of(const launch_results *launch, gpu_session *session,
                                    const work_lease *lease) {
    const bool assigns_again = is_time_to_assign_a_sample(launch->job, session);
    waiting_rows waiting = no_waiting_rows(launch, lease);
    check_sample sample = start_sample(session, lease->count, RANDOM_ROWS_CHECKED);
    for (uint64_t row = 0; row < lease->count; row = next_sampled(&sample, row)) {
        TRY(find_code(&waiting, row));
        TRY(check_row(&waiting, row));
        if (assigns_again) TRY(leave_to_cpu(&waiting, row));
    }
    return assign_waiting_rows(&waiting);
}

/* ---- Delivery ---- */

/* Gives the sink rows whose residuals the card has packed, after packing those that the card left
 * undecided. */
static cmill_status deliver_packed(const waiting_rows *waiting, size_t first, size_t count) {
    const launch_results *self = waiting->launch;
    const assignment *job = self->job;
    const size_t size = packed_row_size(job);
    for (size_t row = first; row < first + count; row++)
        if (!self->winners[row].is_exact) TRY(pack_row(waiting, row, self->packed + row * size));
    const cmill_matrix staged = {.struct_size = sizeof staged,
                                 .data = self->staged + first * staged_row_size(job),
                                 .rows = count,
                                 .columns = self->width,
                                 .type = uploads_halves(job) ? CMILL_F16 : CMILL_F32};
    row_source vectors;
    TRY(cmill_row_source_of_matrix(&vectors, &staged, job->vectors->name, waiting->lease->error));
    const packed_rows rows = {.first = self->first + first,
                              .count = count,
                              .codes = self->codes + first,
                              .packed = self->packed + first * size,
                              .vectors = &vectors,
                              .scratch_row = next_free_row(waiting)};
    return job->sink->packing->write(job->sink->state, &rows, waiting->lease->error);
}

static cmill_status deliver(const waiting_rows *waiting, size_t first, size_t count) {
    const launch_results *self = waiting->launch;
    const assignment *job = self->job;
    if (self->packed) return deliver_packed(waiting, first, count);
    const bool wants_residuals = job->sink->wants_residuals;
    const size_t step = wants_residuals ? job->batch_rows : count;
    for (size_t row = first; row < first + count; row += step) {
        const size_t taken = min_u64(step, first + count - row);
        const float *rows =
            wants_residuals ? staged_floats(self, row, taken, waiting->batch.rows) : NULL;
        TRY(cmill_batch_deliver(job, &waiting->batch, self->first + row, taken, rows,
                                self->codes + row, waiting->lease->error));
    }
    return CMILL_OK;
}

/* Does one thread's part of a launch: finds every code, checks the rows if all are to be checked,
 * and delivers them. */
static cmill_status finish_part(const void *state, const work_lease *part) {
    const launch_results *launch = state;
    const size_t first = part->first - launch->first;
    waiting_rows waiting = no_waiting_rows(launch, part);
    for (size_t row = first; row < first + part->count; row++) {
        TRY(find_code(&waiting, row));
        if (launch->checks_all) TRY(check_row(&waiting, row));
        if (launch->checks_all || launch->codes[row] == NO_CODE) TRY(leave_to_cpu(&waiting, row));
    }
    TRY(assign_waiting_rows(&waiting));
    const size_t batch_rows = launch->job->batch_rows;
    if (launch->job->cells)
        for (size_t done = 0; done < part->count; done += batch_rows)
            TRY(prune_codes(&waiting, first + done, min_u64(batch_rows, part->count - done)));
    return deliver(&waiting, first, part->count);
}

static launch_results results_in(const assignment *job, const gpu_session *session,
                                 const gpu_slot *slot, const work_lease *lease) {
    gpu_memory *const *buffers = slot->buffers;
    launch_results launch = {.job = job,
                             .first = lease->first,
                             .width = job->codebook->width,
                             .checks_all = session->context->check_all,
                             .staged = buffers[STAGED_ROWS]->host};
    if (uses_screen(session)) {
        struct row_winner *winners = buffers[WINNERS]->host;
        launch.winners = winners;
        launch.codes = (void *)(winners + lease->count);
        launch.packed = buffers[PACKED] ? buffers[PACKED]->host : NULL;
    } else {
        struct best_four *fours = buffers[BEST_FOURS]->host;
        launch.radii = buffers[RADII]->host;
        launch.fours = fours;
        launch.codes = (void *)(fours + lease->count);
    }
    return launch;
}

cmill_status cmill_take_results(const assignment *job, gpu_session *session, const gpu_slot *slot,
                                const work_lease *lease) {
    const launch_results launch = results_in(job, session, slot, lease);
    if (!launch.checks_all) TRY(check_sample_of(&launch, session, lease));
    const bool rows_are_costly =
        launch.checks_all || job->cells || (job->sink->wants_residuals && !launch.packed);
    const uint64_t part_rows =
        max_u64(divide_up(lease->count, 4 * ((uint64_t)session->helpers + 1)),
                rows_are_costly ? exact_batch_rows(job) : MIN_PART_ROWS);
    return cmill_session_share_out(session, lease, part_rows, finish_part, &launch);
}
