/* Bitwise functions of three vectors, written with ordinary operators for the instruction sets that
 * have no three-input instructions. */
#ifndef CMILL_SIMD_BITWISE_H
#define CMILL_SIMD_BITWISE_H

ALWAYS_INLINE u32v u32v_xor3(u32v a, u32v b, u32v c) {
    return a ^ b ^ c;
}

ALWAYS_INLINE u64v u64v_xor3(u64v a, u64v b, u64v c) {
    return a ^ b ^ c;
}

/* Takes each bit from `ones` where `mask` has a one, and from `zeros` where it has a zero. */
ALWAYS_INLINE u32v u32v_choose(u32v mask, u32v ones, u32v zeros) {
    return ((ones ^ zeros) & mask) ^ zeros;
}

/* Sets each bit that is set in at least two of the inputs. In SHA-256, one round's a ^ b is the
 * next round's b ^ c, so the compiler reuses it and this form costs only three operations. */
ALWAYS_INLINE u32v u32v_majority(u32v a, u32v b, u32v c) {
    return ((a ^ b) & (b ^ c)) ^ b;
}

ALWAYS_INLINE u64v u64v_xor_andnot(u64v a, u64v inverted, u64v c) {
    return a ^ (~inverted & c);
}

#endif
