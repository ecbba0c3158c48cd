/* Finds out what a file of samples holds: raw samples, an NPY array or a table of text. */
#include "table/sample_opening.h"

#include "base/element.h"
#include "base/error.h"
#include "table/column_name.h"
#include "table/sample_reading.h"

#include <inttypes.h>
#include <string.h>

/* ---- Raw samples ---- */

/* Refuses to read an NPY file as raw samples unless the offset skips its header, which would
 * otherwise pass for samples. */
static cmill_status skip_npy_header(sample_file *file, cmill_error *error) {
    npy_header header;
    if (!cmill_npy_has_magic(file->bytes.start, file->bytes.start_size)) return CMILL_OK;
    TRY(cmill_npy_take_header(&file->bytes, &header, error));
    if (file->request.offset >= header.data_offset) return CMILL_OK;
    return FAIL_INPUT(error,
                      PATH_FORMAT " is an NPY file, not raw samples; give it without --dtype under "
                                  "a name such as y.npy, or skip its header with --offset %" PRIu64,
                      file->bytes.file.path, header.data_offset);
}

/* Checks the type and the range of raw samples, and sets their count. */
static cmill_status measure_raw(sample_file *file, cmill_error *error) {
    const sample_request *request = &file->request;
    const uint64_t size = cmill_element_size(file->stored.type);
    if (size == 0)
        return FAIL_INPUT(error, "sample type %" PRId32 " is unknown; give one such as CMILL_F32",
                          file->stored.type);
    if (request->offset % size || request->size % size)
        return FAIL_INPUT(error,
                          "%s %" PRIu64 " is not a whole number of %s samples; give a multiple of "
                          "%" PRIu64 " bytes",
                          request->size % size ? "size" : "offset",
                          request->size % size ? request->size : request->offset,
                          cmill_element_name(file->stored.type), size);
    if (request->table.column_count)
        return FAIL_INPUT(error,
                          "raw samples have no columns; --x and --y need text or a 2-D array");
    if (file->bytes.is_regular)
        TRY(cmill_samples_check_raw_size(file, file->bytes.file.size, error));
    if (request->size)
        file->stored.shape[0] = request->size / size;
    else if (file->bytes.is_regular)
        file->stored.shape[0] = (file->bytes.file.size - request->offset) / size;
    else
        file->stored.shape[0] = UNKNOWN_COUNT;
    return CMILL_OK;
}

static cmill_status open_raw(sample_file *file, cmill_type type, cmill_error *error) {
    file->stored = (npy_header){.type = type, .dimensions = 1, .data_offset = file->request.offset};
    TRY(skip_npy_header(file, error));
    return cmill_stream_blame(&file->bytes, measure_raw(file, error), error);
}

/* ---- NPY and text ---- */

/* Picks the columns of a 2-D array, which have numbers and no names. */
static cmill_status pick_columns(sample_file *file, cmill_error *error) {
    const table_request *wanted = &file->request.table;
    const uint64_t width = file->stored.shape[1];
    if (file->stored.dimensions != 2)
        return FAIL_INPUT(error, "the array is %zu-D; --x and --y need text or a 2-D array",
                          file->stored.dimensions);
    if (width > MAX_CELLS)
        return FAIL_INPUT(error, "--x and --y take an array of up to %d columns, not %" PRIu64,
                          MAX_CELLS, width);
    if (wanted->column_count == wanted->x_count)
        return FAIL_INPUT(error, "choose a column with --y, from 1 to %" PRIu64, width);
    for (size_t i = 0; i < wanted->column_count; i++) {
        const uint64_t number = cmill_column_number(wanted->columns[i]);
        if (number == 0 || number > width)
            return FAIL_INPUT(
                error, "there is no column " QUOTED_FORMAT "; give a number from 1 to %" PRIu64,
                wanted->columns[i], width);
        file->picks[i] = number - 1;
    }
    return CMILL_OK;
}

/* Makes reading give the picked columns, as a 2-D array. */
static void become_columns(sample_file *file, cmill_type type, uint64_t rows, size_t width) {
    file->array = (npy_header){.type = type, .dimensions = 2, .shape = {rows, width}};
    file->has_columns = true;
}

static cmill_status open_npy(sample_file *file, cmill_error *error) {
    file->is_npy = true;
    TRY(cmill_npy_take_header(&file->bytes, &file->stored, error));
    file->array = file->stored;
    if (file->request.table.column_count == 0) return CMILL_OK;
    TRY(cmill_stream_blame(&file->bytes, pick_columns(file, error), error));
    /* In Fortran's order a pipe gives all of one column before any of the next, so it is copied to
     * a file, from which rows can be read. */
    if (file->stored.fortran_order && !file->is_random_access) {
        TRY(cmill_samples_reserve(file, MAX_CELLS, error));
        TRY(cmill_samples_spool(file, MAX_CELLS, error));
    }
    become_columns(file, file->stored.type, file->stored.shape[0],
                   file->request.table.column_count);
    return CMILL_OK;
}

static cmill_status open_text(sample_file *file, cmill_error *error) {
    const char *foreign = cmill_stream_foreign_format(&file->bytes);
    if (foreign) return FAIL_DAMAGED(error, PATH_FORMAT " is %s", file->bytes.file.path, foreign);
    TRY(cmill_table_open(&file->text, &file->bytes, &file->request.table, error));
    become_columns(file, CMILL_F64, UNKNOWN_COUNT, cmill_table_width(file->text));
    file->is_random_access = false;
    return CMILL_OK;
}

/* ---- Any file ---- */

cmill_status cmill_samples_open(sample_file *file, cmill_error *error) {
    const sample_request *request = &file->request;
    TRY(cmill_stream_open(&file->bytes, request->path, request->waiter, error));
    file->is_random_access = file->bytes.is_regular;
    const char *dot = strrchr(request->path, '.'), *name = file->bytes.file.path;
    const cmill_type raw_type =
        request->raw_type ? request->raw_type : cmill_element_named(dot ? dot + 1 : "");
    const bool is_npy = cmill_npy_has_magic(file->bytes.start, file->bytes.start_size);
    if (!raw_type && (request->offset || request->size))
        return FAIL_INPUT(
            error,
            PATH_FORMAT
            ": --offset and --size are for raw samples; give --dtype too, one of " ELEMENT_NAMES,
            name);
    if (!raw_type && !is_npy) return open_text(file, error);
    if (request->table.first_line || request->table.last_line)
        return FAIL_INPUT(
            error, PATH_FORMAT " is not text, so --first-line and --last-line do not apply", name);
    if (!raw_type) return open_npy(file, error);
    TRY(open_raw(file, raw_type, error));
    file->array = file->stored;
    return CMILL_OK;
}
