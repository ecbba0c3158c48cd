/* Follows a line's samples through stretches and gaps, and adds up the area of each interval. */
#include "integrate/intervals.h"

#include "integrate/coordinates.h"
#include "integrate/panels.h"

/* What the steps of one call are given. */
typedef struct {
    interval_line *own;
    const integral_plan *plan;
    const line_piece *piece;
    size_t line;
    const running_sink *sink;
    findings *found;
} line_work;

static void add_to(compensated_sum *total, double term) {
    const double sum = total->sum + term, part = sum - total->sum;
    if (isfinite(sum)) total->error += (total->sum - (sum - part)) + (term - part);
    total->sum = sum;
}

static double sum_of(compensated_sum total) {
    return total.sum + total.error;
}

static interval_totals totals_of(const interval_line *own) {
    return (interval_totals){sum_of(own->area), sum_of(own->length), sum_of(own->moment)};
}

static void note(const line_work *work, finding_kind kind, uint64_t row) {
    note_finding(work->found, kind,
                 position_in(work->piece, (int64_t)(row - work->piece->first_row), work->line));
}

/* Gives the present totals as the running integrals of the rows from `first` up to `end`. */
static void put_running(const line_work *work, uint64_t first, uint64_t end) {
    const line_piece *piece = work->piece;
    if (work->sink) {
        work->sink->put(work->sink->state, piece->first_line + work->line, first, end - first,
                        totals_of(work->own));
    } else if (piece->running) {
        const double value = integral_of(work->plan, totals_of(work->own), work->own->baseline);
        for (uint64_t row = first; row < end; row++)
            piece->running[(int64_t)(row - piece->first_row) * piece->running_row_step +
                           (int64_t)(work->line * piece->line_step)] = value;
    }
}

/* ---- One interval ---- */

/* Cuts the range from *a to *b down to the limits. Returns false if nothing is left. */
static bool clip(const interval_line *own, double *a, double *b) {
    if (*a == *b) return false;
    const double direction = *b > *a ? 1 : -1;
    if ((!isnan(own->from) && !is_after(*b, own->from, direction)) ||
        (!isnan(own->to) && !is_after(own->to, *a, direction)))
        return false;
    if (is_after(own->from, *a, direction)) *a = own->from;
    if (is_after(*b, own->to, direction)) *b = own->to;
    return true;
}

static void omit(interval_line *own, double a, double b) {
    if (clip(own, &a, &b)) add_to(&own->omitted, fabs(b - a));
}

/* Returns the coefficient of x^2 in the parabola through three points, or 0 if `c` is NULL. */
static double bend_of(const curve_point *a, const curve_point *b, const curve_point *c) {
    if (!c) return 0;
    return ((c->y - b->y) / (c->x - b->x) - (b->y - a->y) / (b->x - a->x)) / (c->x - a->x);
}

/* Returns the height of the rule's curve at an x in the interval from `a` to `b`. */
static double curve_at(cmill_rule rule, const curve_point *a, const curve_point *b, double bend,
                       double x) {
    if (x == a->x || (rule == CMILL_RULE_LEFT && x != b->x)) return a->y;
    if (x == b->x || rule == CMILL_RULE_RIGHT) return b->y;
    return a->y + (x - a->x) * ((b->y - a->y) / (b->x - a->x) + (x - b->x) * bend);
}

/* Adds to the weights that three points have in the area of an interval under their parabola. */
static void add_weights(curve_point *a, curve_point *b, curve_point *c) {
    const bool c_follows = c->row > b->row;
    const double step = b->x - a->x, other = c_follows ? c->x - b->x : a->x - c->x;
    const double share = step / (step + other), size = fabs(step);
    const double near_weight = size * (3 - share) / 6;
    const double far_weight = -size * share * (step / other) / 6;
    (c_follows ? a : b)->weight += near_weight;
    (c_follows ? b : a)->weight += size - near_weight - far_weight;
    c->weight += far_weight;
}

