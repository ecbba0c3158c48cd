/* The error bound of the tensor screen, and why it holds. x, z, d, R, G and T are those of
 * assign/plain_bound.h.
 *
 * Let Z be the largest G over 1.01 (d + 4) 2^-23, so that every |z| <= Z. The powers of two a and b
 * bring a R and b Z into [2^14, 2^15). The screen rounds a x and b z to the nearest float16s, none
 * of which can overflow, and sums their products to S in float32. In units of a R b Z, S differs
 * from a b T by at most the sum of
 *
 *     2^-11                   rounding b z
 *     2^-11                   rounding a x, unless the row came as float16
 *     2^-22                   the product of those two errors
 *     2^-27 sqrt(d)           elements below 2^-14 on either side, even if they are flushed
 *     1.01 (d + 16) 2^-22     the tensor cores' sum; see below
 *     1.01 2^-16              the number of a block in the last 7 bits of S
 *     1.01 (d + 4) 2^-23      x.z against T, which is at most R G
 *     2^-23                   rounding in the comparison with the highest S, for each side
 *
 * which is less than the factor of tensor_error below. Call that much E. The rule's winner has the
 * highest T, so its S is at least the highest S less 2 E, and so is the highest S of its quad.
 *
 * One term is an assumption, because NVIDIA does not document how tensor cores add. It is that a
 * sum of d products errs by at most (d + 16) 2^-22 of the sum of their magnitudes. Hardware that
 * cuts every addend to 23 bits below the largest meets this twice over. probe.c tests it on each
 * card.
 */
#ifndef CMILL_ASSIGN_TENSOR_BOUND_H
#define CMILL_ASSIGN_TENSOR_BOUND_H

#include <stdbool.h>
#include <stddef.h>

/* The assumption: a share of the sum of the products' magnitudes. */
static inline double tensor_sum_error(size_t width) {
    return ((double)width + 16) * 0x1p-22;
}

/* E / (a R b Z), for widths up to 1,024. */
static inline double tensor_error(size_t width, bool rows_are_halves) {
    return (rows_are_halves ? 0x1p-11 : 0x1p-10) + 2 * tensor_sum_error(width) + 0x1p-15;
}

/* Z, from the largest G. */
static inline double longest_centred(double largest_radius, size_t width) {
    return largest_radius / (1.01 * ((double)width + 4) * 0x1p-23);
}

#endif
