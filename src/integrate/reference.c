/* Applies the integration rules as textbooks give them, one panel at a time. */
#include "integrate/reference.h"

#include <math.h>

typedef struct {
    double sum, lost;
} compensated_sum;

/* Adds a term by Neumaier's compensated summation. */
static void add(compensated_sum *total, double term) {
    const double sum = total->sum + term;
    if (isfinite(sum))
        total->lost +=
            fabs(total->sum) >= fabs(term) ? total->sum - sum + term : term - sum + total->sum;
    total->sum = sum;
}

double cmill_integrate_reference(cmill_rule rule, const double *y, size_t count, double dx) {
    compensated_sum total = {0, 0};
    if (rule == CMILL_RULE_TRAPEZOID || count < 3) {
        for (size_t i = 0; i + 1 < count; i++) add(&total, (y[i] + y[i + 1]) / 2);
    } else if (rule == CMILL_RULE_SIMPSON38) {
        for (size_t i = 0; i + 3 < count; i += 3)
            add(&total, (y[i] + 3 * y[i + 1] + 3 * y[i + 2] + y[i + 3]) * 3 / 8);
    } else {
        const size_t by_thirds = count % 2 ? count : count - 3;
        for (size_t i = 0; i + 2 < by_thirds; i += 2)
            add(&total, (y[i] + 4 * y[i + 1] + y[i + 2]) / 3);
        if (count % 2 == 0) {
            /* This combines a last 1/3 panel with the weights (-1, 8, 5) / 12 of the final
             * interval. As two terms, they would subtract an infinite sample from itself. */
            const double *last = y + count - 4;
            add(&total, last[0] / 3 + last[1] * (4.0 / 3 - 1.0 / 12) +
                            last[2] * (1.0 / 3 + 8.0 / 12) + last[3] * 5 / 12);
        }
    }
    return (total.sum + total.lost) * dx;
}
