/* Where the integrals of a file go: to NPY files, to memory, or both. */
#ifndef CMILL_INTEGRATE_FILE_RESULTS_H
#define CMILL_INTEGRATE_FILE_RESULTS_H

#include "integrate/piece.h"
#include "os/output_file.h"

typedef struct {
    output_file *file; /* NULL if it is not wanted */
    uint64_t data_offset;
} npy_output;

/* Zeroed, it holds nothing. Lines and samples are numbered in the order of y's file. */
typedef struct {
    npy_header line_shape; /* that of y, less the axis */
    npy_output values, running;
    output_file files[2];
    size_t file_count;
    cmill_integral_results *held;
    line_results held_lines;
} file_results;

/* No output may be one of the two `inputs`. The first length of `y` may be unknown. */
cmill_status cmill_results_open(file_results *results, const cmill_integral_files *files,
                                const npy_header *y, size_t axis, bool holds,
                                const input_file *const inputs[2], cmill_error *error);

cmill_status cmill_results_put_lines(const file_results *results, uint64_t first, size_t count,
                                     line_results lines, cmill_error *error);

cmill_status cmill_results_put_running(const file_results *results, uint64_t first, size_t count,
                                       const double *running, cmill_error *error);

/* `y` is known in full by now. Hands over what was held, if anything was. */
cmill_status cmill_results_commit(file_results *results, const npy_header *y,
                                  cmill_integral_results **held, cmill_error *error);

void cmill_results_close(file_results *results);

#endif
