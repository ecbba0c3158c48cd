/* The vector operations for Arm's NEON, with or without its SHA-3 and dot-product extensions.
 * portable.h documents what each one does. Include simd/lanes.h rather than this file. */
#ifndef CMILL_SIMD_NEON_H
#define CMILL_SIMD_NEON_H

#include <arm_neon.h>

#define VECTOR_REGISTERS 32

ALWAYS_INLINE u32v u32v_choose(u32v mask, u32v ones, u32v zeros) {
    return (u32v)vbslq_u32((uint32x4_t)mask, (uint32x4_t)ones, (uint32x4_t)zeros);
}

ALWAYS_INLINE u32v u32v_majority(u32v a, u32v b, u32v c) {
    return u32v_choose(a ^ b, c, b);
}

#ifdef WITH_SHA3
ALWAYS_INLINE u32v u32v_xor3(u32v a, u32v b, u32v c) {
    return (u32v)veor3q_u32((uint32x4_t)a, (uint32x4_t)b, (uint32x4_t)c);
}

ALWAYS_INLINE u64v u64v_xor3(u64v a, u64v b, u64v c) {
    return (u64v)veor3q_u64((uint64x2_t)a, (uint64x2_t)b, (uint64x2_t)c);
}

ALWAYS_INLINE u64v u64v_xor_andnot(u64v a, u64v inverted, u64v c) {
    return (u64v)vbcaxq_u64((uint64x2_t)a, (uint64x2_t)c, (uint64x2_t)inverted);
}

#define XOR_ROR(a, b, bits) vxarq_u64((uint64x2_t)(a), (uint64x2_t)(b), bits)
#else
ALWAYS_INLINE u32v u32v_xor3(u32v a, u32v b, u32v c) {
    return a ^ b ^ c;
}

ALWAYS_INLINE u64v u64v_xor3(u64v a, u64v b, u64v c) {
    return a ^ b ^ c;
}

ALWAYS_INLINE u64v u64v_xor_andnot(u64v a, u64v inverted, u64v c) {
    return a ^ (~inverted & c);
}

#define XOR_ROR(a, b, bits)                                                                        \
    vsriq_n_u64((uint64x2_t)(((a) ^ (b)) << (64 - (bits))), (uint64x2_t)((a) ^ (b)), bits)
#endif

/* The instructions in XOR_ROR accept their bit count only as a literal, so u64v_xor_ror switches
 * over all 63 counts. Once the caller's loop is unrolled, the count is a constant and the compiler
 * keeps only one case. */
#define ROR_CASE(n)                                                                                \
    case n:                                                                                        \
        return (u64v)XOR_ROR(a, b, n);
#define ROR_CASES_3(n) ROR_CASE(n) ROR_CASE((n) + 1) ROR_CASE((n) + 2)
#define ROR_CASES_9(n) ROR_CASES_3(n) ROR_CASES_3((n) + 3) ROR_CASES_3((n) + 6)
#define ROR_CASES_27(n) ROR_CASES_9(n) ROR_CASES_9((n) + 9) ROR_CASES_9((n) + 18)

ALWAYS_INLINE u64v u64v_xor_ror(u64v a, u64v b, unsigned bits) {
#ifndef WITH_SHA3
    if (bits == 32) return (u64v)vrev64q_u32((uint32x4_t)(a ^ b));
#endif
    switch (bits) { ROR_CASES_27(1) ROR_CASES_27(28) ROR_CASES_9(55) default : return a ^ b; }
}

ALWAYS_INLINE u32v u32v_swap_bytes(u32v x) {
    return (u32v)vrev32q_u8((uint8x16_t)x);
}

ALWAYS_INLINE u64v u64v_multiply_low(u64v a, u64v b) {
    return (u64v)vmull_u32(vmovn_u64((uint64x2_t)a), vmovn_u64((uint64x2_t)b));
}

ALWAYS_INLINE uint32_t lane_bits(i32v truth) {
    return vaddvq_u32((uint32x4_t)(truth & (i32v){1, 2, 4, 8}));
}

ALWAYS_INLINE uint32_t u32v_at_most(u32v a, u32v b) {
    return lane_bits(a <= b);
}

ALWAYS_INLINE uint32_t f32v_at_least(f32v a, f32v b) {
    return lane_bits(a >= b);
}

