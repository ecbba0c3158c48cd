/* The CPU kernels for integration. The sum of a block is here, and the sums of panels come from
 * strips_lanes.h and panels_lanes.h. */
#include "integrate/kernel.h"

#include "integrate/strips_lanes.h"
#include "simd/lanes.h"

#define VECTORS (ACCUMULATORS / LANES64)

/* The CPU's own prefetcher follows each page separately, so the next block is prefetched as this
 * many streams at once. Reading from memory on Ice Lake, one stream gives 11 GB/s, 3 give 13.7 and
 * 12 give 15.5. */
enum { STREAMS = 12 };

/* The samples in one step of the inner loop. They fill whole cache lines in either type. */
enum { STEP_SAMPLES = 2 * ACCUMULATORS };

ALWAYS_INLINE void sum_block(double sums[ACCUMULATORS], const char *samples, size_t strips,
                             size_t sample_size) {
    const size_t block_size = BLOCK_SAMPLES * sample_size, step_size = STEP_SAMPLES * sample_size;
    const size_t step_cache_lines = step_size / CACHE_LINE,
                 steps_per_turn = STREAMS / step_cache_lines;
    f64v block[VECTORS] = {0};
    for (size_t strip = 0, step = 0; strip < strips; strip++) {
        f64v partial[VECTORS] = {0};
        UNROLL_BY(1)
        for (size_t left = STRIP_SAMPLES / STEP_SAMPLES; left > 0; left--, step++) {
            const size_t stream = step % steps_per_turn * step_cache_lines,
                         cache_line = step / steps_per_turn;
            UNROLL
            for (size_t i = 0; i < step_cache_lines; i++)
                prefetch_to_l1(samples, block_size + (stream + i) * (block_size / STREAMS) +
                                            cache_line * CACHE_LINE);
            UNROLL
            for (size_t i = 0; i < 2 * VECTORS; i++) {
                const char *from = samples + step * step_size + i * LANES64 * sample_size;
                partial[i % VECTORS] +=
                    sample_size == sizeof(float) ? f64v_load_f32(from) : f64v_load(from);
            }
        }
        UNROLL
        for (size_t i = 0; i < VECTORS; i++) block[i] += partial[i];
    }
    memcpy(sums, block, sizeof block);
}

static void sum_f32(double sums[ACCUMULATORS], const void *samples, size_t strips) {
    sum_block(sums, samples, strips, sizeof(float));
}

static void sum_f64(double sums[ACCUMULATORS], const void *samples, size_t strips) {
    sum_block(sums, samples, strips, sizeof(double));
}

const integrate_kernel KERNEL_NAME(cmill_integrate_kernel) = {.sum_f32 = sum_f32,
                                                              .sum_f64 = sum_f64,
                                                              .sum_strips = sum_strips,
                                                              .sum_panels = sum_panels,
                                                              .take_steps = take_steps,
                                                              .steps_are_alike = steps_are_alike};
