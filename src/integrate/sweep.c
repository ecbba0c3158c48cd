#include "integrate/sweep.h"

#include "base/element.h"
#include "integrate/panels.h"
#include "integrate/spacing.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_HISTORY = 6, /* a panel of the 3/8 rule at twice the step */
    TILE_LINES = 128,
    LONE_LINE_ROWS = 1024, /* its tiles then stay in the first-level cache */
    HEADROOM = MAX_HISTORY * TILE_LINES,
    SUM_PLANES = 3,
};

/* Rows of adjacent lines, below their history. */
struct sweep_tile {
    double y[HEADROOM + TILE_SAMPLES], x[HEADROOM + TILE_SAMPLES], steps[HEADROOM + TILE_SAMPLES];
    double running[HEADROOM + TILE_SAMPLES];
    panel_terms terms;
};

static size_t intervals_of(cmill_rule rule) {
    return rule == CMILL_RULE_SIMPSON38 ? 3 : rule <= CMILL_RULE_SIMPSON13 ? 2 : 1;
}

void cmill_sweep_carve(panel_sweep *sweep, const integral_plan *plan, size_t capacity,
                       carver *memory) {
    const uint64_t plane = capacity * sizeof(double);
    const bool has_x = plan->dx == 0;
    *sweep = (panel_sweep){.plan = plan,
                           .capacity = capacity,
                           .history = has_x ? X_HISTORY : 2 * intervals_of(plan->rule)};
    sweep->tile = carve(memory, sizeof *sweep->tile);
    sweep->y_planes = carve(memory, sweep->history * plane);
    sweep->x_planes = carve(memory, has_x ? X_HISTORY * plane : 0);
    sweep->sum_planes = carve(memory, (plan->needs_coarse ? 2 : 1) * plane * SUM_PLANES);
}

/* ---- Into tiles and out of them ---- */

static void copy_row(double *to, const double *from, size_t width) {
    if (width == 1)
        memcpy(to, from, sizeof *to);
    else
        memcpy(to, from, width * sizeof *to);
}

static double *plane_of(const panel_sweep *sweep, double *planes, const line_piece *tile,
                        uint64_t row) {
    return planes + row % sweep->history * sweep->capacity + tile->first_line;
}

/* Gives the tile's first row. It may lie in place, if its history does. */
static const double *load_tile(const panel_sweep *sweep, const line_piece *tile, sample_view view,
                               double *planes, double *buffer, bool follows) {
    const size_t width = tile->lines;
    const cmill_type type =
        planes == sweep->x_planes && is_wide_integer(view.type) ? CMILL_F64 : view.type;
    if (follows && view.data && type == CMILL_F64 && width == 1 &&
        view.row_stride == sizeof(double) && (uintptr_t)view.data % sizeof(double) == 0)
        return (const void *)view.data;
    double *first = buffer + HEADROOM;
    for (size_t back = 1; back <= sweep->history; back++)
        if (back > tile->first_row)
            memset(first - back * width, 0, width * sizeof *first);
        else
            copy_row(first - back * width, plane_of(sweep, planes, tile, tile->first_row - back),
                     width);
    if (width == 1 && tile->rows > 0)
        cmill_elements_to_f64(first, view.data, type, view.row_stride, tile->rows);
    for (size_t row = 0; width > 1 && row < tile->rows; row++)
        cmill_elements_to_f64(first + row * width, sample_at(view, row, 0), type, view.line_stride,
                              width);
    return first;
}

static void save_history(const panel_sweep *sweep, const line_piece *tile, double *planes,
                         const double *first) {
    for (size_t row = tile->rows - min_u64(tile->rows, sweep->history); row < tile->rows; row++)
        copy_row(plane_of(sweep, planes, tile, tile->first_row + row), first + row * tile->lines,
                 tile->lines);
}

static void store_running(const line_piece *tile, const double *first, int64_t from, int64_t to) {
    const int64_t width = (int64_t)tile->lines, line_step = (int64_t)tile->line_step;
    for (int64_t row = from; row < to; row++)
        for (int64_t line = 0; line < width; line++)
            tile->running[row * tile->running_row_step + line * line_step] =
                first[row * width + line];
}

/* ---- Sums ---- */

static panel_sums sums_of(const panel_sweep *sweep, const line_piece *tile, bool is_coarse) {
    double *high =
        sweep->sum_planes + (is_coarse ? SUM_PLANES : 0) * sweep->capacity + tile->first_line;
    return (panel_sums){high, high + sweep->capacity, high + 2 * sweep->capacity};
}

static double total_of(panel_sums sums, size_t line, double more) {
    return (sums.high[line] + sums.low[line]) + (sums.strip[line] + more);
}

