/* The element types of arrays: their names, sizes and conversions. */
#ifndef CMILL_BASE_ELEMENT_H
#define CMILL_BASE_ELEMENT_H

#include "checkmill/core.h"

#include <string.h>

#define ELEMENT_NAMES "f16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64"

/* Bytes; 0 if `type` is not a type. */
size_t cmill_element_size(cmill_type type);

/* `type` must be a type. */
const char *cmill_element_name(cmill_type type);

/* The type that one of ELEMENT_NAMES stands for, in any letter case, or 0. */
cmill_type cmill_element_named(const char *name);

static inline bool element_is_float(cmill_type type) {
    return type == CMILL_F16 || type == CMILL_F32 || type == CMILL_F64;
}

/* Without branches, so that loops over it vectorise, and without float subnormals, which many
 * CPUs handle slowly. */
static inline float half_to_float(uint16_t half) {
    const uint32_t magnitude = half & 0x7fffU, rebias = (127U - 15) << 23;
    const uint32_t is_special = -(uint32_t)(magnitude >= 0x7c00);
    const uint32_t is_subnormal = -(uint32_t)(magnitude < 0x0400);
    const union {
        float value;
        uint32_t bits;
    } subnormal = {.value = (float)(int32_t)magnitude * 0x1p-24F};
    const uint32_t normal = (magnitude << 13) + rebias + (rebias & is_special);
    const uint32_t bits =
        (half & 0x8000U) << 16 | (subnormal.bits & is_subnormal) | (normal & ~is_subnormal);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* These convert `count` elements that lie `stride` bytes apart, at any alignment. */
void cmill_elements_to_f64(double *to, const void *from, cmill_type type, int64_t stride,
                           size_t count);
/* For the float types only. */
void cmill_elements_to_f32(float *to, const void *from, cmill_type type, int64_t stride,
                           size_t count);

/* Turns adjacent elements of the other byte order into ours. */
void cmill_elements_swap_bytes(void *elements, size_t size, size_t count);

#endif
