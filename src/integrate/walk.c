/* Divides an array's lines into bands that suit its layout in memory, and feeds a band to a line
 * set piece by piece. */
#include "integrate/walk.h"

#include <stdlib.h>

enum {
    /* The size of a piece. It is small enough that, where lines share cache lines, all of them are
     * read while those are still cached. */
    PIECE_SAMPLES = 1 << 16,
    WIDE_ENOUGH = 16, /* enough lines side by side to fill vectors */
};

/* Returns whether `outer` carries on where `inner` ends, so that the two can be merged. */
static bool continues(const walk_dimension *outer, const walk_dimension *inner) {
    const int64_t extent = (int64_t)inner->extent;
    return outer->y_stride == inner->y_stride * extent &&
           outer->x_stride == inner->x_stride * extent &&
           outer->step == inner->step * inner->extent;
}

/* Returns whether bands should run along `a` rather than `b`. If both are wide enough, the smaller
 * stride wins. Otherwise the wider one does. */
static bool is_better_across(const walk_dimension *a, const walk_dimension *b) {
    if (a->extent < WIDE_ENOUGH || b->extent < WIDE_ENOUGH) return a->extent > b->extent;
    return llabs(a->y_stride) <= llabs(b->y_stride);
}

void cmill_walk_arrange(array_walk *walk) {
    size_t kept = 0, best = 0;
    for (size_t i = 0; i < walk->other_count; i++) {
        walk_dimension next = walk->others[i];
        if (next.extent == 1) continue;
        if (kept > 0 && continues(&walk->others[kept - 1], &next)) {
            kept--;
            next.extent *= walk->others[kept].extent;
        }
        walk->others[kept++] = next;
    }
    if (kept == 0) walk->others[kept++] = (walk_dimension){.extent = 1};
    for (size_t i = 1; i < kept; i++)
        if (is_better_across(&walk->others[i], &walk->others[best])) best = i;
    walk->across = walk->others[best];
    walk->other_count = kept - 1;
    for (size_t i = best; i < walk->other_count; i++) walk->others[i] = walk->others[i + 1];

    const bool stored_by_line = llabs(walk->axis.y_stride) < llabs(walk->across.y_stride);
    const uint64_t wanted = stored_by_line ? PIECE_SAMPLES / walk->axis.extent : UINT64_MAX;
    walk->band_lines = max_u64(min_u64(min_u64(wanted, MAX_BAND_LINES), walk->across.extent), 1);
    walk->band_count = divide_up(walk->across.extent, walk->band_lines);
    for (size_t i = 0; i < walk->other_count; i++) walk->band_count *= walk->others[i].extent;
}

static void move_along(line_piece *piece, uint64_t *result, const walk_dimension *dimension,
                       uint64_t index) {
    piece->y.data += (int64_t)index * dimension->y_stride;
    if (piece->x.data) piece->x.data += (int64_t)index * dimension->x_stride;
    if (piece->running) piece->running += index * dimension->step;
    piece->position += index * dimension->step;
    *result += index * dimension->result_step;
}

static cmill_status sum_band(line_set *set, line_piece whole, line_results results,
                             const walk_reporter *reporter) {
    const size_t rows = PIECE_SAMPLES / whole.lines;
    for (size_t row = 0; row < whole.rows; row += rows) {
        const line_piece piece = part_of_piece(&whole, row, rows, 0, whole.lines);
        cmill_line_set_feed(set, &piece);
        if (reporter)
            TRY(reporter->advance(reporter->state,
                                  set->repeats_lines ? 0 : piece.rows * piece.lines));
    }
    whole.y.data = whole.x.data = NULL;
    const line_piece end = part_of_piece(&whole, whole.rows, 0, 0, whole.lines);
    cmill_line_set_finish(set, &end, results);
    return CMILL_OK;
}

cmill_status cmill_walk_band(const array_walk *walk, line_set *set, uint64_t band,
                             const walk_reporter *reporter) {
    const walk_dimension *axis = &walk->axis, *across = &walk->across;
    const uint64_t bands_across = divide_up(across->extent, walk->band_lines);
    const uint64_t first_line = band % bands_across * walk->band_lines;
    line_piece whole = {.lines = min_u64(walk->band_lines, across->extent - first_line),
                        .rows = axis->extent,
                        .y = {.data = walk->y,
                              .type = walk->y_type,
                              .row_stride = axis->y_stride,
                              .line_stride = across->y_stride},
                        .x = {.data = walk->x,
                              .type = walk->x_type,
                              .row_stride = axis->x_stride,
                              .line_stride = across->x_stride},
                        .position = walk->first_position,
                        .row_step = axis->step,
                        .line_step = across->step,
                        .running = walk->running,
                        .running_row_step = (int64_t)axis->step};
    uint64_t result = 0, rest = band / bands_across;
    move_along(&whole, &result, across, first_line);
    for (size_t i = walk->other_count; i-- > 0;) {
        move_along(&whole, &result, &walk->others[i], rest % walk->others[i].extent);
        rest /= walk->others[i].extent;
    }

    line_results results = results_from(walk->results, result);
    results.step = across->result_step;
    TRY(sum_band(set, whole, results, reporter));
    if (!set->plan->has_baseline || !whole.running) return CMILL_OK;

    /* Running integrals need the baseline, which is known only now. */
    set->repeats_lines = true;
    const cmill_status status = sum_band(set, whole, results, reporter);
    set->repeats_lines = false;
    return status;
}
