/* Finds out what a file of samples holds: raw samples, an NPY array, a WAV or a table of text. */
#include "table/sample_opening.h"

#include "base/ascii.h"
#include "base/bytes.h"
#include "base/element.h"
#include "base/error.h"
#include "checkmill/integrate.h"
#include "os/temporary_file.h"
#include "table/column_name.h"
#include "table/sample_reading.h"

#include <inttypes.h>
#include <stdio.h>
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

static void warn(const sample_file *file, const char *what, const char *advice) {
    const table_request *table = &file->request.table;
    cmill_error warning;
    cmill_error_format(&warning, PATH_FORMAT " %s%s", file->bytes.file.path, what, advice);
    if (table->warn) table->warn(warning.message, table->warn_user);
}

/* Warns if raw samples begin as another format does. It is not an error, since samples can have any
 * bytes, and an offset shows that the user knows of a header. */
static void warn_of_container(const sample_file *file) {
    const byte_stream *bytes = &file->bytes;
    const char *format = cmill_stream_foreign_format(bytes);
    if (is_wav(bytes)) format = "a WAV file; give it without --dtype, under a name such as y.wav";
    if (bytes->start_size >= 7 && memcmp(bytes->start, "##TITLE", 7) == 0)
        format = "JCAMP-DX; export it as CSV";
    if (format && file->request.offset == 0)
        warn(file, "is read as raw samples, but by its first bytes it is ", format);
}

static cmill_status open_raw(sample_file *file, cmill_type type, cmill_error *error) {
    file->stored = (npy_header){.type = type, .dimensions = 1, .data_offset = file->request.offset};
    TRY(skip_npy_header(file, error));
    warn_of_container(file);
    return cmill_stream_blame(&file->bytes, measure_raw(file, error), error);
}

/* ---- NPY and text ---- */

/* Picks the columns of a 2-D array, which have numbers and no names, and sets *count. If
 * `picks_all` is set, the request's columns of y are replaced by all those that are not x. */
static cmill_status pick_columns(sample_file *file, size_t *count, cmill_error *error) {
    const table_request *wanted = &file->request.table;
    const uint64_t width = file->stored.shape[1];
    if (file->stored.dimensions != 2)
        return FAIL_INPUT(error, "the array is %zu-D; --x and --y need text or a 2-D array",
                          file->stored.dimensions);
    if (width > MAX_CELLS)
        return FAIL_INPUT(error, "--x and --y take an array of up to %d columns, not %" PRIu64,
                          MAX_CELLS, width);
    if (!file->picks_all && wanted->column_count == wanted->x_count)
        return FAIL_INPUT(error, "choose a column with --y, from 1 to %" PRIu64, width);
    *count = 0;
    for (size_t i = file->picks_all ? 1 : 0; i < wanted->column_count; i++) {
        const uint64_t number = cmill_column_number(wanted->columns[i]);
        if (number == 0 || number > width)
            return FAIL_INPUT(
                error, "there is no column " QUOTED_FORMAT "; give a number from 1 to %" PRIu64,
                wanted->columns[i], width);
        file->picks[(*count)++] = number - 1;
    }
    if (!file->picks_all) return CMILL_OK;
    if (width <= *count || width - *count > CMILL_MAX_Y_COLUMNS)
        return FAIL_INPUT(error, "it has %" PRIu64 " columns; choose from 1 to %d of them with --y",
                          width, CMILL_MAX_Y_COLUMNS);
    const size_t x = *count ? file->picks[0] : width;
    for (size_t i = 0; i < width; i++) file->picks[i] = i < x ? i : i + 1;
    if (x < width) file->picks[width - 1] = x;
    *count = width;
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
    size_t count = 0;
    TRY(cmill_stream_blame(&file->bytes, pick_columns(file, &count, error), error));
    /* In Fortran's order a pipe gives all of one column before any of the next, so it is copied to
     * a file, from which rows can be read. */
    if (file->stored.fortran_order && !file->is_random_access) {
        TRY(cmill_samples_reserve(file, MAX_CELLS, error));
        TRY(cmill_samples_spool(file, MAX_CELLS, error));
    }
    become_columns(file, file->stored.type, file->stored.shape[0], count);
    return CMILL_OK;
}

static cmill_status open_text(sample_file *file, cmill_error *error) {
    const char *foreign = cmill_stream_foreign_format(&file->bytes);
    if (foreign) return FAIL_DAMAGED(error, PATH_FORMAT " is %s", file->bytes.file.path, foreign);
    TRY(cmill_table_open(&file->text, &file->bytes, &file->request.table, error));
    const table_facts facts = cmill_table_facts(file->text);
    memcpy(file->picks, facts.columns, facts.width * sizeof *file->picks);
    file->picks_all = facts.picks_all;
    become_columns(file, CMILL_F64, UNKNOWN_COUNT, facts.width);
    file->is_random_access = false;
    return CMILL_OK;
}

