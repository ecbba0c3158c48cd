/* The formulas for the integral over one panel of a rule. u, v, w and z are neighbouring samples.
 * The steps between them are a and b, or dx if they are even.
 *
 * The formulas are macros so that they work on both doubles and vectors. The samples are first
 * scaled down by a power of two, which is exact, so that their sum cannot overflow. */
#ifndef CMILL_INTEGRATE_PANELS_H
#define CMILL_INTEGRATE_PANELS_H

#include "base/util.h"

#include <string.h>

#define TRAPEZOID_PANEL(u, v, a) ((a) * (0.5 * (u) + 0.5 * (v)))

#define SIMPSON_PANEL(u, v, w, dx) ((dx) * (8.0 / 3) * (0.125 * (u) + 0.5 * (v) + 0.125 * (w)))

#define SIMPSON38_PANEL(u, v, w, z, dx)                                                            \
    ((dx)*3 * (0.125 * (u) + 0.375 * (v) + 0.375 * (w) + 0.125 * (z)))

/* The integral from u to v of the parabola through all three samples. Running integrals need it. */
#define SIMPSON_HALF(u, v, w, dx) ((dx) * (4.0 / 3) * (0.3125 * (u) + 0.5 * (v)-0.0625 * (w)))

#define EIGHTH(above, below) (0.125 * ((above) / (below)))

/* Simpson's rule for uneven steps. UNEVEN_HALF is its counterpart of SIMPSON_HALF. */
#define UNEVEN_PANEL(u, v, w, a, b)                                                                \
    (((a) + (b)) * (4.0 / 3) *                                                                     \
     ((0.25 - EIGHTH(b, a)) * (u) + (0.25 + EIGHTH(b, a) + EIGHTH(a, b)) * (v) +                   \
      (0.25 - EIGHTH(a, b)) * (w)))

#define FAR_WEIGHT(a, b) (EIGHTH(a, (a) + (b)) * ((a) / (b)))

#define UNEVEN_HALF(u, v, w, a, b)                                                                 \
    ((a) * (4.0 / 3) *                                                                             \
     ((0.375 - EIGHTH(a, (a) + (b))) * (u) +                                                       \
      (0.375 + EIGHTH(a, (a) + (b)) + FAR_WEIGHT(a, b)) * (v)-FAR_WEIGHT(a, b) * (w)))

/* Where one step is about eight times the other or more, the weights are large and have opposite
 * signs, so their rounding errors would cost digits. In that case a constant c, the centre, is
 * subtracted from the samples and integrated separately. c is the middle sample, so in smooth data
 * little is left for the weights to multiply. Everywhere else c is 0. It is also 0 if the middle
 * sample is so large that a difference could overflow, or could turn an infinity into NaN. */
#define NEEDS_CENTRE(v, a, b) ((EIGHTH(b, a) + EIGHTH(a, b) > 1) & ((v) * (v) < 0x1p1000))

#define CENTRED_PANEL(u, v, w, c, a, b)                                                            \
    (((a) + (b)) * (c) + UNEVEN_PANEL((u) - (c), (v) - (c), (w) - (c), a, b))

#define CENTRED_HALF(u, v, w, c, a, b)                                                             \
    ((a) * (c) + UNEVEN_HALF((u) - (c), (v) - (c), (w) - (c), a, b))

/* Returns `v` if the panel needs a centre, and otherwise 0. It masks the bits because a branch
 * would stop the compiler from vectorising the loops that call it. */
ALWAYS_INLINE double centre_of(double v, double a, double b) {
    uint64_t bits;
    memcpy(&bits, &v, sizeof bits);
    bits &= -(uint64_t)NEEDS_CENTRE(v, a, b);
    memcpy(&v, &bits, sizeof v);
    return v;
}

ALWAYS_INLINE double uneven_panel(double u, double v, double w, double a, double b) {
    const double c = centre_of(v, a, b);
    return CENTRED_PANEL(u, v, w, c, a, b);
}

ALWAYS_INLINE double uneven_half(double u, double v, double w, double a, double b) {
    const double c = centre_of(v, a, b);
    return CENTRED_HALF(u, v, w, c, a, b);
}

/* These compare two steps. Rounding and underflow can make them wrongly false, but never wrongly
 * true. */
#define HAVE_ONE_SIGN(a, b) ((a) * (b) > 0)
#define ARE_WITHIN_TWICE(a, b) (((a) + (a) - (b)) * ((b) + (b) - (a)) > 0)

#endif
