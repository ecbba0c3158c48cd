/* Integrates a few evenly spaced lines by sharing their blocks among threads and GPUs. Each line is
 * one job of the scheduler's stage. The CPU code is in shared_lines.c and the GPU code in gpu.c. */
#ifndef CMILL_INTEGRATE_SHARED_LINES_H
#define CMILL_INTEGRATE_SHARED_LINES_H

#include "base/element.h"
#include "integrate/piece.h"
#include "os/input_file.h"
#include "scheduler/scheduler.h"

/* The size of one read from a file. It holds whole blocks of any sample type, and is small enough
 * to stay in the second-level cache. */
#define READ_BYTES ((uint64_t)2 * BLOCK_SAMPLES * sizeof(double))

typedef struct {
    const integral_plan *plan;
    sample_layout layout;
    size_t line_count;
    int64_t offsets[MAX_BLOCK_LINES];    /* where each line starts, in bytes */
    uint64_t positions[MAX_BLOCK_LINES]; /* the position of each line's first sample */
    uint64_t row_step;                   /* how much a position grows with each row */

    /* The samples are in `file` if that is set, where they must be adjacent, or else in `memory`.
     */
    const char *memory;
    const input_file *file;
    bool is_big_endian, map;

    weighted_sum *totals; /* one for each line, while the stage runs */
} shared_lines;

/* Integrates all the lines, and stores their results in the same order. */
cmill_status cmill_shared_lines_integrate(api_call *call, shared_lines *lines, line_results results,
                                          findings *found);

/* ---- Shared by shared_lines.c and gpu.c ---- */

typedef struct {
    double staging[BLOCK_SAMPLES];
    uint8_t read[READ_BYTES];
    weighted_sum total; /* the sum of the current lease */
} integration_scratch;

/* Reads `count` samples of a line from sample `first` on, and converts them to the host's byte
 * order. */
static inline cmill_status read_from_file(const shared_lines *lines, size_t line, uint64_t first,
                                          uint64_t count, void *to, cmill_error *error) {
    const size_t size = cmill_element_size(lines->layout.type);
    TRY(cmill_input_read(lines->file, to, count * size,
                         (uint64_t)lines->offsets[line] + first * size, error));
    if (lines->is_big_endian) cmill_elements_swap_bytes(to, size, count);
    return CMILL_OK;
}

/* The GPU code takes only float32 samples. */
extern const gpu_work cmill_integrate_gpu_work;
extern const self_test cmill_integrate_self_test;

#endif
