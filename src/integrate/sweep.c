/* Cuts pieces into tiles, converts each tile to float64, passes its panels to the CPU kernels, and
 * keeps each line's history from one tile to the next. */
#include "integrate/sweep.h"

#include "base/element.h"
#include "integrate/panels.h"
#include "integrate/spacing.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_HISTORY = 6, /* enough for a coarse panel of the 3/8 rule */
    TILE_LINES = 128,
    SINGLE_LINE_ROWS = 1024, /* keeps the tiles of a single line in the first-level cache */
    HEADROOM = MAX_HISTORY * TILE_LINES,
    SUM_PLANES = 3,
};

/* The buffers for one tile, stored row by row. The tile's first row is at HEADROOM, and its history
 * goes just before that. */
struct sweep_tile {
    double y[HEADROOM + TILE_SAMPLES], x[HEADROOM + TILE_SAMPLES], steps[HEADROOM + TILE_SAMPLES];
    double running[HEADROOM + TILE_SAMPLES];
    panel_terms terms;
};

void cmill_sweep_carve(panel_sweep *sweep, const integral_plan *plan, size_t capacity,
                       carver *memory) {
    const uint64_t plane = capacity * sizeof(double);
    const bool has_x = plan->dx == 0;
    *sweep = (panel_sweep){.plan = plan,
                           .capacity = capacity,
                           .history = has_x ? X_HISTORY : 2 * panel_intervals(plan->rule)};
    sweep->tile = carve(memory, sizeof *sweep->tile);
    sweep->y_planes = carve(memory, sweep->history * plane);
    sweep->x_planes = carve(memory, has_x ? X_HISTORY * plane : 0);
    sweep->sum_planes = carve(memory, (plan->needs_coarse ? 2 : 1) * plane * SUM_PLANES);
}

/* ---- Loading and storing tiles ---- */

/* A copy of constant size becomes one instruction, so a width of 1 is treated separately. */
static void copy_row(double *to, const double *from, size_t width) {
    if (width == 1)
        memcpy(to, from, sizeof *to);
    else
        memcpy(to, from, width * sizeof *to);
}

/* Returns where the history keeps row number `row` of the tile's lines. */
static double *plane_of(const panel_sweep *sweep, double *planes, const line_piece *tile,
                        uint64_t row) {
    return planes + row % sweep->history * sweep->capacity + tile->first_line;
}

/* Converts a tile's y or x to float64 in `buffer`, after its history, and returns a pointer to its
 * first row. A single line of adjacent doubles is used in place instead, if its history is in
 * memory just before it. */
