/* The error bound of the screens, and why it holds.
 *
 * A screen gives each pair of a row x and a centroid c an estimate S and a radius r = R G, where R
 * belongs to the row and G to the centroid. Below it is shown that |S - T| <= r, where T is the
 * rule's score after a positive scaling and a shift that depend on the row alone. So the rule's
 * winner, and anything tied with it, has S + r >= max(S - r). Only such centroids are scored.
 *
 * Notation: |v| is the Euclidean norm, eps = 2^-24, d <= 2^16 is the width. Rows and centroids that
 * are not finite never get here: none of their scores is finite.
 *
 * Centring. Token vectors are bunched, and quantising what they have in common would waste the
 * bits. The codebook picks a power of two g that brings the longest centroid near 2^40, and for
 * each group a centre m and a direction u with |u| <= 1 + eps. Any m and u keep the proof; good
 * ones keep r small.
 *
 *     z = g c - m,    b = u.z                                   (as computed in float32)
 *
 * A row is scaled by a positive factor to X, with 60 < |X| < 2^28, and split into its parts along
 * and across u, with |L| and |Y| at most 1.01 |X|:
 *
 *     X = L u + Y + h,    |h| <= 5 eps |X|                      (four roundings an element)
 *
 * X.m is the same for every centroid, so take T = X.(g c - m) plus the rule's own rounding, which
 * is at most 1.01 d 2^-53 |X| |g c|. The roundings in z, b and h then leave
 *
 *     |T - (L b + Y.z)| <= 8 eps |X| |z| + 1.01 d 2^-53 |X| |g c|.
 *
 * The byte and word screens round Y = q + e and z = t p + f to the nearest whole q and p, and sum
 * q.p exactly, as shown at the end. With S = L b + t q.p, by Cauchy-Schwarz,
 *
 *     |Y.z - t q.p| = |Y.f + e.(t p)| <= |Y| |f| + |e| (|z| + |f|).
 *
 * The float screen sums Y.z in float32, in any order, fused or not, to within 1.01 d eps |Y| |z|.
 *
 * Zero is on both grids, so |q| <= 2 |Y| and |t p| <= 2 |z|, and no partial sum of S passes
 * 5.1 |X| |z|. Computing f, S + r and S - r in float32 therefore adds under 32 eps |X| |z|, plus a
 * few eps of r. Nothing overflows, and underflows add less than 2^-100 |X| in all. With
 *
 *     E = |e| + 2^-18 |X|                                       (2^-18 = 64 eps)
 *     W = |z| + |f| + 2^18 (d 2^-53 |g c| + 2^-100)
 *
 * the byte screen's whole error is at most 1.01 (|Y| |f| + E W). For any balance k > 0 that is at
 * most
 *
 *     1.01 max(|Y|, E / k) (|f| + k W).
 *
 * G is the last factor and R the rest, with 1.02 for 1.01 to cover the float32 norms (each within
 * 0.3%) and the roundings of r itself.
 *
 * The other screens keep that G, which is at least k W, and have R = 1.02 (E + s |Y|) / k, where
 * s |Y| W bounds their error apart from E. For floats s = 1.01 d eps, and e is zero. For words
 * t = max(|z|, 2^-100) / 32000, so their own |f| is at most 0.51 sqrt(d) t, which is below W / 240;
 * s = 0.51 sqrt(d) / 32000, and RADIUS_MARGIN has room for |e| |f| too.
 *
 * A bias. A codebook may keep the last element out of the products: u, Y, q and p are zero there,
 * and S gains X z of that element alone. |X| and |z| still include it, so by Cauchy-Schwarz over
 * the two parts no partial sum grows past its limit, and the three further roundings add under
 * 8 eps |X| |z|. With the 8 and 32 above, that is within the 64 that E allows.
 *
 * Exact sums. Additions wrap, so only a final sum has to fit.
 *
 * Words have |Y| <= 32100 and |z| <= 32001 t. Rounding adds at most sqrt(d) / 2 <= 128 to a norm,
 * so every element fits 16 bits and |q.p| <= |q| |p| < 2^31.
 *
 * Bytes are at most 127, and 127^2 d < 2^31. Without byte-product instructions a lane sums in two
 * halves of 16 bits, which is twice as fast as widening each product. Within a segment of 128
 * elements, one half takes the first two of every four and the other the rest. Both vectors are
 * scaled so that no half's 64 elements have a norm above 176.6, or 180.6 once rounded. So each
 * half's sum is at most 180.6^2 < 2^15, and the halves are widened at the segment's end.
 */
#ifndef CMILL_ASSIGN_BOUND_H
#define CMILL_ASSIGN_BOUND_H

#include "assign/kernel_batch.h"

#include <math.h>

enum { CENTROID_EXPONENT = 40, SEGMENT = 128 };

#define ROW_LEVELS 127.0F
#define HALF_NORM_LIMIT 176.5F
#define WORD_NORM 32000.0F
#define MIN_LENGTH 0x1p-100F
#define ROUNDING_SLACK 0x1p-18F
#define RADIUS_MARGIN 1.02F

/* Adding this rounds a small float to the nearest whole number, left in the low bits. */
#define ROUNDING_SHIFT 0x1.8p23F

/* G, from |g c|, |z|, |f| and k. */
static inline float centroid_radius(double scaled, double centred, double lost, size_t width,
                                    double balance) {
    const double w =
        centred + lost + ((double)width * 0x1p-53 * scaled + MIN_LENGTH) / ROUNDING_SLACK;
    return (float)(lost + balance * w);
}

/* s. */
static inline float screen_error(size_t width, screen_kind kind) {
    if (kind == SCREEN_WORDS) return 0.51F * sqrtf((float)width) / WORD_NORM;
    return kind == SCREEN_FLOATS ? 1.01F * 0x1p-24F * (float)width : 0;
}

/* Two scores summed in float64 in any order rank as the rule's do if they are further apart than
 * this: the products are exact, and each of the four sums is within d 2^-53 |x| |c| (1 + 2^-30) of
 * the truth. `centroid_norms` is the sum of the two. */
static inline double reordering_margin(double row_norm, double centroid_norms, size_t width) {
    return (double)width * 0x1p-51 * row_norm * centroid_norms;
}

/* A float32 sum of products, in any order and with one more rounding in a factor of each, is within
 * this of the truth. `magnitude` is the sum of their sizes or more, give or take 0.5%. The second
 * term is for underflows; an overflow leaves the sum or the magnitude not finite. */
static inline double rough_margin(double magnitude, size_t width) {
    return ((double)width + 2) * (1.02 * 0x1p-24 * magnitude + 0x1p-126);
}

/* Whether the products of two such vectors keep well inside float32's normal range. */
static inline bool suits_float32(double norm, double other_norm) {
    return norm * other_norm > 0x1p-60 && norm * other_norm < 0x1p120;
}

#endif
