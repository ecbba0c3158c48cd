/* Small arithmetic and compiler helpers. */
#ifndef CMILL_BASE_UTIL_H
#define CMILL_BASE_UTIL_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE static __attribute__((noinline))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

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

static inline uint64_t divide_up(uint64_t value, uint64_t step) {
    return value / step + (value % step != 0);
}

static inline uint64_t round_up(uint64_t value, uint64_t step) {
    return divide_up(value, step) * step;
}

/* The last of `count` ascending values that is at most `value`, which the first is. */
static inline size_t last_at_most(const uint64_t *values, size_t count, uint64_t value) {
    size_t low = 0;
    for (size_t high = count; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;
        *(values[middle] <= value ? &low : &high) = middle;
    }
    return low;
}

/* The address may lie outside any object, since a prefetch cannot fault. */
#define PREFETCH(base, bytes, locality)                                                            \
    __builtin_prefetch((const void *)((uintptr_t)(base) + (bytes)), 0, locality)

ALWAYS_INLINE void prefetch_to_l1(const void *base, size_t bytes) {
    PREFETCH(base, bytes, 3);
}

ALWAYS_INLINE void prefetch_to_l2(const void *base, size_t bytes) {
    PREFETCH(base, bytes, 2);
}

/* SplitMix64: any seed will do. Not for secrets. */
static inline uint64_t next_random(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

/* Below `bound`, by scaling; the bias is at most bound / 2^64. */
static inline uint64_t random_below(uint64_t *state, uint64_t bound) {
    return (uint64_t)(__extension__(unsigned __int128) next_random(state) * bound >> 64);
}

/* Folds bytes into a hash. Not for secrets, nor for much data. */
static inline uint64_t mix_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        hash += ((const uint8_t *)bytes)[i];
        hash = next_random(&hash);
    }
    return hash;
}

/* Uniform in [-1, 1). */
static inline float next_random_float(uint64_t *state) {
    return (float)(next_random(state) >> 40) * 0x1p-23F - 1;
}

#endif