/* ---- WAV ---- */

/* Copies a pipe to a temporary file, which takes its place, since libsndfile has to seek. */
static cmill_status copy_pipe(byte_stream *bytes, cmill_error *error) {
    output_file copy;
    TRY(cmill_temporary_open(&copy, cmill_temporary_folder(NULL), error));
    char block[1 << 14];
    cmill_status status = CMILL_OK;
    for (size_t got = sizeof block; status == CMILL_OK && got == sizeof block;) {
        const uint64_t offset = bytes->position;
        status = cmill_stream_read(bytes, block, sizeof block, &got, error);
        if (status == CMILL_OK) status = cmill_output_write(&copy, block, got, offset, error);
    }
    cmill_temporary_read_back(&bytes->file, &copy, bytes->position);
    return status;
}

static cmill_status open_sound(sample_file *file, cmill_error *error) {
    byte_stream *bytes = &file->bytes;
    if (!bytes->is_regular) TRY(copy_pipe(bytes, error));
    sound_facts facts;
    TRY(cmill_sound_open(&file->sound, &bytes->file, &facts, error));
    /* A program that writes to a pipe cannot know the size, and gives one of 2 GiB or more. */
    const uint64_t stated_size = (uint64_t)load_le32(bytes->start + 4) + 8;
    if (memcmp(bytes->start, "RIFF", 4) == 0 && stated_size > bytes->file.size + 1 &&
        stated_size < 2047 * MIB)
        warn(file, "is shorter than its header says, ", "so its end may be lost");
    file->step = 1 / facts.rate;
    file->is_random_access = false;
    file->stored =
        (npy_header){.type = CMILL_F64, .dimensions = 2, .shape = {facts.frames, facts.channels}};
    const bool was_asked_for_all = file->picks_all;
    file->picks_all |= file->request.table.column_count == 0;
    size_t count = 0;
    TRY(pick_columns(file, &count, error));
    file->picks_all = was_asked_for_all;
    become_columns(file, CMILL_F64, facts.frames, count);
    return CMILL_OK;
}

/* ---- Any file ---- */

/* Returns the type of raw samples that a name such as y.f32 or y.f32.gz gives, or 0. */
static cmill_type type_in_name(const char *path, bool *says_gzip) {
    const size_t size = strlen(path);
    *says_gzip = size > 3 && ascii_equal_ignoring_case(path + size - 3, ".gz");
    const char *end = path + size - (*says_gzip ? 3 : 0), *start = end;
    while (start > path && start[-1] != '.') start--;
    char extension[8];
    snprintf(extension, sizeof extension, "%.*s", (int)min_u64((size_t)(end - start), 7), start);
    return start > path ? cmill_element_named(extension) : 0;
}

cmill_status cmill_samples_open(sample_file *file, cmill_error *error) {
    const sample_request *request = &file->request;
    byte_stream *bytes = &file->bytes;
    TRY(cmill_stream_open(bytes, request->path, request->waiter, error));
    bool says_gzip;
    const cmill_type named_type = type_in_name(request->path, &says_gzip);
    const cmill_type raw_type = request->raw_type ? request->raw_type : named_type;
    if (is_gzip(bytes) && (!raw_type || says_gzip))
        TRY(cmill_stream_blame(bytes, cmill_gzip_open(&file->gzip, bytes, error), error));
    file->is_random_access = bytes->is_regular;
    file->picks_all = asks_for_all(&request->table);
    const char *name = bytes->file.path;
    const bool is_npy = cmill_npy_has_magic(bytes->start, bytes->start_size);
    if (!raw_type && (request->offset || request->size))
        return FAIL_INPUT(
            error,
            PATH_FORMAT
            ": --offset and --size are for raw samples; give --dtype too, one of " ELEMENT_NAMES,
            name);
    if (!raw_type && !is_npy && !is_wav(bytes)) return open_text(file, error);
    if (request->table.first_line || request->table.last_line)
        return FAIL_INPUT(
            error, PATH_FORMAT " is not text, so --first-line and --last-line do not apply", name);
    if (request->table.has_date)
        return FAIL_INPUT(error, PATH_FORMAT " is not text, so --date does not apply", name);
    if (!raw_type && is_npy) return open_npy(file, error);
    if (!raw_type) return cmill_stream_blame(bytes, open_sound(file, error), error);
    TRY(open_raw(file, raw_type, error));
    file->array = file->stored;
    return CMILL_OK;
}
