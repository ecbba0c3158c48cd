/* Names the element types of arrays, and converts runs of elements to float32 and float64. */
#include "base/element.h"

#include "base/ascii.h"
#include "base/util.h"

#include <string.h>

static const struct {
    const char *name;
    size_t size;
} types[] = {
    [CMILL_F16] = {"f16", 2}, [CMILL_F32] = {"f32", 4}, [CMILL_F64] = {"f64", 8},
    [CMILL_I8] = {"i8", 1},   [CMILL_I16] = {"i16", 2}, [CMILL_I32] = {"i32", 4},
    [CMILL_I64] = {"i64", 8}, [CMILL_U8] = {"u8", 1},   [CMILL_U16] = {"u16", 2},
    [CMILL_U32] = {"u32", 4}, [CMILL_U64] = {"u64", 8},
};

size_t cmill_element_size(cmill_type type) {
    return (size_t)type < COUNT_OF(types) ? types[type].size : 0;
}

const char *cmill_element_name(cmill_type type) {
    return types[type].name;
}

cmill_type cmill_element_named(const char *name) {
    for (size_t type = CMILL_F16; type < COUNT_OF(types); type++)
        if (ascii_equal_ignoring_case(name, types[type].name)) return (cmill_type)type;
    return 0;
}

#define CONVERT_LOOP(stored, convert, step)                                                        \
    for (size_t i = 0; i < count; i++) {                                                           \
        stored element;                                                                            \
        memcpy(&element, (const char *)from + (int64_t)i * (step), sizeof element);                \
        to[i] = convert(element);                                                                  \
    }

/* Converts `count` elements of the C type `stored`. Adjacent elements get a loop of their own with
 * a constant stride, which the compiler vectorises. */
#define CONVERT(stored, convert)                                                                   \
    if (stride == sizeof(stored)) {                                                                \
        CONVERT_LOOP(stored, convert, (int64_t)sizeof(stored))                                     \
    } else {                                                                                       \
        CONVERT_LOOP(stored, convert, stride)                                                      \
    }

void cmill_elements_to_f64(double *restrict to, const void *restrict from, cmill_type type,
                           int64_t stride, size_t count) {
    switch (type) {
    case CMILL_F16: CONVERT(uint16_t, half_to_float) break;
    case CMILL_F32: CONVERT(float, (double)) break;
    case CMILL_F64: CONVERT(double, (double)) break;
    case CMILL_I8: CONVERT(int8_t, (double)) break;
    case CMILL_I16: CONVERT(int16_t, (double)) break;
    case CMILL_I32: CONVERT(int32_t, (double)) break;
    case CMILL_I64: CONVERT(int64_t, (double)) break;
    case CMILL_U8: CONVERT(uint8_t, (double)) break;
    case CMILL_U16: CONVERT(uint16_t, (double)) break;
    case CMILL_U32: CONVERT(uint32_t, (double)) break;
    default: CONVERT(uint64_t, (double)) break;
    }
}

void cmill_elements_to_f32(float *restrict to, const void *restrict from, cmill_type type,
                           int64_t stride, size_t count) {
    switch (type) {
    case CMILL_F16: CONVERT(uint16_t, half_to_float) break;
    case CMILL_F32: CONVERT(float, (float)) break;
    default: CONVERT(double, (float)) break;
    }
}

#define SWAP_LOOP(word, swap)                                                                      \
    for (size_t i = 0; i < count; i++) {                                                           \
        word element;                                                                              \
        memcpy(&element, (char *)elements + i * sizeof element, sizeof element);                   \
        element = swap(element);                                                                   \
        memcpy((char *)elements + i * sizeof element, &element, sizeof element);                   \
    }

void cmill_elements_swap_bytes(void *elements, size_t size, size_t count) {
    switch (size) {
    case 2: SWAP_LOOP(uint16_t, __builtin_bswap16) break;
    case 4: SWAP_LOOP(uint32_t, __builtin_bswap32) break;
    case 8: SWAP_LOOP(uint64_t, __builtin_bswap64) break;
    default: break;
    }
}
