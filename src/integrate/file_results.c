/* Writes the NPY outputs of a file's integration, and fills in the results that are returned in
 * memory. */
#include "integrate/file_results.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cmill_status write_header(npy_output *output, const npy_header *shape, cmill_error *error) {
    if (!output->file) return CMILL_OK;
    char header[NPY_MAX_WRITTEN_HEADER];
    output->data_offset = cmill_npy_format_header(header, CMILL_F64, shape->fortran_order,
                                                  shape->dimensions, shape->shape);
    return cmill_output_write(output->file, header, output->data_offset, 0, error);
}

static cmill_status open_output(file_results *results, output_file **opened, const char *path,
                                const sample_file *const inputs[2], cmill_error *error) {
    if (!path) return CMILL_OK;
    output_file *file = &results->files[results->file_count++];
    *opened = file;
    TRY(cmill_output_open(file, path, error));
    for (size_t i = 0; i < 2; i++)
        TRY(cmill_output_check_not_input(file, inputs[i]->bytes.file.identity, error));
    for (const output_file *other = results->files; other < file; other++)
        if (!file->is_device && strcmp(file->target, other->target) == 0)
            return FAIL_INPUT(error, PATH_FORMAT " is named for both outputs; give two files",
                              path);
    return CMILL_OK;
}

/* The block has the struct, the shape, the numbers and the names. */
cmill_status cmill_results_hold(file_results *results, bool has_omitted, bool has_names,
                                cmill_error *error) {
    const npy_header *shape = &results->line_shape;
    const uint64_t lines = cmill_samples_count(shape), name_count = has_names ? lines : 0;
    const uint64_t shape_size = shape->dimensions * sizeof(uint64_t);
    const uint64_t number_count = (has_omitted ? 3 : 2) * lines;
    uint64_t size = sizeof(cmill_integral_results) + shape_size + number_count * sizeof(double);
    for (size_t i = 0; i < name_count; i++) size += sizeof(char *) + strlen(results->names[i]) + 1;
    cmill_integral_results *held = lines >> 56 ? NULL : malloc(size);
    if (!held) return FAIL_MEMORY(error, "the integrals; write them to a file with --out");
    results->held = held;
    uint64_t *extents = (void *)(held + 1);
    memcpy(extents, shape->shape, shape_size);
    double *values = (void *)(extents + shape->dimensions);
    const char **names = (void *)(values + number_count);
    char *text = (void *)(names + name_count);
    for (size_t i = 0; i < name_count; i++) {
        const size_t name_size = strlen(results->names[i]) + 1;
        names[i] = memcpy(text, results->names[i], name_size);
        text += name_size;
    }
    results->held_lines =
        (line_results){values, values + lines, 1, has_omitted ? values + 2 * lines : NULL};
    *held = (cmill_integral_results){.struct_size = sizeof *held,
                                     .dimensions = shape->dimensions,
                                     .shape = extents,
                                     .values = values,
                                     .error_estimates = values + lines,
                                     .omitted = results->held_lines.omitted,
                                     .columns = has_names ? names : NULL};
    return CMILL_OK;
}

static void name_lines(file_results *results, const sample_file *y, bool has_x_column) {
    const size_t lines = min_u64(cmill_samples_count(&results->line_shape), CMILL_MAX_Y_COLUMNS);
    const char *const *given = y->text ? cmill_table_facts(y->text).names : NULL;
    for (size_t i = 0; i < lines; i++) {
        snprintf(results->numbers[i], sizeof results->numbers[i], "%u",
                 (unsigned)(y->has_columns ? y->picks[i] : i) % MAX_CELLS + 1);
        results->names[i] = given && *given[i] ? given[i] : results->numbers[i];
    }
    results->x_name = given && has_x_column && *given[lines] ? given[lines] : "x";
}

cmill_status cmill_results_open(file_results *results, const cmill_integral_files *files,
                                const npy_header *y, size_t axis,
                                const sample_file *const inputs[2], cmill_error *error) {
    npy_header *shape = &results->line_shape;
    shape->fortran_order = y->fortran_order && y->dimensions > 2;
    for (size_t i = 0; i < y->dimensions; i++)
        if (i != axis) shape->shape[shape->dimensions++] = y->shape[i];
    name_lines(results, inputs[0], files->x_column != NULL);
    TRY(open_output(results, &results->values.file, files->values, inputs, error));
    TRY(open_output(results, &results->running.file, files->running, inputs, error));
    TRY(open_output(results, &results->running_csv, files->running_csv, inputs, error));
    TRY(open_output(results, &results->plot, files->plot, inputs, error));
    TRY(write_header(&results->values, shape, error));
    return write_header(&results->running, y, error);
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
            if (results->held->omitted) results->held_lines.omitted[place] = lines.omitted[i];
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
