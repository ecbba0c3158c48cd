/* The integral over one panel of a rule: a few neighbouring samples u, v, w, with steps a and b.
 *
 * They are macros so that they serve doubles and vectors alike. Samples are scaled down by a power
 * of two, which is exact, so that their sum cannot overflow.
 */
#ifndef CMILL_QUADRATURE_PANELS_H
#define CMILL_QUADRATURE_PANELS_H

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

/* Rounding and underflow can only make these false. */
#define HAVE_ONE_SIGN(a, b) ((a) * (b) > 0)
#define ARE_WITHIN_TWICE(a, b) (((a) + (a) - (b)) * ((b) + (b) - (a)) > 0)

#endif
