/* Compiler hints, small integer arithmetic, and a random number generator. */
#ifndef CMILL_BASE_UTIL_H
#define CMILL_BASE_UTIL_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE static __attribute__((noinline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* For MinGW's gcc, plain `printf` means the formats of a C runtime that is older than C99. */
#ifdef __clang__
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#endif

/* Put UNROLL before a loop to unroll it fully, or UNROLL_BY to unroll it so many times. */
#define PRAGMA(text) _Pragma(#text)
#define UNROLL_BY(times) PRAGMA(GCC unroll times)
#ifdef __clang__
#define UNROLL PRAGMA(clang loop unroll(full))
#else
#define UNROLL UNROLL_BY(64)
#endif

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
enum { CACHE_LINE = 64 };

static inline uint64_t min_u64(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

/* Divides and rounds up. It cannot overflow, whatever the value. */
static inline uint64_t divide_up(uint64_t value, uint64_t step) {
    return value / step + (value % step != 0);
}

/* Returns the smallest multiple of `step` that is not below `value`. */
static inline uint64_t round_up(uint64_t value, uint64_t step) {
    return divide_up(value, step) * step;
}

/* Returns the index of the last of `count` ascending values that is at most `value`. The first of
 * them must be at most `value`. */
static inline size_t last_at_most(const uint64_t *values, size_t count, uint64_t value) {
    size_t low = 0, high = count;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        if (values[middle] <= value)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* Prefetches the address that is `bytes` past `base`. It may lie outside any object, since a
 * prefetch cannot fault. */
#define PREFETCH(base, bytes, locality)                                                            \
    __builtin_prefetch((const void *)((uintptr_t)(base) + (bytes)), 0, locality)

ALWAYS_INLINE void prefetch_to_l1(const void *base, size_t bytes) {
    PREFETCH(base, bytes, 3);
}

ALWAYS_INLINE void prefetch_to_l2(const void *base, size_t bytes) {
    PREFETCH(base, bytes, 2);
}

/* Advances the state and returns the next number of SplitMix64. Any seed will do. Do not use it for
 * secrets. */
static inline uint64_t next_random(uint64_t *state) {
    *state += 0x9e3779b97f4a7c15;
    uint64_t z = *state;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

/* Returns a random number below `bound`. It scales a 64-bit one, so the bias is at most bound /
 * 2^64. */
static inline uint64_t random_below(uint64_t *state, uint64_t bound) {
    return (uint64_t)(__extension__(unsigned __int128) next_random(state) * bound >> 64);
}

/* Folds bytes into a hash, and returns the new hash. It is not secure, and takes one byte at a
 * time, so use digest.h for much data. */
static inline uint64_t mix_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        hash += ((const uint8_t *)bytes)[i];
        hash = next_random(&hash);
    }
    return hash;
}

/* Returns a random float that is uniform in [-1, 1). */
static inline float next_random_float(uint64_t *state) {
    return (float)(next_random(state) >> 40) * 0x1p-23F - 1;
}

#endif
