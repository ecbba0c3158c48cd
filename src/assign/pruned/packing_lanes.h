/* Rounds vectors for the screen of pruned assignment, and proves the screen's error bound.
 *
 * The screen multiplies bytes where the instruction set can, and floats elsewhere. It has centroids
 * in the lanes and repeats a row across them, which is the reverse of the main screens, because a
 * list meets only a few rows at a time. So here the rows are the operand that is shifted.
 *
 * Write |v| for the Euclidean norm and eps for 2^-24. A row x, a centroid c and the origin m all
 * have norms of at most 2, and the width d is at most 2^15. With y = x - m and z = c - m,
 *
 *     x.c = y.z + m.z + x.m,
 *
 * and the last term is the same for every centroid. The byte screen rounds y = s q + e and
 * z = t p + f to whole q and p, and sums q.p exactly, within the limits that ../bound.h explains.
 * Its estimate is s t q.p + m.z, which by Cauchy-Schwarz is off by at most
 *
 *     |y| |f| + |e| (|z| + |f|)  <=  max(|y|, |e| / k) (|f| + k (|z| + |f|))      for any k > 0.
 *
 * The first factor is the row's radius and the second the centroid's. The float screen is off by at
 * most 1.01 d eps |y| |z|, so its radii are |y| and d eps |z|. RADIUS_MARGIN covers that 1.01, the
 * float32 norms, and the rounding of the radii's product. No estimate passes 80, so all the other
 * roundings together, the exact score's own included, are below 2^9 eps. PRUNED_SLACK is twice
 * that, for the two scores that are compared. */
#ifndef CMILL_ASSIGN_PRUNED_PACKING_LANES_H
#define CMILL_ASSIGN_PRUNED_PACKING_LANES_H

#include "assign/products_lanes.h"

#define PRUNED_SLACK 0x1p-14F

#ifdef DOT_BYTE_LEVELS
#define PRUNED_SCREEN SCREEN_BYTES
#else
#define PRUNED_SCREEN SCREEN_FLOATS
#endif

/* A record is a sequence of 32-bit words: the steps of the product, and then these three floats. */
enum { TERM_STEP, TERM_BIAS, TERM_RADIUS, TERM_COUNT };

/* Records are transposed four words at a time. */
ALWAYS_INLINE size_t record_words(size_t width) {
    return round_up(packed_steps(width, PRUNED_SCREEN) + TERM_COUNT, 4);
}

static size_t record_size(size_t width) {
    return record_words(width) * sizeof(uint32_t);
}

/* Returns the bytes that round_vector writes, which are whole vectors of elements. */
ALWAYS_INLINE size_t rounded_size(size_t width) {
    return round_up(width, LANES32) * 4 / step_elements(PRUNED_SCREEN);
}

typedef struct {
    float whole;   /* the norm of the vector as it was given */
    float centred; /* |y| or |z| */
    float step;    /* s or t */
    float lost;    /* |e| or |f| */
} rounding;

#ifdef DOT_BYTE_LEVELS
typedef uint8_t narrow_bytes __attribute__((vector_size(VECTOR_BYTES / 4)));

/* Returns the smallest step at which the elements, and any 16-bit sums of products, are in range.
 */
ALWAYS_INLINE float choose_step(const float *centred, size_t width, float levels) {
    f32v largest = {0};
    for (size_t at = 0; at < width; at += LANES32)
        largest = f32v_max(largest, f32v_abs(f32v_load(centred + at)));
    float step = f32v_highest(largest) * (1 / levels);
#ifdef DOT_IN_HALVES
    const u32v in_first_half = (u32v)(u32v_iota() % 4 < 2);
    for (size_t first = 0; first < width; first += SEGMENT) {
        f32v squares = {0};
        for (size_t at = first; at < min_u64(first + SEGMENT, width); at += LANES32)
            squares = f32v_multiply_add(f32v_load(centred + at), f32v_load(centred + at), squares);
        const float one = f32v_sum((f32v)((u32v)squares & in_first_half));
        const float other = f32v_sum((f32v)((u32v)squares & ~in_first_half));
        const float needed = sqrtf(one > other ? one : other) * (1 / HALF_NORM_LIMIT);
        if (needed > step) step = needed;
    }
#endif
    return step > 0x1p-40F ? step : 0x1p-40F;
}

