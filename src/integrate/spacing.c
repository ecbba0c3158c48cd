#include "integrate/spacing.h"

#include "base/bytes.h"
#include "integrate/panels.h"

static void take_integer_steps(double *steps, const double *x, size_t width, size_t count,
                               cmill_type type) {
    const uint64_t bias = type == CMILL_I64 ? (uint64_t)1 << 63 : 0; /* keeps the order */
    for (size_t i = 0; i < count; i++) {
        const uint64_t to = load_le64(x + i) + bias, from = load_le64(x + i - width) + bias;
        steps[i] = to >= from ? (double)(to - from) : -(double)(from - to);
    }
}

/* A weight is the sum of up to two parts. One that is zero but for rounding is not negative. */
static void check_weight(const line_piece *tile, int64_t row, size_t line, double weight,
                         double span, findings *found) {
    if (weight / span < -1e-9) note_finding(found, NEGATIVE_WEIGHT, position_in(tile, row, line));
}

/* What the panel whose last step is at `step` makes of three samples. */
static double panel_ending(const double *step, size_t width, double u, double v, double w) {
    return UNEVEN_PANEL(u, v, w, *(step - width), *step);
}

static bool seeks_order(const line_piece *tile, const findings *found) {
    return found->first[UNORDERED_X] >= tile->position;
}

static bool seeks_weights(const integral_plan *plan, const line_piece *tile,
                          const findings *found) {
    return plan->rule != CMILL_RULE_TRAPEZOID &&
           found->first[NEGATIVE_WEIGHT] >= position_in(tile, tile->first_row > 1 ? -2 : 0, 0);
}

/* Steps within a factor of two of their neighbours give no negative weight. */
bool cmill_spacing_is_clear(const integral_plan *plan, const line_piece *tile, strips_done done,
                            const findings *found) {
    return done.panels > 0 && (done.is_ordered || !seeks_order(tile, found)) &&
           (done.is_within_twice || !seeks_weights(plan, tile, found));
}

static void check_line(const line_piece *tile, const double *steps, size_t line, bool weighs,
                       findings *found) {
    const size_t width = tile->lines;
    for (size_t row = tile->first_row == 0; row < tile->rows; row++) {
        const uint64_t index = tile->first_row + row;
        const double *step = steps + row * width + line;
        if (!isfinite(*step) || *step == 0 || (index > 1 && (*step > 0) != (*(step - width) > 0))) {
            note_finding(found, isfinite(*step) ? UNORDERED_X : NONFINITE_X,
                         position_in(tile, (int64_t)row, line));
            return;
        }
        if (!weighs || index % 2) continue;
        const double before = index > 2 ? panel_ending(step - 2 * width, width, 0, 0, 1) : 0;
        check_weight(tile, (int64_t)row - 2, line, before + panel_ending(step, width, 1, 0, 0),
                     *step + *(step - width), found);
    }
}

bool cmill_spacing_take(const integral_plan *plan, const line_piece *tile, const double *x,
                        double *steps, findings *found) {
    const size_t width = tile->lines, count = tile->rows * width;
    const size_t above = (X_HISTORY - 1) * width;
    if (is_wide_integer(tile->x.type))
        take_integer_steps(steps - above, x - above, width, above + count, tile->x.type);
    else
        plan->kernel->take_steps(steps - above, x - above, width, above + count);
    if (tile->rows == 0 || !seeks_order(tile, found)) return false;
    const bool weighs = seeks_weights(plan, tile, found);
    const int64_t first_pair = tile->first_row >= X_HISTORY ? -2 : 2 - (int64_t)tile->first_row;
    const int64_t pairs = (int64_t)tile->rows - first_pair;
    if (pairs > 0 && plan->kernel->steps_are_alike(steps + first_pair * (int64_t)width, width,
                                                   (size_t)pairs * width, weighs))
        return weighs;
    for (size_t line = 0; line < width; line++) check_line(tile, steps, line, weighs, found);
    return false;
}

void cmill_spacing_check_end(const line_piece *end, const double *steps, findings *found) {
    const size_t width = end->lines;
    for (size_t line = 0; line < width && end->first_row > 2; line++) {
        const double *last = steps - width + line;
        const double a = *(last - width), b = *last;
        if (end->first_row % 2) {
            check_weight(end, -1, line, panel_ending(last, width, 0, 0, 1), a + b, found);
            continue;
        }
        /* The last interval is half a panel, taken backwards. */
        check_weight(end, -3, line,
                     panel_ending(last - width, width, 0, 1, 0) + UNEVEN_HALF(0, 0, 1, b, a), a + b,
                     found);
        check_weight(end, -2, line,
                     panel_ending(last - width, width, 0, 0, 1) + UNEVEN_HALF(0, 1, 0, b, a), a + b,
                     found);
    }
}
