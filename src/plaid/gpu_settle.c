/* The letters are those of plain_bound.h. */
#include "plaid/gpu_settle.h"

#include "plaid/plain_bound.h"
#include "plaid/reference.h"
#include "plaid/tensor/screen.h"
#include "search/host_threads.h"
#include "search/sample.h"

#include <string.h>

/* With the first and the last, about a tile of the CPU's screen. */
enum { RANDOM_ROWS_CHECKED = 29 };

/* Assigning a sample again may take about this share of the GPU's worker's time. With 16,384
 * centroids of width 128 that is a sample every 13 ms. */
#define CHECKING_SHARE 0.05

/* Settling this many rows takes about as long as waking a thread. */
enum { LEAST_PART_ROWS = 4096 };

#define NO_CODE (-1)

/* A launch that has come back. Rows are counted from its first. */
typedef struct {
    const assignment *job;
    uint64_t first;
    size_t width;
    size_t least_ranked; /* places of a row's best four that must be filled */
    bool checks_all;
    const uint8_t *staged;
    const float *radii;
    const struct best_four *fours;
    int64_t *codes;
} launch_results;

/* One thread's rows that wait for the CPU's own assignment, at the start of its batch. */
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

/* Gives rows as float32: where they are staged, or else widened into `spare`. */
static const float *rows_as_floats(const launch_results *self, size_t row, size_t count,
                                   float *spare) {
    const void *staged = self->staged + row * staged_row_size(self->job);
    if (!uploads_halves(self->job)) return staged;
    self->job->kernel->widen(spare, staged, count * self->width);
    return spare;
}

/* Copies a row into the batch's next free place, which there always is. */
static const float *load_row(waiting_rows *waiting, size_t row) {
    const size_t width = waiting->launch->width;
    float *place = waiting->batch.rows + waiting->count * width;
    const float *elements = rows_as_floats(waiting->launch, row, 1, place);
    if (elements != place) memcpy(place, elements, width * sizeof *place);
    return place;
}

/* Waiting rows with no code get the CPU's. The others are being checked, and must agree with it. */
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

static cmill_status leave_to_cpu(waiting_rows *waiting, size_t row) {
    load_row(waiting, row);
    waiting->batch.origins[waiting->count++] = (uint32_t)row;
    return waiting->count == waiting->launch->job->batch_rows ? assign_waiting_rows(waiting)
                                                              : CMILL_OK;
}

/* How many places of a best four hold a slot, or 0 if they are not a ranking. */
static size_t count_ranked(const launch_results *self, const struct best_four *four) {
    const size_t slot_count = self->job->codebook->slot_count;
    size_t i = 0;
    for (; i < 4 && four->slots[i] != NO_SLOT; i++)
        if (four->slots[i] >= slot_count || !isfinite(four->ceilings[i]) ||
            (i > 0 &&
             (four->ceilings[i] > four->ceilings[i - 1] || four->slots[i] == four->slots[i - 1])))
            return 0;
    return i >= self->least_ranked ? i : 0;
}

/* The rule's winner among the first `count` of a best four. */
static int64_t exact_winner(const cmill_plaid_codebook *codebook, const float *row,
                            const struct best_four *four, size_t count) {
    int64_t winner = NO_CODE;
    double best = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        const uint32_t code = codebook->codes[four->slots[i]];
        const double score = cmill_plaid_score(row, centroid_of(codebook, code), codebook->width);
        if (score > best || (score == best && code < winner)) {
            best = score;
            winner = code;
        }
    }
    return winner;
}

/* Sets a row's code, or NO_CODE if the GPU could not bound its scores or a fifth slot could win. */
static inline cmill_status settle_row(waiting_rows *waiting, size_t row) {
    const launch_results *self = waiting->launch;
    const cmill_plaid_codebook *codebook = self->job->codebook;
    const struct best_four *four = &self->fours[row];
    self->codes[row] = NO_CODE;
    if (self->radii[row] == 0) return CMILL_OK;
    const size_t ranked = count_ranked(self, four);
    if (ranked == 0) return FAIL_GPU_ANSWER(waiting->lease->error, "code");
    const double floor =
        four->ceilings[0] - 2.0 * self->radii[row] * codebook->plain_radii[four->slots[0]];
    size_t close = 1;
    while (close < ranked && four->ceilings[close] >= floor) close++;
    if (close == 1)
        self->codes[row] = codebook->codes[four->slots[0]];
    else if (close < 4 || codebook->slot_count == 4)
        self->codes[row] = exact_winner(codebook, load_row(waiting, row), four, close);
    return CMILL_OK;
}

/* Right codes alone would not show a device that always leaves the row to the CPU, or whose
 * arithmetic is coarser than the bound assumes. The row has been settled. */
