/* The loops that measure a core's limits. This file is compiled once for each instruction set. */
#include "limits/kernel.h"

#include "simd/sha_streams.h"

enum { TURNS = 100000, CHAINS = 12 };

#if defined(__x86_64__)
#define REGISTER "v"
#elif defined(__aarch64__)
#define REGISTER "w"
#else
#define REGISTER "m"
#endif

/* Both macros make the compiler put the vector in a register at this point. PIN also makes it
 * forget the vector's value, so that it cannot optimise the loop away. */
#define USE(vector) __asm__ volatile("" : : REGISTER(vector))
#define PIN(vector) __asm__ volatile("" : "+" REGISTER(vector))

ALWAYS_INLINE double run_chains(u32v (*step)(u32v chain, u32v operand, size_t i)) {
    enum { STEPS = 4 * CHAINS };
    u32v chains[CHAINS] = {0}, operand = u32v_iota();
    for (size_t turn = 0; turn < TURNS; turn++) {
        UNROLL
        for (size_t i = 0; i < STEPS; i++) {
            PIN(operand);
            u32v chain = step(chains[i % CHAINS], operand, i);
            PIN(chain);
            chains[i % CHAINS] = chain;
        }
    }
    return (double)TURNS * STEPS * VECTOR_BYTES;
}

static inline u32v add_or_xor(u32v chain, u32v operand, size_t i) {
    return i % 2 ? chain + operand : chain ^ operand;
}

static double vector_bytes(void) {
    return run_chains(add_or_xor);
}

#ifdef DOT_BYTE_LEVELS
static inline u32v multiply(u32v chain, u32v operand, size_t i) {
    (void)i;
    return (u32v)dot_bytes((byte_sums)chain, operand, operand);
}

static double byte_products(void) {
    return run_chains(multiply);
}
#endif

#ifdef WITH_SHA256
/* No step waits for another: each starts from the same state. */
static double sha_rounds(void) {
    enum { STEPS = 24 };
    typedef uint32_t quad __attribute__((vector_size(16)));
    union {
        sha_stream stream;
        quad halves[2];
    } start = {0}, next;
    sha_streams_begin();
    for (size_t turn = 0; turn < TURNS; turn++) {
        UNROLL
        for (size_t i = 0; i < STEPS; i++) {
            PIN(start.halves[0]);
            next = start;
            sha_stream_step(&next.stream, (uint32_t[4]){1, 2, 3, 4});
            USE(next.halves[0]);
            USE(next.halves[1]);
        }
    }
    return (double)TURNS * STEPS * SHA_STEP;
}
#endif

static void read_streams(const uint8_t *memory, size_t size, size_t streams) {
    const size_t length = size / streams / CACHE_LINE * CACHE_LINE;
    u32v sum = {0};
    for (size_t at = 0; at < length; at += CACHE_LINE)
        for (const uint8_t *line = memory + at; line < memory + streams * length; line += length) {
            prefetch_to_l1(line, (size_t)8 * CACHE_LINE);
            sum ^= u32v_load(line);
        }
    USE(sum);
}

const limits_kernel KERNEL_NAME(cmill_limits_kernel) = {
    .vector_bytes = vector_bytes,
#ifdef DOT_BYTE_LEVELS
    .byte_products = byte_products,
#endif
#ifdef WITH_SHA256
    .sha_rounds = sha_rounds,
#endif
    .read = read_streams,
};