/* The panels that end in the tile, whose first row is at `y`. */
static panel_run panels_of(const panel_sweep *sweep, const line_piece *tile, const double *y,
                           const double *x, double *running, bool is_coarse) {
    const integral_plan *plan = sweep->plan;
    const size_t span = intervals_of(plan->rule) << is_coarse, width = tile->lines;
    const uint64_t first = tile->first_row ? (tile->first_row - 1) / span : 0;
    const int64_t start = (int64_t)(first * span - tile->first_row) * (int64_t)width;
    return (panel_run){.rule = plan->rule,
                       .is_coarse = is_coarse,
                       .first = first,
                       .count = (tile->first_row + tile->rows - 1) / span - first,
                       .width = width,
                       .y = y + start,
                       .x = x ? x + start : NULL,
                       .steps = x ? sweep->tile->steps + HEADROOM + start : NULL,
                       .dx = is_coarse ? 2 * plan->dx : plan->dx,
                       .level_weights = plan->level_weights[is_coarse],
                       .running = running ? running + (start + (int64_t)width) : NULL};
}

/* Sums the run but for the first rows, which the strips of a lone line have taken. */
static void add_rest(const panel_sweep *sweep, panel_run run, size_t rows, panel_sums sums) {
    const size_t panels = rows / (intervals_of(run.rule) << run.is_coarse);
    if (panels == run.count) return;
    run.first += panels, run.count -= panels, run.y += rows;
    if (run.steps) run.steps += rows;
    if (run.running) run.running += rows;
    sweep->plan->kernel->sum_panels(&run, &sweep->tile->terms, sums);
}

static void add_panels(const panel_sweep *sweep, const line_piece *tile, const double *y,
                       const double *x, double *running, findings *found) {
    const integral_plan *plan = sweep->plan;
    const panel_sums sums[2] = {sums_of(sweep, tile, false),
                                sums_of(sweep, tile, plan->needs_coarse)};
    for (size_t i = 0; tile->first_row == 0 && i < 1U + plan->needs_coarse; i++)
        for (size_t line = 0; line < tile->lines; line++)
            sums[i].high[line] = sums[i].low[line] = sums[i].strip[line] = 0;
    panel_run run = panels_of(sweep, tile, y, x, running, false);
    strips_done done = {0};
    if (tile->lines == 1 && run.first % STRIP_PANELS == 0 && !is_wide_integer(tile->x.type) &&
        plan->rule != CMILL_RULE_SIMPSON38 && plan->rule != CMILL_RULE_ROMBERG) {
        double unwanted[SUM_PLANES] = {0};
        const panel_sums spare = {unwanted, unwanted + 1, unwanted + 2};
        done = plan->kernel->sum_strips(
            &run, (panel_sums[]){sums[0], plan->needs_coarse ? sums[1] : spare});
    }
    const size_t rows = done.panels * intervals_of(plan->rule);
    if (x &&
        (run.y + rows + 1 < y + tile->rows || !cmill_spacing_is_clear(plan, tile, done, found)))
        run.is_within_twice =
            cmill_spacing_take(plan, tile, x, sweep->tile->steps + HEADROOM, found);
    add_rest(sweep, run, rows, sums[0]);
    if (plan->needs_coarse)
        add_rest(sweep, panels_of(sweep, tile, y, NULL, NULL, true), rows, sums[1]);
}

/* Such a sample spoils its line's sum within a panel, so it is looked for only then. */
static void find_nonfinite(const panel_sweep *sweep, const line_piece *tile, const double *first,
                           size_t line, finding_kind kind, findings *found) {
    for (int64_t row = -(int64_t)min_u64(sweep->history, tile->first_row);
         row < (int64_t)tile->rows && position_in(tile, row, line) < found->first[kind]; row++)
        if (!isfinite(first[row * (int64_t)tile->lines + (int64_t)line]))
            found->first[kind] = position_in(tile, row, line);
}

static void look_for_nonfinite(const panel_sweep *sweep, const line_piece *tile, const double *y,
                               const double *x, size_t line, findings *found) {
    find_nonfinite(sweep, tile, y, line, NONFINITE_Y, found);
    if (x && !is_wide_integer(sweep->x_type))
        find_nonfinite(sweep, tile, x, line, NONFINITE_X, found);
}

/* `follows` says that the rows above the tile lie just before it. */
static void sweep_tile_of(panel_sweep *sweep, const line_piece *tile, bool follows,
                          findings *found) {
    const integral_plan *plan = sweep->plan;
    sweep_tile *buffers = sweep->tile;
    const double *y = load_tile(sweep, tile, tile->y, sweep->y_planes, buffers->y, follows);
    const double *x = NULL;
    double *running = NULL;
    if (plan->dx == 0) {
        x = load_tile(sweep, tile, tile->x, sweep->x_planes, buffers->x, follows);
    }

    const bool runs_in_place = tile->running_row_step == (int64_t)tile->lines &&
                               (tile->lines == 1 || tile->line_step == 1);
    if (tile->running) running = runs_in_place ? tile->running : buffers->running + HEADROOM;
    if (running && tile->first_row == 0) memset(running, 0, tile->lines * sizeof *running);
    add_panels(sweep, tile, y, x, running, found);
    if (running && !runs_in_place)
        store_running(
            tile, running, (int64_t)(settled_rows(plan, tile->first_row) - tile->first_row),
            (int64_t)(settled_rows(plan, tile->first_row + tile->rows) - tile->first_row));

    save_history(sweep, tile, sweep->y_planes, y);
    if (x) save_history(sweep, tile, sweep->x_planes, x);
    const panel_sums sums = sums_of(sweep, tile, false);
    for (size_t line = 0; line < tile->lines; line++)
        if (UNLIKELY(!isfinite(sums.high[line] + sums.strip[line])))
            look_for_nonfinite(sweep, tile, y, x, line, found);
}

