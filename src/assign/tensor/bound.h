/* The error bound of the tensor screen, and the proof that it holds.
 *
 * These symbols are those of assign/plain_bound.h. x is a row and z a centred centroid, both of
 * width d. T is their exact score, scaled and shifted. R is at least |x|, and R G bounds the error
 * of a float32 score.
 *
 * Let Z be the largest G of any centroid, divided by 1.01 (d + 4) 2^-23. By the definition of G,
 * every |z| <= Z. Choose powers of two a and b that bring a R and b Z into [2^14, 2^15). The screen
 * rounds the elements of a x and b z to the nearest float16, which cannot overflow at that size,
 * and sums their products to S in float32. In units of a R b Z, S differs from a b T by at most the
 * sum of these terms:
 *
 *     2^-11                   rounding b z
 *     2^-11                   rounding a x, unless the row came as float16
 *     2^-22                   the product of those two errors
 *     2^-27 sqrt(d)           elements below 2^-14 on either side, even if they are flushed
 *     1.01 (d + 16) 2^-22     the tensor cores' sum; see below
 *     1.01 2^-16              replacing the last 7 bits of S by the number of a block
 *     1.01 (d + 4) 2^-23      x.z against T, which is at most R G
 *     2^-23                   rounding in the comparison with the highest S, for each side
 *
 * That sum is less than what tensor_error returns. Let E be tensor_error times a R b Z. The winner
 * has the highest T, so its S is at least the highest S less 2 E. The screen keeps only the highest
 * S of each quad of centroids (layout.h), and for the winner's quad that is at least as high.
 *
 * One term is an assumption, because NVIDIA does not document how tensor cores add. We assume that
 * a sum of d products errs by at most (d + 16) 2^-22 times the sum of their magnitudes. Hardware
 * that truncates every addend 23 bits below the largest has half of that error at most. probe.c
 * tests the assumption on each card.
 */
#ifndef CMILL_ASSIGN_TENSOR_BOUND_H
#define CMILL_ASSIGN_TENSOR_BOUND_H

#include <stdbool.h>
#include <stddef.h>

/* Returns the assumed error of the tensor cores' sum, as a share of the sum of the products'
 * magnitudes. */
static inline double tensor_sum_error(size_t width) {
    return ((double)width + 16) * 0x1p-22;
}

/* Returns the screen's whole error in units of a R b Z, for widths up to 1,024. */
static inline double tensor_error(size_t width, bool rows_are_halves) {
    return (rows_are_halves ? 0x1p-11 : 0x1p-10) + 2 * tensor_sum_error(width) + 0x1p-15;
}

/* Returns a bound on the length of every centred centroid (Z), from the largest of their radii
 * (G). */
static inline double longest_centred(double largest_radius, size_t width) {
    return largest_radius / (1.01 * ((double)width + 4) * 0x1p-23);
}

#endif
