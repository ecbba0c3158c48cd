/* Writes the NPY outputs of a file's integration, and fills in the results that are returned in
 * memory. */
#include "integrate/file_results.h"

#include "base/error.h"
#include "table/sample_file.h"

#include <stdlib.h>
#include <string.h>

static cmill_status write_header(npy_output *output, const npy_header *shape, cmill_error *error) {
    if (!output->file) return CMILL_OK;
    char header[NPY_MAX_WRITTEN_HEADER];
    output->data_offset = cmill_npy_format_header(header, CMILL_F64, shape->fortran_order,
                                                  shape->dimensions, shape->shape);
    return cmill_output_write(output->file, header, output->data_offset, 0, error);
}

static cmill_status open_output(file_results *results, npy_output *output, const char *path,
                                const npy_header *shape, const input_file *const inputs[2],
                                cmill_error *error) {
    if (!path) return CMILL_OK;
    output_file *file = &results->files[results->file_count++];
    output->file = file;
    TRY(cmill_output_open(file, path, error));
    for (size_t i = 0; i < 2; i++)
        TRY(cmill_output_check_not_input(file, inputs[i]->identity, error));
    if (file != results->files && !file->is_device &&
        strcmp(file->target, results->files->target) == 0)
        return FAIL_INPUT(error, PATH_FORMAT " is named for both outputs; give two files", path);
    return write_header(output, shape, error);
}

/* Allocates the results in memory as one block: the struct, the shape, the values and the
 * estimates. */
static cmill_status hold_lines(file_results *results, cmill_error *error) {
    const npy_header *shape = &results->line_shape;
    const uint64_t lines = cmill_samples_count(shape),
                   shape_size = shape->dimensions * sizeof(uint64_t);
    cmill_integral_results *held =
        lines >> 56 ? NULL : malloc(sizeof *held + shape_size + 2 * lines * sizeof(double));
    if (!held) return FAIL_MEMORY(error, "the integrals; write them to a file with --out");
    results->held = held;
    uint64_t *extents = (void *)(held + 1);
    memcpy(extents, shape->shape, shape_size);
    double *values = (void *)(extents + shape->dimensions);
    results->held_lines = (line_results){values, values + lines, 1};
    *held = (cmill_integral_results){.struct_size = sizeof *held,
                                     .dimensions = shape->dimensions,
                                     .shape = extents,
                                     .values = values,
                                     .error_estimates = values + lines};
    return CMILL_OK;
}

cmill_status cmill_results_open(file_results *results, const cmill_integral_files *files,
                                const npy_header *y, size_t axis, bool holds,
                                const input_file *const inputs[2], cmill_error *error) {
    npy_header *shape = &results->line_shape;
    shape->fortran_order = y->fortran_order && y->dimensions > 2;
    for (size_t i = 0; i < y->dimensions; i++)
        if (i != axis) shape->shape[shape->dimensions++] = y->shape[i];
    TRY(open_output(results, &results->values, files->values, shape, inputs, error));
    TRY(open_output(results, &results->running, files->running, y, inputs, error));
    return holds ? hold_lines(results, error) : CMILL_OK;
}

static cmill_status put(npy_output output, uint64_t first, size_t count, const double *from,
                        cmill_error *error) {
    if (!output.file) return CMILL_OK;
    return cmill_output_write(output.file, from, count * sizeof *from,
                              output.data_offset + first * sizeof *from, error);
}

/* Converts an index in the order of storage to one in C order. */
static uint64_t place_in_c_order(const npy_header *shape, uint64_t stored) {
    if (!shape->fortran_order) return stored;
    uint64_t place = 0;
    for (size_t i = 0; i < shape->dimensions; i++) {
        place = place * shape->shape[i] + stored % shape->shape[i];
        stored /= shape->shape[i];
    }
    return place;
}

cmill_status cmill_results_put_lines(const file_results *results, uint64_t first, size_t count,
                                     line_results lines, cmill_error *error) {
    if (results->held) {
        for (size_t i = 0; i < count; i++) {
            const uint64_t place = place_in_c_order(&results->line_shape, first + i);
            results->held_lines.values[place] = lines.values[i];
            results->held_lines.estimates[place] = lines.estimates[i];
        }
    }
    return put(results->values, first, count, lines.values, error);
}

cmill_status cmill_results_put_running(const file_results *results, uint64_t first, size_t count,
                                       const double *running, cmill_error *error) {
    return put(results->running, first, count, running, error);
}

cmill_status cmill_results_commit(file_results *results, const npy_header *y,
                                  cmill_integral_results **held, cmill_error *error) {
    TRY(write_header(&results->running, y, error));
    TRY(cmill_outputs_commit(results->files, results->file_count, error));
    if (held) {
        *held = results->held;
        results->held = NULL;
    }
    return CMILL_OK;
}

void cmill_results_close(file_results *results) {
    for (size_t i = 0; i < results->file_count; i++) cmill_output_close(&results->files[i]);
    free(results->held);
}
