/* A few evenly spaced lines, whose blocks are shared out among threads and GPUs. */
#ifndef CMILL_INTEGRATE_SHARED_LINES_H
#define CMILL_INTEGRATE_SHARED_LINES_H

#include "base/element.h"
#include "integrate/piece.h"
#include "os/input_file.h"
#include "scheduler/scheduler.h"

/* Whole blocks of any type, and small enough to stay in the second-level cache. */
#define READ_BYTES ((uint64_t)2 * BLOCK_SAMPLES * sizeof(double))

typedef struct {
    const integral_plan *plan;
    sample_layout layout;
    size_t line_count;
    int64_t offsets[MAX_BLOCK_LINES];    /* of each line's first sample, in bytes */
    uint64_t positions[MAX_BLOCK_LINES]; /* of the same, among all the samples */
    uint64_t row_step;                   /* of positions */

    const char *memory; /* or, with adjacent samples: */
    const input_file *file;
    bool is_big_endian, map;

    weighted_sum *totals;
} shared_lines;

/* Results are in the order of the lines. */
cmill_status cmill_shared_lines_integrate(api_call *call, shared_lines *lines, line_results results,
                                          findings *found);

/* ---- Between the CPU's part and the GPU's ---- */

typedef struct {
    double staging[BLOCK_SAMPLES];
    uint8_t read[READ_BYTES];
    weighted_sum total; /* of the lease in hand */
} integration_scratch;

/* From the file, in the host's byte order. */
static inline cmill_status read_from_file(const shared_lines *lines, size_t line, uint64_t first,
                                          uint64_t count, void *to, cmill_error *error) {
    const size_t size = cmill_element_size(lines->layout.type);
    TRY(cmill_input_read(lines->file, to, count * size,
                         (uint64_t)lines->offsets[line] + first * size, error));
    if (lines->is_big_endian) cmill_elements_swap_bytes(to, size, count);
    return CMILL_OK;
}

/* For float32 samples only. */
extern const gpu_work cmill_integrate_gpu_work;
extern const self_test cmill_integrate_self_test;

#endif
