/* The integral over one panel of a rule: a few neighbouring samples u, v, w, with steps a and b.
 *
 * They are macros so that they serve doubles and vectors alike. Samples are scaled down by a power
 * of two, which is exact, so that their sum cannot overflow.
 */
#ifndef CMILL_INTEGRATE_PANELS_H
#define CMILL_INTEGRATE_PANELS_H

#include "base/util.h"

#include <string.h>

#define TRAPEZOID_PANEL(u, v, a) ((a) * (0.5 * (u) + 0.5 * (v)))

#define SIMPSON_PANEL(u, v, w, dx) ((dx) * (8.0 / 3) * (0.125 * (u) + 0.5 * (v) + 0.125 * (w)))

#define SIMPSON38_PANEL(u, v, w, z, dx)                                                            \
    ((dx)*3 * (0.125 * (u) + 0.375 * (v) + 0.375 * (w) + 0.125 * (z)))

/* The parabola through the three, from u to v. */
#define SIMPSON_HALF(u, v, w, dx) ((dx) * (4.0 / 3) * (0.3125 * (u) + 0.5 * (v)-0.0625 * (w)))

#define EIGHTH(above, below) (0.125 * ((above) / (below)))

#define UNEVEN_PANEL(u, v, w, a, b)                                                                \
    (((a) + (b)) * (4.0 / 3) *                                                                     \
     ((0.25 - EIGHTH(b, a)) * (u) + (0.25 + EIGHTH(b, a) + EIGHTH(a, b)) * (v) +                   \
      (0.25 - EIGHTH(a, b)) * (w)))

#define FAR_WEIGHT(a, b) (EIGHTH(a, (a) + (b)) * ((a) / (b)))

#define UNEVEN_HALF(u, v, w, a, b)                                                                 \
    ((a) * (4.0 / 3) *                                                                             \
     ((0.375 - EIGHTH(a, (a) + (b))) * (u) +                                                       \
      (0.375 + EIGHTH(a, (a) + (b)) + FAR_WEIGHT(a, b)) * (v)-FAR_WEIGHT(a, b) * (w)))

/* Where one step is about eight times the other or more, the weights are large and of opposite
 * signs, and their rounding would cost digits. So a constant c, the middle sample, is integrated
 * apart, and the weights multiply only what is left, which is little in smooth data. Elsewhere c is
 * 0, as it is for a sample so large that a difference could overflow or lose an infinity. */
#define NEEDS_CENTRE(v, a, b) ((EIGHTH(b, a) + EIGHTH(a, b) > 1) & ((v) * (v) < 0x1p1000))

#define CENTRED_PANEL(u, v, w, c, a, b)                                                            \
    (((a) + (b)) * (c) + UNEVEN_PANEL((u) - (c), (v) - (c), (w) - (c), a, b))

#define CENTRED_HALF(u, v, w, c, a, b)                                                             \
    ((a) * (c) + UNEVEN_HALF((u) - (c), (v) - (c), (w) - (c), a, b))

/* It masks the bits, since a branch would keep the loops around it from being vectorised. */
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

/* Rounding and underflow can only make these false. */
#define HAVE_ONE_SIGN(a, b) ((a) * (b) > 0)
#define ARE_WITHIN_TWICE(a, b) (((a) + (a) - (b)) * ((b) + (b) - (a)) > 0)

#endif
