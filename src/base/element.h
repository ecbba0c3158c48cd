/* The element types of arrays: their names, sizes and conversions. */
#ifndef CMILL_BASE_ELEMENT_H
#define CMILL_BASE_ELEMENT_H

#include "checkmill/core.h"

#include <string.h>

#define ELEMENT_NAMES "f16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64"

/* Returns the size of an element in bytes, or 0 if `type` is not a valid type. */
size_t cmill_element_size(cmill_type type);

/* Returns the name of a type, such as "f32". `type` must be valid. */
const char *cmill_element_name(cmill_type type);

/* Returns the type that one of ELEMENT_NAMES stands for, in any letter case, or else 0. */
cmill_type cmill_element_named(const char *name);

static inline bool element_is_float(cmill_type type) {
    return type == CMILL_F16 || type == CMILL_F32 || type == CMILL_F64;
}

/* Converts a float16 exactly. It selects with masks instead of branches, so that loops over it
 * vectorise. It also never computes with a subnormal float, which many CPUs handle slowly. */
static inline float half_to_float(uint16_t half) {
    const uint32_t magnitude = half & 0x7fffU, rebias = (127U - 15) << 23;
    const uint32_t is_special = -(uint32_t)(magnitude >= 0x7c00);
    const uint32_t is_subnormal = -(uint32_t)(magnitude < 0x0400);
    const union {
        float value;
        uint32_t bits;
    } subnormal = {.value = (float)(int32_t)magnitude * 0x1p-24F};
    /* Adding the difference of the biases twice takes an infinity or NaN to the top exponent. */
    const uint32_t normal = (magnitude << 13) + rebias + (rebias & is_special);
    const uint32_t bits =
        (half & 0x8000U) << 16 | (subnormal.bits & is_subnormal) | (normal & ~is_subnormal);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Converts `count` elements that lie `stride` bytes apart, at any alignment, to float64. */
void cmill_elements_to_f64(double *to, const void *from, cmill_type type, int64_t stride,
                           size_t count);

/* Converts elements to float32 in the same way. `type` must be one of the float types. */
void cmill_elements_to_f32(float *to, const void *from, cmill_type type, int64_t stride,
                           size_t count);

/* Reverses, in place, the byte order of `count` adjacent elements of `size` bytes each. */
void cmill_elements_swap_bytes(void *elements, size_t size, size_t count);

#endif