/* Adds the interval from `a` to `b`. `c` is the third point of a parabola, or NULL. */
static void add_interval(const line_work *work, curve_point *a, curve_point *b, curve_point *c) {
    interval_line *own = work->own;
    const cmill_rule rule = work->plan->rule;
    put_running(work, a->row, b->row);
    if (c) add_weights(a, b, c);
    double x0 = a->x, x1 = b->x;
    if (!clip(own, &x0, &x1)) return;
    a->is_used = b->is_used = true;
    if (c) c->is_used = true;
    const double bend = bend_of(a, b, c), step = x1 - x0;
    const double y0 = curve_at(rule, a, b, bend, x0), y1 = curve_at(rule, a, b, bend, x1);
    double area = TRAPEZOID_PANEL(y0, y1, step);
    if (c) area -= bend * step * step * step / 6;
    if (rule == CMILL_RULE_LEFT || rule == CMILL_RULE_RIGHT)
        area = step * (rule == CMILL_RULE_LEFT ? a->y : b->y);

    if (!own->has_start) own->start = (curve_point){.x = x0, .y = y0};
    own->has_start = true;
    own->end = (curve_point){.x = x1, .y = y1};
    add_to(&own->area, area);
    if (work->plan->has_baseline) {
        add_to(&own->length, step);
        add_to(&own->moment, step * ((x0 - own->start.x) + step / 2));
    }
    if (rule != CMILL_RULE_SIMPSON) return;
    const double straight0 = curve_at(CMILL_RULE_TRAPEZOID, a, b, 0, x0);
    const double straight1 = curve_at(CMILL_RULE_TRAPEZOID, a, b, 0, x1);
    own->trapezoid += TRAPEZOID_PANEL(straight0, straight1, step);
    /* The baseline is not known yet, but it begins at this level. */
    const double level = work->plan->has_baseline ? own->start.y : 0;
    own->magnitude += TRAPEZOID_PANEL(fabs(straight0 - level), fabs(straight1 - level), fabs(step));
}

/* ---- Stretches ---- */

/* Checks a point that no further interval will use. A weight that should be zero may round to
 * slightly less, and the threshold ignores that. */
static void check_point(const line_work *work, const curve_point *point) {
    if (!point->is_used) return;
    if (!isfinite(point->y)) note(work, NONFINITE_Y, point->row);
    if (point->weight < -1e-9 * fabs(work->own->points[1].x - work->own->points[0].x))
        note(work, NEGATIVE_WEIGHT, point->row);
}

/* Integrates the interval that Simpson's rule may have left over, and returns the last point. */
static curve_point end_stretch(const line_work *work) {
    interval_line *own = work->own;
    if (own->held == 2)
        add_interval(work, &own->points[0], &own->points[1], own->has_before ? &own->before : NULL);
    if (own->has_before) check_point(work, &own->before);
    for (size_t i = 0; i < own->held; i++) check_point(work, &own->points[i]);
    own->has_before = false;
    return own->points[own->held - 1];
}

/* Takes a sample that is not missing. */
static void add_point(const line_work *work, curve_point point) {
    interval_line *own = work->own;
    curve_point *points = own->points;
    if (own->held == 0) {
        omit(own, own->first_x, point.x);
        put_running(work, 0, point.row);
    } else if (is_left_out(work->plan, points[own->held - 1].x, point.x, own->x_rounding,
                           point.row > points[own->held - 1].row + 1)) {
        const curve_point last = end_stretch(work);
        omit(own, last.x, point.x);
        put_running(work, last.row, point.row);
    } else if (work->plan->rule != CMILL_RULE_SIMPSON) {
        add_interval(work, &points[0], &point, NULL);
        check_point(work, &points[0]);
    } else if (own->held == 1) {
        points[own->held++] = point;
        return;
    } else {
        add_interval(work, &points[0], &points[1], &point);
        add_interval(work, &points[1], &point, &points[0]);
        if (own->has_before) check_point(work, &own->before);
        check_point(work, &points[0]);
        own->before = points[1];
        own->has_before = true;
    }
    points[0] = point;
    own->held = 1;
}

/* Checks the x of any row but the first, whether or not its sample is missing. */
static void check_order(const line_work *work, double x, uint64_t row) {
    interval_line *own = work->own;
    const double step = x - own->last_x;
    if (own->direction == 0 && step != 0) own->direction = step > 0 ? 1 : -1;
    if (step * own->direction <= 0) note(work, UNORDERED_X, row);
    if (step * own->direction < 0) note(work, TURNING_X, row);
}

