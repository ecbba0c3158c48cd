/* The error bound of plain float32 scores, as a GPU and the screen for few centroids make them,
 * and why it holds. The notation is that of bound.h.
 *
 * The device gets a row x as it is, centres each centroid to z = g c - m, and gives the ceiling
 * S + R G, with S = x.z. It works in float32, but may add in any order, fuse or not, round either
 * way (so each step errs by 2^-23), and flush subnormals. Let T be g times the rule's score, less
 * x.m, and let 2^-40 <= |x| <= 2^40; other methods take the other rows. As |z| < 2^43, nothing
 * overflows. The ceiling then differs from T + R G by at most the sum of
 *
 *     1.01 (d + 3) 2^-23 |x| |z|     rounding in z, in S and in the last addition
 *     2^-22 R G                      rounding in R G
 *     1.01 d 2^-53 |x| |g c|         the rule's own rounding
 *     2^-118 g |x|                   flushed elements of c, each below 2^-126, with d <= 2^16
 *     2^-78 |x| |z| + 2^-68 |x|      flushed elements of x, m and z, products and sums
 *
 * and with any R >= |x| and G as below, that is less than R G. So T <= ceiling <= T + 2 R G, and
 * the rule's winner has a ceiling of at least the highest one less its 2 R G. S - R G, computed the
 * same way, is likewise at most T.
 */
#ifndef CMILL_ASSIGN_PLAIN_BOUND_H
#define CMILL_ASSIGN_PLAIN_BOUND_H

#include <stdbool.h>
#include <stddef.h>

static inline bool plain_bound_holds(double row_norm) {
    return row_norm >= 0x1p-40 && row_norm <= 0x1p40;
}

/* G, from g, |g c| and |z|. */
static inline float plain_centroid_radius(double scale, double scaled, double centred,
                                          size_t width) {
    const double d = (double)width;
    return (float)(1.02 * ((d + 4) * 0x1p-23 * centred + d * 0x1p-53 * scaled + 0x1p-118 * scale +
                           0x1p-68));
}

#endif
