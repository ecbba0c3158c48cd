/* The error bound of the CPU's screens, and the proof that it holds.
 *
 * The claim. A screen gives each pair of a row x and a centroid c an estimate S of their score, and
 * a radius r = R G, where R depends only on the row and G only on the centroid. Let T be the exact
 * score (reference.h) after a positive scaling and a shift that depend on the row alone, so that T
 * ranks the centroids just as the exact score does. The proof shows that |S - T| <= r.
 *
 * The code calls S + r a centroid's ceiling, and the highest S - r of any centroid the row's floor.
 * The winner, and any centroid tied with it, has a ceiling that reaches the floor. Centroids that
 * do so are the row's candidates, and only they are scored exactly.
 *
 * Notation. |v| is the Euclidean norm, v.w is a dot product, eps = 2^-24, and d <= 2^16 is the
 * width. Rows and centroids that are not finite are dealt with before any screen, since none of
 * their scores is finite. These are the other symbols, with their names in the code:
 *
 *     g  `scale`, the factor for all centroids      X  the scaled row
 *     m  `centre`, of a group of centroids          L  `along`, the size of X along u
 *     u  `direction`, the unit vector towards m     Y  `across`, the rest of X
 *     z  `centred`, the scaled centroid less m      q  Y rounded to integers
 *     b  `along`, the size of z along u             e  `lost`, the error of that rounding
 *     t  `step`, the quantisation step of z         k  `balance`, the expected |e| / |Y|
 *     p  z / t rounded to integers                  s  `screen_error`
 *     f  `lost`, the error of that rounding
 *
 * Centring. Token vectors point in similar directions, and quantising the part that they have in
 * common would waste bits. So the codebook picks a power of two g that brings the length of the
 * longest centroid near 2^40, and for each group a centre m and a direction u with |u| <= 1 + eps.
 * The proof holds for any m and u, but a good choice keeps r small. For each centroid,
 *
 *     z = g c - m,    b = u.z                                   (as computed in float32)
 *
 * A row is scaled by a positive factor to X, with 60 < |X| < 2^28, and split into its parts along
 * and across u, with |L| and |Y| at most 1.01 |X|:
 *
 *     X = L u + Y + h,    |h| <= 5 eps |X|                      (four roundings an element)
 *
 * Here h is the rounding error of the split. X.m is the same for every centroid, so subtracting it
 * changes no ranking. Take T to be X.(g c - m) plus the rounding error of the exact score itself,
 * which is at most 1.01 d 2^-53 |X| |g c|. With the roundings in z, b and h, that gives
 *
 *     |T - (L b + Y.z)| <= 8 eps |X| |z| + 1.01 d 2^-53 |X| |g c|.
 *
 * The error of the product. It remains to estimate Y.z. The byte and word screens round to the
 * nearest integer vectors q and p, so that Y = q + e and z = t p + f. They sum q.p exactly, as the
 * last section shows, and their estimate is S = L b + t q.p. By Cauchy-Schwarz,
 *
 *     |Y.z - t q.p| = |Y.f + e.(t p)| <= |Y| |f| + |e| (|z| + |f|).
 *
 * The float screen sums Y.z in float32, in any order, fused or not, to within 1.01 d eps |Y| |z|.
 *
 * The error of the remaining arithmetic. Zero is a possible result of both roundings, so neither
 * moves an element by more than its own size. Hence |q| <= 2 |Y| and |t p| <= 2 |z|, and no partial
 * sum of S exceeds 5.1 |X| |z|. Computing f, S + r and S - r in float32 therefore adds less than
 * 32 eps |X| |z|, plus a few eps of r. Nothing overflows, and underflows add less than 2^-100 |X|
 * in all.
 *
 * The radius of the byte screen. Collect the small terms of the row in E, and those of the centroid
 * in W:
 *
 *     E = |e| + 2^-18 |X|                                       (2^-18 = 64 eps)
 *     W = |z| + |f| + 2^18 (d 2^-53 |g c| + 2^-100)
 *
 * The byte screen's whole error is then at most 1.01 (|Y| |f| + E W). To make that one product of
 * a row's factor and a centroid's, note that for any balance k > 0 it is at most
 *
 *     1.01 max(|Y|, E / k) (|f| + k W).
 *
 * G is the last factor, |f| + k W, and R is the rest. R uses 1.02 (RADIUS_MARGIN) in place of 1.01,
 * to cover the roundings of r itself and the error of the float32 norms, each within 0.3%.
 *
 * The radius of the other screens. They keep that G, which is at least k W, and they have
 * R = 1.02 (E + s |Y|) / k, where s is such that s |Y| W bounds their error apart from E.
 * For the float screen, s = 1.01 d eps and e is zero. The word screen has the step
 * t = max(|z|, 2^-100) / 32000, so its own |f| is at most 0.51 sqrt(d) t, which is below W / 240.
 * It has s = 0.51 sqrt(d) / 32000, and RADIUS_MARGIN also has room for the term |e| |f|.
 *
 * A bias. A codebook may keep the last element out of the products. Then u, Y, q and p are zero in
 * that place, and the product of the last elements of X and z is added to S. |X| and |z| still
 * include that element, so by Cauchy-Schwarz over the two parts no partial sum grows past its
 * limit. The three further roundings add less than 8 eps |X| |z|. Together with the 8 eps and the
 * 32 eps above, that is within the 64 eps that E allows.
 *
 * Why the integer sums are exact. Integer additions wrap, so only the final sum has to fit.
 *
 * The word screen scales so that |Y| <= 32100 and |z| <= 32001 t. Rounding adds at most
 * sqrt(d) / 2 <= 128 to a norm, so every element fits in 16 bits and |q.p| <= |q| |p| < 2^31.
 *
 * The byte screen's elements are at most 127, and 127^2 d < 2^31. On a CPU that has no instruction
 * for a dot product of bytes, each 32-bit lane keeps two sums of 16 bits, called halves. That is
 * twice as fast as widening each product. Within a segment of 128 elements, one half takes the
 * first two of every four elements, and the other half takes the rest. Both vectors are scaled so
 * that the 64 elements of a half have a norm of at most 176.6, or 180.6 once they are rounded. So
 * each half's sum is at most 180.6^2 < 2^15. The halves are widened at the end of each segment.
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

/* Adding this to a small float rounds it to the nearest integer, and leaves that integer in the low
 * bits of the sum. */