static void start_line(const line_work *work, double x) {
    interval_line *own = work->own;
    const integral_plan *plan = work->plan;
    own->offset = origin_of(work->piece->x.type, own->origin) + plan->x_origin;
    const double offset = own->offset - plan->x_origin;
    own->from = (plan->from - offset) / x_scale(plan);
    own->to = (plan->to - offset) / x_scale(plan);
    const cmill_type type = work->piece->x.type;
    if (work->piece->x.data &&
        (type == CMILL_I64 || (type == CMILL_U64 && own->origin <= INT64_MAX))) {
        const double rest = rounding_loss((int64_t)own->origin);
        if (!isnan(plan->from_rest)) own->from += plan->from_rest - rest;
        if (!isnan(plan->to_rest)) own->to += plan->to_rest - rest;
    }
    own->first_x = x;
}

void cmill_intervals_feed(interval_line *own, const integral_plan *plan, const line_piece *piece,
                          size_t line, const running_sink *sink, findings *found) {
    const line_work work = {own, plan, piece, line, sink, found};
    if (piece->first_row == 0) *own = (interval_line){.baseline = own->baseline};
    sample_chunk chunk;
    for (size_t done = 0; done < piece->rows; done += chunk.count) {
        read_chunk(piece, line, done, &own->origin, &chunk);
        own->x_rounding = chunk.x_rounding;
        for (size_t i = 0; i < chunk.count; i++) {
            const curve_point point = {
                .x = chunk.x[i], .y = chunk.y[i], .row = piece->first_row + done + i};
            if (!isfinite(point.x)) note(&work, NONFINITE_X, point.row);
            if (point.row == 0)
                start_line(&work, point.x);
            else
                check_order(&work, point.x, point.row);
            own->last_x = point.x;
            if (!plan->missing || !isnan(point.y)) add_point(&work, point);
        }
    }
}

/* ---- The end of a line ---- */

static void check_limits(const line_work *work, uint64_t last_row) {
    const interval_line *own = work->own;
    findings *found = work->found;
    const double direction = own->direction < 0 ? -1 : 1, limits[] = {own->from, own->to};
    const double scale = x_scale(work->plan);
    for (size_t i = 0; i < 2 && found->first[BAD_LIMIT] == NO_POSITION; i++) {
        const double slack = direction * own->x_rounding * fabs(limits[i]);
        const bool is_outside = is_after(own->first_x, limits[i] + slack, direction) ||
                                is_after(limits[i] - slack, own->last_x, direction);
        if (!is_outside && (i == 0 || !is_after(own->from, own->to, direction))) continue;
        note(work, BAD_LIMIT, last_row);
        found->bad_limit =
            (limit_fault){.limit = is_outside ? limits[i] * scale + own->offset : NAN,
                          .first_x = own->first_x * scale + own->offset,
                          .last_x = own->last_x * scale + own->offset};
    }
}

void cmill_intervals_finish(interval_line *own, const integral_plan *plan, const line_piece *end,
                            size_t line, const running_sink *sink, line_results results,
                            findings *found) {
    interval_line ended = *own;
    const line_work work = {&ended, plan, end, line, sink, found};
    const curve_point last = ended.held ? end_stretch(&work) : (curve_point){.x = ended.first_x};
    omit(&ended, last.x, ended.last_x);
    put_running(&work, last.row, end->first_row);
    check_limits(&work, end->first_row - 1);
    const double omitted = sum_of(ended.omitted) * fabs(x_scale(plan));
    if (!ended.has_start && omitted > 0) note(&work, NOTHING_LEFT, end->first_row - 1);

    own->baseline = (straight_line){0};
    if (plan->has_baseline && ended.end.x != ended.start.x)
        own->baseline =
            (straight_line){.x = ended.start.x,
                            .y = ended.start.y,
                            .slope = (ended.end.y - ended.start.y) / (ended.end.x - ended.start.x)};
    interval_totals totals = totals_of(&ended);
    const double value = integral_of(plan, totals, own->baseline);
    store_result(results, line, value, NAN, found);
    if (results.omitted) results.omitted[line * results.step] = omitted;
    found->most_omitted = fmax(found->most_omitted, omitted);
    if (plan->rule != CMILL_RULE_SIMPSON) return;
    totals.area = ended.trapezoid;
    note_comparison(found, value, integral_of(plan, totals, own->baseline),
                    ended.magnitude * fabs(x_scale(plan)));
}
