/* The error bound of plain float32 scores, and the proof that it holds. GPUs compute such scores,
 * and so does the CPU's screen for few centroids. The notation is that of bound.h.
 *
 * The device gets a row x as it is, and centres each centroid to z = g c - m. Its estimate is
 * S = x.z, and it reports the ceiling S + R G. It works in float32, but it may add in any order,
 * fuse or not, flush subnormals to zero, and round either way, so that each step errs by up to
 * 2^-23.
 *
 * Let T be g times the exact score, less x.m, which ranks the centroids as the exact score does.
 * Assume that 2^-40 <= |x| <= 2^40; any other row is assigned by another method. Since |z| < 2^43,
 * nothing overflows. The ceiling then differs from T + R G by at most the sum of these terms:
 *
 *     1.01 (d + 3) 2^-23 |x| |z|     rounding in z, in S and in the last addition
 *     2^-22 R G                      rounding in R G
 *     1.01 d 2^-53 |x| |g c|         rounding in the exact score itself
 *     2^-118 g |x|                   flushed elements of c, each below 2^-126, with d <= 2^16
 *     2^-78 |x| |z| + 2^-68 |x|      flushed elements of x, m and z, products and sums
 *
 * With any R >= |x|, and the G of plain_centroid_radius, that sum is less than R G. Therefore
 * T <= ceiling <= T + 2 R G. Take the centroid with the highest ceiling, and subtract its 2 R G:
 * the winner's ceiling is at least the result. By the same argument S - R G, computed in the same
 * way, is at most T.
 */
#ifndef CMILL_ASSIGN_PLAIN_BOUND_H
#define CMILL_ASSIGN_PLAIN_BOUND_H

#include <stdbool.h>
#include <stddef.h>

/* Returns whether the proof covers a row of this length. */
static inline bool plain_bound_holds(double row_norm) {
    return row_norm >= 0x1p-40 && row_norm <= 0x1p40;
}

/* Returns a centroid's factor of the radius (G), from the codebook's scale (g) and the norms of the
 * scaled centroid (g c) and of the centred one (z). */
static inline float plain_centroid_radius(double scale, double scaled, double centred,
                                          size_t width) {
    const double d = (double)width;
    return (float)(1.02 * ((d + 4) * 0x1p-23 * centred + d * 0x1p-53 * scaled + 0x1p-118 * scale +
                           0x1p-68));
}

#endif
