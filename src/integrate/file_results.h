/* Stores the integrals of a file's lines in NPY files, in memory, or both. */
#ifndef CMILL_INTEGRATE_FILE_RESULTS_H
#define CMILL_INTEGRATE_FILE_RESULTS_H

#include "integrate/piece.h"
#include "os/output_file.h"
#include "table/sample_file.h"

typedef struct {
    output_file *file; /* NULL if it is not wanted */
    uint64_t data_offset;
} npy_output;

/* A zeroed struct owns nothing, and may be closed. Lines and samples are numbered in the order in
 * which y's file stores them. */
typedef struct {
    npy_header line_shape; /* the shape of y without the axis */
    npy_output values, running;
    output_file *running_csv, *plot; /* NULL if they are not wanted */

    /* These name the lines, if they are columns or are few, and x. They last as long as the inputs
     * are open. */
    const char *names[CMILL_MAX_Y_COLUMNS], *x_name;
    char numbers[CMILL_MAX_Y_COLUMNS][8];

    output_file files[4];
    size_t file_count;
    cmill_integral_results *held; /* the results in memory, or NULL if they are not wanted */
    line_results held_lines;
} file_results;

/* Opens the outputs that `files` names. It fails if an output is one of the two `inputs`, of which
 * the first is y's. The first length of `y` may be UNKNOWN_COUNT. */
cmill_status cmill_results_open(file_results *results, const cmill_integral_files *files,
                                const npy_header *y, size_t axis,
                                const sample_file *const inputs[2], cmill_error *error);

/* Allocates results in memory, with room for the lengths left out and the names if those are
 * wanted.
 */
cmill_status cmill_results_hold(file_results *results, bool has_omitted, bool has_names,
                                cmill_error *error);

/* Stores the integrals and error estimates of `count` lines from line `first` on. */
cmill_status cmill_results_put_lines(const file_results *results, uint64_t first, size_t count,
                                     line_results lines, cmill_error *error);

/* Writes `count` running integrals from position `first` on. */
cmill_status cmill_results_put_running(const file_results *results, uint64_t first, size_t count,
                                       const double *running, cmill_error *error);

/* Completes the output files and puts them in place. The shape of `y` must be fully known by now.
 * Unless `held` is NULL, it gets the results in memory, which the caller then owns. */
cmill_status cmill_results_commit(file_results *results, const npy_header *y,
                                  cmill_integral_results **held, cmill_error *error);

/* Releases everything, and discards any output that was not committed. */
void cmill_results_close(file_results *results);

#endif
