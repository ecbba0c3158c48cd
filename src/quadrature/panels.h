/* The integral over one panel of a rule: a few neighbouring samples u, v, w, with steps a and b.
 *
 * Samples are scaled down by a power of two, which is exact, so that their sum cannot overflow.
 */
#ifndef CMILL_QUADRATURE_PANELS_H
#define CMILL_QUADRATURE_PANELS_H

#include "base/util.h"

ALWAYS_INLINE double trapezoid_panel(double u, double v, double a) {
    return a * (0.5 * u + 0.5 * v);
}

ALWAYS_INLINE double simpson_panel(double u, double v, double w, double dx) {
    return dx * (8.0 / 3) * (0.125 * u + 0.5 * v + 0.125 * w);
}

ALWAYS_INLINE double simpson38_panel(double u, double v, double w, double z, double dx) {
    return dx * 3 * (0.125 * u + 0.375 * v + 0.375 * w + 0.125 * z);
}

/* The parabola through the three, from u to v. */
ALWAYS_INLINE double simpson_half(double u, double v, double w, double dx) {
    return dx * (4.0 / 3) * (0.3125 * u + 0.5 * v - 0.0625 * w);
}

/* The integral is scale x (the sum of each weight times its sample). */
typedef struct {
    double scale, u, v, w;
} parabola_weights;

ALWAYS_INLINE parabola_weights uneven_panel_weights(double a, double b) {
    const double rise = 0.125 * (b / a), fall = 0.125 * (a / b);
    return (parabola_weights){(a + b) * (4.0 / 3), 0.25 - rise, 0.25 + rise + fall, 0.25 - fall};
}

ALWAYS_INLINE parabola_weights uneven_half_weights(double a, double b) {
    const double share = 0.125 * (a / (a + b)), far = share * (a / b);
    return (parabola_weights){a * (4.0 / 3), 0.375 - share, 0.375 + share + far, -far};
}

ALWAYS_INLINE double weigh_three(parabola_weights weights, double u, double v, double w) {
    return weights.scale * (weights.u * u + weights.v * v + weights.w * w);
}

#endif
