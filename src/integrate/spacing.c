/* Computes and checks the steps of an uneven x. A fast kernel clears most tiles, and only the
 * others are examined sample by sample. */
#include "integrate/spacing.h"

#include "base/bytes.h"
#include "integrate/panels.h"

static void take_integer_steps(double *steps, const double *x, size_t width, size_t count,
                               cmill_type type) {
    /* Adding the bias maps signed integers to unsigned ones in the same order. */
    const uint64_t bias = type == CMILL_I64 ? (uint64_t)1 << 63 : 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t to = load_le64(x + i) + bias, from = load_le64(x + i - width) + bias;
        steps[i] = to >= from ? (double)(to - from) : -(double)(from - to);
    }
}

/* Notes a sample whose weight is negative. A weight is the sum of up to two parts, so one that
 * should be zero may round to slightly less. The threshold ignores that. */
static void check_weight(const line_piece *tile, int64_t row, size_t line, double weight,
                         double span, findings *found) {
    if (weight / span < -1e-9) note_finding(found, NEGATIVE_WEIGHT, position_in(tile, row, line));
}

/* Applies the panel whose last step is at `step` to three samples. With one sample of 1 and two of
 * 0, this gives that sample's weight. */
static double panel_ending(const double *step, size_t width, double u, double v, double w) {
    return UNEVEN_PANEL(u, v, w, *(step - width), *step);
}

/* Only the first finding of each kind is reported. This function and the next return whether the
 * tile could still hold an earlier one than is known. */
static bool must_check_order(const line_piece *tile, const findings *found) {
    return found->first[UNORDERED_X] >= tile->position;
}

static bool must_check_weights(const integral_plan *plan, const line_piece *tile,
                               const findings *found) {
    return plan->rule != CMILL_RULE_TRAPEZOID &&
           found->first[NEGATIVE_WEIGHT] >= position_in(tile, tile->first_row > 1 ? -2 : 0, 0);
}

/* Steps that are within a factor of two of their neighbours never give a negative weight. */
bool cmill_spacing_is_clear(const integral_plan *plan, const line_piece *tile, strips_done done,
                            const findings *found) {
    return done.panels > 0 && (done.is_ordered || !must_check_order(tile, found)) &&
           (done.is_within_twice || !must_check_weights(plan, tile, found));
}

/* Examines each step of one line, and stops at the first that is not finite or is out of order. */
static void check_line(const line_piece *tile, const double *steps, size_t line,
                       bool checks_weights, findings *found) {
    const size_t width = tile->lines;
    for (size_t row = tile->first_row == 0 ? 1 : 0; row < tile->rows; row++) {
        const uint64_t index = tile->first_row + row;
        const double *step = steps + row * width + line;
        if (!isfinite(*step) || *step == 0 || (index > 1 && (*step > 0) != (*(step - width) > 0))) {
            note_finding(found, isfinite(*step) ? UNORDERED_X : NONFINITE_X,
                         position_in(tile, (int64_t)row, line));
            return;
        }
        if (!checks_weights || index % 2) continue;
        const double before = index > 2 ? panel_ending(step - 2 * width, width, 0, 0, 1) : 0;
        check_weight(tile, (int64_t)row - 2, line, before + panel_ending(step, width, 1, 0, 0),
                     *step + *(step - width), found);
    }
}

bool cmill_spacing_compute_steps(const integral_plan *plan, const line_piece *tile, const double *x,
                                 double *steps, findings *found) {
    const size_t width = tile->lines, count = tile->rows * width;
    const size_t above = (X_HISTORY - 1) * width;
    if (is_wide_integer(tile->x.type))
        take_integer_steps(steps - above, x - above, width, above + count, tile->x.type);
    else
        plan->kernel->take_steps(steps - above, x - above, width, above + count);
    if (tile->rows == 0 || !must_check_order(tile, found)) return false;
    const bool checks_weights = must_check_weights(plan, tile, found);
    const int64_t first_pair = tile->first_row >= X_HISTORY ? -2 : 2 - (int64_t)tile->first_row;
    const int64_t pairs = (int64_t)tile->rows - first_pair;
    if (pairs > 0 && plan->kernel->steps_are_alike(steps + first_pair * (int64_t)width, width,
                                                   (size_t)pairs * width, checks_weights))
        return checks_weights;
    for (size_t line = 0; line < width; line++)
        check_line(tile, steps, line, checks_weights, found);
    return false;
}

void cmill_spacing_check_end(const line_piece *end, const double *steps, findings *found) {
    const size_t width = end->lines;
    if (end->first_row <= 2) return;
    for (size_t line = 0; line < width; line++) {
        const double *last = steps - width + line;
        const double a = *(last - width), b = *last;
        if (end->first_row % 2) {
            check_weight(end, -1, line, panel_ending(last, width, 0, 0, 1), a + b, found);
            continue;
        }
        /* With an even count, the last interval is integrated as half a panel, from the end
         * backwards. */
        check_weight(end, -3, line,
                     panel_ending(last - width, width, 0, 1, 0) + UNEVEN_HALF(0, 0, 1, b, a), a + b,
                     found);
        check_weight(end, -2, line,
                     panel_ending(last - width, width, 0, 0, 1) + UNEVEN_HALF(0, 1, 0, b, a), a + b,
                     found);
    }
}
