/* Three-input logic for instruction sets that must spell it out. */
#ifndef CMILL_SIMD_BITWISE_H
#define CMILL_SIMD_BITWISE_H

ALWAYS_INLINE u32v u32v_xor3(u32v a, u32v b, u32v c) {
    return a ^ b ^ c;
}

ALWAYS_INLINE u64v u64v_xor3(u64v a, u64v b, u64v c) {
    return a ^ b ^ c;
}

/* Each bit from `ones` where `mask` has a one, else from `zeros`. */
ALWAYS_INLINE u32v u32v_choose(u32v mask, u32v ones, u32v zeros) {
    return ((ones ^ zeros) & mask) ^ zeros;
}

/* In SHA-256 this round's a ^ b is the next round's b ^ c, so it costs three operations. */
ALWAYS_INLINE u32v u32v_majority(u32v a, u32v b, u32v c) {
    return ((a ^ b) & (b ^ c)) ^ b;
}

ALWAYS_INLINE u64v u64v_xor_andnot(u64v a, u64v inverted, u64v c) {
    return a ^ (~inverted & c);
}

#endif