static const double *load_tile(const panel_sweep *sweep, const line_piece *tile, sample_view view,
                               double *planes, double *buffer, bool history_is_adjacent) {
    const size_t width = tile->lines;
    const cmill_type type =
        planes == sweep->x_planes && is_wide_integer(view.type) ? CMILL_F64 : view.type;
    if (history_is_adjacent && view.data && type == CMILL_F64 && width == 1 &&
        view.row_stride == sizeof(double) && (uintptr_t)view.data % sizeof(double) == 0)
        return (const void *)view.data;
    double *first = buffer + HEADROOM;
    for (size_t back = 1; back <= sweep->history; back++)
        if (back > tile->first_row)
            memset(first - back * width, 0, width * sizeof *first);
        else
            copy_row(first - back * width, plane_of(sweep, planes, tile, tile->first_row - back),
                     width);
    if (width > 1) {
        for (size_t row = 0; row < tile->rows; row++)
            cmill_elements_to_f64(first + row * width, sample_at(view, row, 0), type,
                                  view.line_stride, width);
    } else if (tile->rows > 0) {
        cmill_elements_to_f64(first, view.data, type, view.row_stride, tile->rows);
    }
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

static void clear_sums(panel_sums sums, size_t lines) {
    for (size_t line = 0; line < lines; line++)
        sums.high[line] = sums.low[line] = sums.strip[line] = 0;
}

static double total_of(panel_sums sums, size_t line, double more) {
    return (sums.high[line] + sums.low[line]) + (sums.strip[line] + more);
}

/* Returns the run of panels that end within the tile. `y`, `x` and `running` point at the tile's
 * first row, but the first panel may start in its history. */
static panel_run panels_of(const panel_sweep *sweep, const line_piece *tile, const double *y,
                           const double *x, double *running, bool is_coarse) {
    const integral_plan *plan = sweep->plan;
    const size_t span = panel_intervals(plan->rule) << is_coarse, width = tile->lines;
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

/* Sums the panels of a run that come after its first `rows` rows, which sum_strips has already
 * done. */
static void add_rest(const panel_sweep *sweep, panel_run run, size_t rows, panel_sums sums) {
    const size_t panels = rows / (panel_intervals(run.rule) << run.is_coarse);
    if (panels == run.count) return;
    run.first += panels;
    run.count -= panels;
    run.y += rows;
    if (run.steps) run.steps += rows;
    if (run.running) run.running += rows;
    sweep->plan->kernel->sum_panels(&run, &sweep->tile->terms, sums);
}

/* Adds the panels that end in a tile to its lines' sums, and checks the steps of x. The fast kernel
 * takes what it can of a single line, and the general kernel does the rest. */
static void add_panels(const panel_sweep *sweep, const line_piece *tile, const double *y,
                       const double *x, double *running, findings *found) {
    const integral_plan *plan = sweep->plan;
    const panel_sums sums[2] = {sums_of(sweep, tile, false),
                                sums_of(sweep, tile, plan->needs_coarse)};
    if (tile->first_row == 0) {
        clear_sums(sums[0], tile->lines);
        if (plan->needs_coarse) clear_sums(sums[1], tile->lines);
    }
    panel_run run = panels_of(sweep, tile, y, x, running, false);
    strips_done done = {0};
    if (tile->lines == 1 && run.first % STRIP_PANELS == 0 && !is_wide_integer(tile->x.type) &&
        plan->rule != CMILL_RULE_SIMPSON38 && plan->rule != CMILL_RULE_ROMBERG) {
        double unwanted[SUM_PLANES] = {0};
        const panel_sums discarded = {unwanted, unwanted + 1, unwanted + 2};
        done = plan->kernel->sum_strips(
            &run, (panel_sums[]){sums[0], plan->needs_coarse ? sums[1] : discarded});
    }
    const size_t rows = done.panels * panel_intervals(plan->rule);
    /* The steps are needed if any panel is left, or if the fast kernel could not vouch for them. */
    if (x &&
        (run.y + rows + 1 < y + tile->rows || !cmill_spacing_is_clear(plan, tile, done, found)))
        run.is_within_twice =
            cmill_spacing_compute_steps(plan, tile, x, sweep->tile->steps + HEADROOM, found);
    add_rest(sweep, run, rows, sums[0]);
    if (plan->needs_coarse)
        add_rest(sweep, panels_of(sweep, tile, y, NULL, NULL, true), rows, sums[1]);
}

/* Notes the first NaN or infinity of one line, in the tile or its history. Such a sample makes the
 * line's sum non-finite within one panel, so the callers look for it only when that happens. */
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

/* Integrates one tile. `history_is_adjacent` says that the rows before the tile are in memory just
 * before it. */
static void integrate_tile(panel_sweep *sweep, const line_piece *tile, bool history_is_adjacent,
                           findings *found) {
    const integral_plan *plan = sweep->plan;
    sweep_tile *buffers = sweep->tile;
    const double *y =
        load_tile(sweep, tile, tile->y, sweep->y_planes, buffers->y, history_is_adjacent);
    const double *x = NULL;
    double *running = NULL;
    if (plan->dx == 0) {
        x = load_tile(sweep, tile, tile->x, sweep->x_planes, buffers->x, history_is_adjacent);
    }

    const bool runs_in_place = tile->running_row_step == (int64_t)tile->lines &&
                               (tile->lines == 1 || tile->line_step == 1);
    if (tile->running) running = runs_in_place ? tile->running : buffers->running + HEADROOM;
    if (running && tile->first_row == 0) memset(running, 0, tile->lines * sizeof *running);
    add_panels(sweep, tile, y, x, running, found);
    if (running && !runs_in_place)
        store_running(
            tile, running, (int64_t)(finished_rows(plan, tile->first_row) - tile->first_row),
            (int64_t)(finished_rows(plan, tile->first_row + tile->rows) - tile->first_row));

    save_history(sweep, tile, sweep->y_planes, y);
    if (x) save_history(sweep, tile, sweep->x_planes, x);
    const panel_sums sums = sums_of(sweep, tile, false);
    for (size_t line = 0; line < tile->lines; line++)
        if (UNLIKELY(!isfinite(sums.high[line] + sums.strip[line])))
            look_for_nonfinite(sweep, tile, y, x, line, found);
}

/* Integrates one line of a piece by itself. Each tile ends one row past a multiple of
 * SINGLE_LINE_ROWS, which is where a strip of panels ends. */
static void sweep_single_line(panel_sweep *sweep, const line_piece *piece, size_t line,
                              findings *found) {
    for (size_t row = 0, rows; row < piece->rows; row += rows) {
        rows =
            SINGLE_LINE_ROWS - (piece->first_row + row + SINGLE_LINE_ROWS - 1) % SINGLE_LINE_ROWS;
        if (piece->first_row + row == 0) rows += SINGLE_LINE_ROWS;
        const line_piece tile = part_of_piece(piece, row, rows, line, 1);
        integrate_tile(sweep, &tile, row >= MAX_HISTORY, found);
    }
}

/* Lines are taken one at a time if there are few of them, or if each is long and its samples are
 * closer together than the lines are. Otherwise they are taken side by side. */
void cmill_sweep_feed(panel_sweep *sweep, const line_piece *piece, findings *found) {
    sweep->x_type = piece->x.type;
    const bool stored_by_line = llabs(piece->y.row_stride) < llabs(piece->y.line_stride);
    if (piece->rows >= 64 && (piece->lines < 4 || (stored_by_line && piece->rows >= 128))) {
        for (size_t line = 0; line < piece->lines; line++)
            sweep_single_line(sweep, piece, line, found);
        return;
    }
    const size_t rows = TILE_SAMPLES / min_u64(piece->lines, TILE_LINES);
    for (size_t row = 0; row < piece->rows; row += rows)
        for (size_t line = 0; line < piece->lines; line += TILE_LINES) {
            const line_piece tile = part_of_piece(piece, row, rows, line, TILE_LINES);
            integrate_tile(sweep, &tile, false, found);
        }
}

/* ---- Finishing the lines ---- */

/* Returns the integral over the last interval, which Simpson's panels do not cover if the count is
 * even. `y` and `step` point at the line's last sample and last step. */
static double last_interval(const integral_plan *plan, uint64_t count, const double *y,
                            const double *step, size_t width) {
    const double last = *y, before = *(y - width), third = *(y - 2 * width);
    if (count == 2) return TRAPEZOID_PANEL(before, last, plan->dx == 0 ? *step : plan->dx);
    if (plan->dx == 0) return uneven_half(last, before, third, *step, *(step - width));
    /* The third sample from the end has a larger positive weight in its panel than its negative
     * weight here. If it is infinite, the total should be too, so it is left out rather than making
     * a NaN. */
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
        cmill_spacing_compute_steps(plan, end, x, steps, found);
        if (plan->rule != CMILL_RULE_TRAPEZOID) cmill_spacing_check_end(end, steps, found);
    }
    const bool has_tail = finished_rows(plan, count) < count;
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
        store_result(
            results, line, isnan(value) ? NAN : value,
            has_estimate ? cmill_rule_estimate(plan->rule, value, total_of(coarse, line, 0)) : NAN,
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