/* Rounds the elements to bytes within `levels` of `shift`. */
ALWAYS_INLINE void round_to_bytes(uint8_t *to, rounding *result, const float *centred, size_t width,
                                  float levels, uint32_t shift) {
    result->step = choose_step(centred, width, levels);
    const float steps_per_unit = 1 / result->step;
    f32v lost = {0};
    for (size_t at = 0; at < width; at += LANES32) {
        const f32v steps = f32v_load(centred + at) * steps_per_unit;
        const f32v shifted = steps + ROUNDING_SHIFT, error = steps - (shifted - ROUNDING_SHIFT);
        lost = f32v_multiply_add(error, error, lost);
        const narrow_bytes bytes = __builtin_convertvector((u32v)shifted + shift, narrow_bytes);
        memcpy(to + at, &bytes, sizeof bytes);
    }
    result->lost = sqrtf(f32v_sum(lost)) * result->step;
}
#endif

/* Subtracts the origin and writes the result to `to`, as the screen multiplies it. It also leaves
 * the result in `centred` as floats. Both have room for whole vectors of elements. */
ALWAYS_INLINE rounding round_vector(uint8_t *to, float *centred, const float *vector,
                                    const float *origin, size_t width, bool is_row) {
    /* A last, partial vector is padded with zeros in `centred`, and read from there. */
    const size_t tail = width / LANES32 * LANES32;
    if (tail < width) {
        f32v_store(centred + tail, f32v_splat(0));
        memcpy(centred + tail, vector + tail, (width - tail) * sizeof *vector);
    }
    f32v whole = {0}, squares = {0};
    for (size_t at = 0; at < width; at += LANES32) {
        const f32v given = f32v_load(at < tail ? vector + at : centred + at);
        const f32v moved = given - f32v_load(origin + at);
        whole = f32v_multiply_add(given, given, whole);
        squares = f32v_multiply_add(moved, moved, squares);
        f32v_store(centred + at, moved);
    }
    rounding result = {
        .whole = sqrtf(f32v_sum(whole)), .centred = sqrtf(f32v_sum(squares)), .step = 1};
#ifdef DOT_BYTE_LEVELS
    round_to_bytes(to, &result, centred, width, is_row ? DOT_BYTE_LEVELS : ROW_LEVELS,
                   is_row ? DOT_BYTE_SHIFT : 0);
#else
    (void)is_row;
    memcpy(to, centred, rounded_size(width));
#endif
    return result;
}

ALWAYS_INLINE float radius_of_row(rounding row) {
    const float balanced = row.lost * (float)(1 / BALANCE);
    return RADIUS_MARGIN * (row.centred > balanced ? row.centred : balanced);
}

#ifdef DOT_BYTE_LEVELS
/* Returns the word with which a segment's sums start. It cancels the shift of the rows' bytes. */
static inline uint32_t opening_word(const int8_t *bytes, size_t count) {
    int halves[2] = {0};
    for (size_t i = 0; i < count; i += 4) {
        halves[0] -= DOT_BYTE_SHIFT * (bytes[i] + bytes[i + 1]);
        halves[1] -= DOT_BYTE_SHIFT * (bytes[i + 2] + bytes[i + 3]);
    }
#ifdef DOT_IN_HALVES
    return ((uint32_t)halves[0] & UINT16_MAX) | (uint32_t)halves[1] << 16;
#else
    return (uint32_t)(halves[0] + halves[1]);
#endif
}
#endif

static void pack_record(uint8_t *record, const float *vector, const float *origin, size_t width,
                        void *scratch) {
    float *centred = scratch;
    uint8_t *rounded = (uint8_t *)(centred + round_up(width, LANES32));
    const rounding result = round_vector(rounded, centred, vector, origin, width, false);
    float terms[TERM_COUNT] = {
        [TERM_STEP] = result.step, [TERM_BIAS] = (float)dot(origin, centred, width)};
#ifdef DOT_BYTE_LEVELS
    terms[TERM_RADIUS] = result.lost + (float)BALANCE * (result.centred + result.lost);
    for (size_t first = 0; first < width; first += SEGMENT) {
        const size_t count = min_u64(SEGMENT, padded_width(width) - first);
        const uint32_t opening = opening_word((const int8_t *)rounded + first, count);
        uint8_t *segment = record + packed_steps(first, SCREEN_BYTES) * sizeof opening;
        memcpy(segment, &opening, sizeof opening);
        memcpy(segment + sizeof opening, rounded + first, count);
    }
#else
    terms[TERM_RADIUS] = (float)width * 0x1p-24F * result.centred;
    memcpy(record, rounded, padded_width(width) * sizeof(float));
#endif
    memcpy(record + packed_steps(width, PRUNED_SCREEN) * sizeof(uint32_t), terms, sizeof terms);
}

#endif