static cmill_status check_bounds(waiting_rows *waiting, size_t row) {
    const launch_results *self = waiting->launch;
    const cmill_plaid_codebook *codebook = self->job->codebook;
    const float *x = load_row(waiting, row);
    const double length = sqrt(self->job->kernel->dot(x, x, self->width)),
                 radius = self->radii[row];
    const bool is_surely_bounded = plain_bound_holds(length / 2) && plain_bound_holds(length * 2);
    const bool radius_is_right =
        radius == 0 ? !is_surely_bounded
                    : plain_bound_holds(length) && radius >= length && radius <= 1.01 * length;
    if (!radius_is_right) return FAIL_GPU_ANSWER(waiting->lease->error, "length of a row");
    if (radius == 0) return CMILL_OK;

    const uint32_t slot = self->fours[row].slots[0];
    const float *c = centroid_of(codebook, codebook->codes[slot]);
    double score = 0;
    for (size_t i = 0; i < self->width; i++)
        score += x[i] * ((double)codebook->scale * c[i] - codebook->centre[i]);
    const double bound = radius * codebook->plain_radii[slot];
    if (fabs(self->fours[row].ceilings[0] - bound - score) <= bound) return CMILL_OK;
    return FAIL_GPU_ANSWER(waiting->lease->error, "code");
}

static bool is_time_to_assign_a_sample(const assignment *job, gpu_session *session) {
    const double now = monotonic_seconds();
    if (now < session->check_due) return false;
    const double products =
        (RANDOM_ROWS_CHECKED + 2) * (double)job->centroids * (double)job->codebook->width;
    session->check_due = now + products / PRODUCTS_PER_THREAD_SECOND / CHECKING_SHARE;
    return true;
}

/* Every launch's sample has its bounds checked. Assigning it again costs a thread about as long as
 * a large card takes for the whole launch, so that is done in the first launch and then by the
 * clock.
 */
static cmill_status check_sample_of(const launch_results *launch, gpu_session *session,
                                    const work_lease *lease) {
    const bool assigns_again = is_time_to_assign_a_sample(launch->job, session);
    waiting_rows waiting = no_waiting_rows(launch, lease);
    check_sample sample = start_sample(session, lease->count, RANDOM_ROWS_CHECKED);
    for (uint64_t row = 0; row < lease->count; row = next_sampled(&sample, row)) {
        TRY(settle_row(&waiting, row));
        TRY(check_bounds(&waiting, row));
        if (assigns_again) TRY(leave_to_cpu(&waiting, row));
    }
    return assign_waiting_rows(&waiting);
}

static cmill_status settle_part(const void *state, const work_lease *part) {
    const launch_results *launch = state;
    const assignment *job = launch->job;
    const size_t first = part->first - launch->first, end = first + part->count;
    waiting_rows waiting = no_waiting_rows(launch, part);
    for (size_t row = first; row < end; row++) {
        TRY(settle_row(&waiting, row));
        if (launch->checks_all) TRY(check_bounds(&waiting, row));
        if (launch->checks_all || launch->codes[row] == NO_CODE) TRY(leave_to_cpu(&waiting, row));
    }
    TRY(assign_waiting_rows(&waiting));

    const bool wants_residuals = job->sink->wants_residuals;
    const size_t step = wants_residuals ? job->batch_rows : part->count;
    for (size_t row = first; row < end; row += step) {
        const size_t count = min_u64(step, end - row);
        const float *rows =
            wants_residuals ? rows_as_floats(launch, row, count, waiting.batch.rows) : NULL;
        TRY(cmill_batch_deliver(job, &waiting.batch, launch->first + row, count, rows,
                                launch->codes + row, part->error));
    }
    return CMILL_OK;
}

cmill_status cmill_settle_launch(const assignment *job, gpu_session *session, const gpu_slot *slot,
                                 const work_lease *lease) {
    struct best_four *fours = slot->buffers[FOURS]->host;
    const launch_results launch = {
        .job = job,
        .first = lease->first,
        .width = job->codebook->width,
        .least_ranked = uses_screen(session) ? 1 : min_u64(4, job->codebook->slot_count),
        .checks_all = session->context->check_all,
        .staged = slot->buffers[STAGED_ROWS]->host,
        .radii = slot->buffers[RADII]->host,
        .fours = fours,
        .codes = (void *)(fours + lease->count)};
    if (!launch.checks_all) TRY(check_sample_of(&launch, session, lease));
    const bool rows_are_costly = launch.checks_all || job->sink->wants_residuals;
    const uint64_t part_rows =
        max_u64(divide_up(lease->count, 4 * ((uint64_t)session->helpers + 1)),
                rows_are_costly ? job->batch_rows : LEAST_PART_ROWS);
    return cmill_session_share_out(session, lease, part_rows, settle_part, &launch);
}