ALWAYS_INLINE i32v i32v_max(i32v a, i32v b) {
    return (i32v)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
}

ALWAYS_INLINE f32v f32v_max(f32v a, f32v b) {
    return (f32v)vmaxq_f32((float32x4_t)a, (float32x4_t)b);
}

ALWAYS_INLINE float f32v_sum(f32v x) {
    return vaddvq_f32((float32x4_t)x);
}

ALWAYS_INLINE float f32v_highest(f32v x) {
    return vmaxvq_f32((float32x4_t)x);
}

ALWAYS_INLINE f32v f32v_sqrt(f32v x) {
    return (f32v)vsqrtq_f32((float32x4_t)x);
}

ALWAYS_INLINE f32v f32v_multiply_add(f32v a, f32v b, f32v c) {
    return (f32v)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
}

ALWAYS_INLINE f64v f64v_multiply_add(f64v a, f64v b, f64v c) {
    return (f64v)vfmaq_f64((float64x2_t)c, (float64x2_t)a, (float64x2_t)b);
}

ALWAYS_INLINE f64v f64v_load_f32(const void *from) {
    float32x2_t narrow;
    memcpy(&narrow, from, sizeof narrow);
    return (f64v)vcvt_f64_f32(narrow);
}

ALWAYS_INLINE f32v f32v_load_quads(const float *const rows[], size_t at) {
    return f32v_load(rows[0] + at);
}

ALWAYS_INLINE f32v f32v_zip_low(f32v a, f32v b) {
    return (f32v)vzip1q_f32((float32x4_t)a, (float32x4_t)b);
}

ALWAYS_INLINE f32v f32v_zip_high(f32v a, f32v b) {
    return (f32v)vzip2q_f32((float32x4_t)a, (float32x4_t)b);
}

ALWAYS_INLINE f64v f64v_zip_low(f64v a, f64v b) {
    return (f64v)vzip1q_f64((float64x2_t)a, (float64x2_t)b);
}

ALWAYS_INLINE f64v f64v_zip_high(f64v a, f64v b) {
    return (f64v)vzip2q_f64((float64x2_t)a, (float64x2_t)b);
}

ALWAYS_INLINE i16v i16v_max(i16v a, i16v b) {
    return (i16v)vmaxq_s16((int16x8_t)a, (int16x8_t)b);
}

ALWAYS_INLINE u8v i8v_abs(i8v x) {
    return (u8v)vabsq_s8((int8x16_t)x);
}

ALWAYS_INLINE void raise_32_bytes(uint8_t *bytes, const uint8_t *others) {
    vst1q_u8(bytes, vmaxq_u8(vld1q_u8(bytes), vld1q_u8(others)));
    vst1q_u8(bytes + 16, vmaxq_u8(vld1q_u8(bytes + 16), vld1q_u8(others + 16)));
}

ALWAYS_INLINE uint32_t sum_32_bytes(const uint8_t *bytes) {
    return vaddvq_u16(vpadalq_u8(vpaddlq_u8(vld1q_u8(bytes)), vld1q_u8(bytes + 16)));
}

#define LOOK_UP_BYTES
ALWAYS_INLINE u8v u8v_look_up(const uint8_t table[16], u8v indexes) {
    return (u8v)vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)indexes);
}

ALWAYS_INLINE u8v u8v_load_widened(const void *from, size_t lane_bytes) {
    uint64_t bytes = 0;
    memcpy(&bytes, from, VECTOR_BYTES / lane_bytes);
    const uint16x8_t pairs = vmovl_u8(vcreate_u8(bytes));
    if (lane_bytes == 2) return (u8v)pairs;
    const uint32x4_t quads = vmovl_u16(vget_low_u16(pairs));
    return lane_bytes == 4 ? (u8v)quads : (u8v)vmovl_u32(vget_low_u32(quads));
}

#ifdef WITH_DOTPROD
#define DOT_BYTE_LEVELS 127
#define DOT_BYTE_SHIFT 0

typedef i32v byte_sums;

ALWAYS_INLINE byte_sums dot_bytes(byte_sums sums, u32v shifted_bytes, u32v signed_bytes) {
    return (i32v)vdotq_s32((int32x4_t)sums, (int8x16_t)shifted_bytes, (int8x16_t)signed_bytes);
}
#endif

#endif
