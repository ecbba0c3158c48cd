/* Feeds pieces to the method that the plan chose. For summing by blocks, it buffers each line's
 * samples until they fill a block. */
#include "integrate/line_set.h"

#include "base/element.h"

#include <string.h>

/* A block stays in the buffer until enough samples follow it to show that it holds none of the
 * line's tail. */
enum { WAITING_SAMPLES = BLOCK_SAMPLES + TAIL_SAMPLES };

struct block_line {
    weighted_sum total;
    size_t waiting_count;
    double waiting[WAITING_SAMPLES];
};

void cmill_line_set_carve(line_set *set, const integral_plan *plan, size_t capacity,
                          carver *memory) {
    *set = (line_set){.plan = plan, .found = cmill_findings_none()};
    if (plan->by_intervals) {
        set->interval_lines = carve(memory, capacity * sizeof *set->interval_lines);
        return;
    }
    if (plan->compares) set->comparisons = carve(memory, capacity * sizeof *set->comparisons);
    if (!plan->by_blocks) {
        cmill_sweep_carve(&set->sweep, plan, capacity, memory);
        return;
    }
    set->block_lines = carve(memory, capacity * sizeof *set->block_lines);
    set->staging = carve(memory, BLOCK_SAMPLES * sizeof *set->staging);
}

static sample_layout layout_of(const integral_plan *plan, uint64_t count) {
    return (sample_layout){.kernel = plan->kernel,
                           .rule = plan->rule,
                           .type = CMILL_F64,
                           .stride = sizeof(double),
                           .count = count};
}

static void note_nonfinite(line_set *set, const line_piece *piece, size_t line,
                           const weighted_sum *total) {
    if (total->first_nonfinite != NO_POSITION)
        note_finding(
            &set->found, NONFINITE_Y,
            position_in(piece, (int64_t)(total->first_nonfinite - piece->first_row), line));
}

static void feed_blocks(line_set *set, const line_piece *piece, size_t line) {
    const sample_layout layout = layout_of(set->plan, UNKNOWN_COUNT);
    block_line *own = &set->block_lines[piece->first_line + line];
    if (piece->first_row == 0) {
        cmill_weighted_sum_clear(&own->total);
        own->waiting_count = 0;
    }
    for (size_t row = 0; row < piece->rows;) {
        const size_t count = min_u64(piece->rows - row, WAITING_SAMPLES - own->waiting_count);
        cmill_elements_to_f64(own->waiting + own->waiting_count, sample_at(piece->y, row, line),
                              piece->y.type, piece->y.row_stride, count);
        row += count;
        own->waiting_count += count;
        if (own->waiting_count < WAITING_SAMPLES) break;
        cmill_weighted_sum_add(&own->total, &layout, own->waiting,
                               piece->first_row + row - WAITING_SAMPLES, BLOCK_SAMPLES,
                               set->staging);
        memcpy(own->waiting, own->waiting + BLOCK_SAMPLES, TAIL_SAMPLES * sizeof(double));
        own->waiting_count = TAIL_SAMPLES;
    }
    note_nonfinite(set, piece, line, &own->total);
}

void cmill_line_set_feed(line_set *set, const line_piece *piece) {
    const integral_plan *plan = set->plan;
    if (!plan->by_blocks && !plan->by_intervals) {
        cmill_sweep_feed(&set->sweep, piece, &set->found);
        if (!plan->compares) return;
    }
    for (size_t line = 0; line < piece->lines; line++) {
        if (plan->by_blocks) {
            feed_blocks(set, piece, line);
        } else if (plan->compares) {
            cmill_comparison_feed(&set->comparisons[piece->first_line + line], piece, line);
        } else {
            interval_line *own = &set->interval_lines[piece->first_line + line];
            if (piece->first_row == 0 && !set->repeats_lines) own->baseline = (straight_line){0};
            cmill_intervals_feed(own, plan, piece, line, set->sink, &set->found);
        }
    }
}

/* Finishes the lines one at a time, so that each value can be compared. */
static void finish_and_compare(line_set *set, const line_piece *end, line_results results) {
    for (size_t line = 0; line < end->lines; line++) {
        const line_piece one = part_of_piece(end, 0, 0, line, 1);
        const comparison_line *sums = &set->comparisons[one.first_line];
        cmill_sweep_finish(&set->sweep, &one, results_from(results, line * results.step),
                           &set->found);
        note_comparison(&set->found, set->found.last_value, sums->trapezoid, sums->magnitude);
    }
}

void cmill_line_set_finish(line_set *set, const line_piece *end, line_results results) {
    if (set->plan->by_intervals) {
        for (size_t line = 0; line < end->lines; line++)
            cmill_intervals_finish(&set->interval_lines[end->first_line + line], set->plan, end,
                                   line, set->sink, results, &set->found);
        return;
    }
    if (set->plan->compares) {
        finish_and_compare(set, end, results);
        return;
    }
    if (!set->plan->by_blocks) {
        cmill_sweep_finish(&set->sweep, end, results, &set->found);
        return;
    }
    const sample_layout layout = layout_of(set->plan, end->first_row);
    for (size_t line = 0; line < end->lines; line++) {
        const block_line *own = &set->block_lines[end->first_line + line];
        weighted_sum total = own->total;
        cmill_weighted_sum_add(&total, &layout, own->waiting, layout.count - own->waiting_count,
                               own->waiting_count, set->staging);
        note_nonfinite(set, end, line, &total);
        double estimate;
        const double value = cmill_weighted_sum_value(&total, &layout, set->plan->dx, &estimate);
        store_result(results, line, value, estimate, &set->found);
    }
}