/* Tiles end where strips of panels do, one row past a round number. */
static void sweep_lone_line(panel_sweep *sweep, const line_piece *piece, size_t line,
                            findings *found) {
    for (size_t row = 0, rows; row < piece->rows; row += rows) {
        rows = LONE_LINE_ROWS - (piece->first_row + row + LONE_LINE_ROWS - 1) % LONE_LINE_ROWS;
        if (piece->first_row + row == 0) rows += LONE_LINE_ROWS;
        const line_piece tile = part_of_piece(piece, row, rows, line, 1);
        sweep_tile_of(sweep, &tile, row >= MAX_HISTORY, found);
    }
}

/* Lines go through one at a time if they are few, or if each is long and lies apart from the next.
 */
void cmill_sweep_feed(panel_sweep *sweep, const line_piece *piece, findings *found) {
    sweep->x_type = piece->x.type;
    const bool lie_apart = llabs(piece->y.row_stride) < llabs(piece->y.line_stride);
    if (piece->rows >= 64 && (piece->lines < 4 || (lie_apart && piece->rows >= 128))) {
        for (size_t line = 0; line < piece->lines; line++)
            sweep_lone_line(sweep, piece, line, found);
        return;
    }
    const size_t rows = TILE_SAMPLES / min_u64(piece->lines, TILE_LINES);
    for (size_t row = 0; row < piece->rows; row += rows)
        for (size_t line = 0; line < piece->lines; line += TILE_LINES) {
            const line_piece tile = part_of_piece(piece, row, rows, line, TILE_LINES);
            sweep_tile_of(sweep, &tile, false, found);
        }
}

/* ---- The end ---- */

/* What an even count adds to Simpson's panels. `y` and `step` point at the line's last. */
static double last_interval(const integral_plan *plan, uint64_t count, const double *y,
                            const double *step, size_t width) {
    const double last = *y, before = *(y - width), third = *(y - 2 * width);
    if (count == 2) return TRAPEZOID_PANEL(before, last, plan->dx == 0 ? *step : plan->dx);
    if (plan->dx == 0) return uneven_half(last, before, third, *step, *(step - width));
    /* The third weighs more in its panel than is taken back here, so an infinity stands. */
    return SIMPSON_HALF(last, before, isinf(third) ? 0 : third, plan->dx);
}

static void finish_tile(panel_sweep *sweep, line_piece *end, line_results results,
                        findings *found) {
    const integral_plan *plan = sweep->plan;
    const uint64_t count = end->first_row;
    const size_t width = end->lines;
    const double *y = load_tile(sweep, end, end->y, sweep->y_planes, sweep->tile->y, false);
    const double *x = NULL;
    double *steps = sweep->tile->steps + HEADROOM;
    if (plan->dx == 0) {
        end->x.type = sweep->x_type;
        x = load_tile(sweep, end, end->x, sweep->x_planes, sweep->tile->x, false);
        cmill_spacing_take(plan, end, x, steps, found);
        if (plan->rule != CMILL_RULE_TRAPEZOID) cmill_spacing_check_end(end, steps, found);
    }
    const bool has_tail = settled_rows(plan, count) < count;
    const bool has_estimate = plan->needs_coarse && cmill_rule_has_estimate(plan->rule, count);
    const panel_sums fine = sums_of(sweep, end, false), coarse = sums_of(sweep, end, has_estimate);
    for (size_t line = 0; line < width; line++) {
        const double tail =
            has_tail ? last_interval(plan, count, y - width + line, steps - width + line, width)
                     : 0;
        const double value = total_of(fine, line, tail);
        if (UNLIKELY(!isfinite(value) || count == 1))
            look_for_nonfinite(sweep, end, y, x, line, found);
        if (has_tail && end->running)
            end->running[(int64_t)(line * end->line_step) - end->running_row_step] = value;
        give_result(results, line, isnan(value) ? NAN : value,
                    has_estimate ? cmill_rule_estimate(plan->rule, value, total_of(coarse, line, 0))
                                 : NAN,
                    found);
    }
}

void cmill_sweep_finish(panel_sweep *sweep, const line_piece *end, line_results results,
                        findings *found) {
    for (size_t line = 0; line < end->lines; line += TILE_LINES) {
        line_piece tile = part_of_piece(end, 0, 0, line, TILE_LINES);
        finish_tile(sweep, &tile, results_from(results, line * results.step), found);
    }
}