#define ROUNDING_SHIFT 0x1.8p23F

/* Returns a centroid's factor of the radius (G). The first three arguments are the norms of the
 * scaled centroid (g c), of the centred one (z), and of its quantisation error (f). */
static inline float centroid_radius(double scaled, double centred, double lost, size_t width,
                                    double balance) {
    const double w =
        centred + lost + ((double)width * 0x1p-53 * scaled + MIN_LENGTH) / ROUNDING_SLACK;
    return (float)(lost + balance * w);
}

/* Returns the relative error that a screen has besides the rounding of the row (s). */
static inline float screen_error(size_t width, screen_kind kind) {
    if (kind == SCREEN_WORDS) return 0.51F * sqrtf((float)width) / WORD_NORM;
    return kind == SCREEN_FLOATS ? 1.01F * 0x1p-24F * (float)width : 0;
}

/* Returns a margin for two scores that were summed in float64 in any order. If they are further
 * apart than that, they rank as the exact scores do. This holds because the products are exact, and
 * each of the four sums is within d 2^-53 |x| |c| (1 + 2^-30) of the real dot product.
 * `centroid_norms` is the sum of the two centroids' norms. */
static inline double reordering_margin(double row_norm, double centroid_norms, size_t width) {
    return (double)width * 0x1p-51 * row_norm * centroid_norms;
}

/* Returns the largest error of a float32 sum of products. The sum may be in any order, and one
 * factor of each product may have been rounded once more. `magnitude` is at least the sum of the
 * products' magnitudes, give or take 0.5%. The second term covers underflows. An overflow leaves
 * the sum or the magnitude not finite, which the caller can see. */
static inline double rough_margin(double magnitude, size_t width) {
    return ((double)width + 2) * (1.02 * 0x1p-24 * magnitude + 0x1p-126);
}

/* Returns whether the products of two vectors with these norms stay well inside the normal range of
 * float32. */
static inline bool suits_float32(double norm, double other_norm) {
    return norm * other_norm > 0x1p-60 && norm * other_norm < 0x1p120;
}

#endif
