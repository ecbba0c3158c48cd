/* Reads ranges of a file of samples: as they are stored, as picked columns, or transposed. */
#include "table/sample_reading.h"

#include "base/element.h"
#include "base/error.h"
#include "os/memory.h"
#include "os/output_file.h"
#include "os/temporary_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WINDOW_BYTES (16 * MIB)

/* ---- Memory ---- */

/* Returns the size of the rows buffer, which can hold a range and also the widest row of an array.
 */
static size_t rows_buffer_size(const sample_file *file, size_t max_count) {
    return file->has_columns && !file->text ? max_u64(max_count, MAX_CELLS) * sizeof(double) : 0;
}

uint64_t cmill_samples_memory(const sample_file *file, size_t max_count) {
    return max_count * cmill_element_size(file->array.type) + rows_buffer_size(file, max_count) +
           (file->text ? TABLE_MEMORY : 0);
}

cmill_status cmill_samples_reserve(sample_file *file, size_t max_count, cmill_error *error) {
    const size_t size = round_up(max_count * cmill_element_size(file->array.type), CACHE_LINE);
    cmill_aligned_free(file->buffer);
    file->buffer =
        cmill_aligned_allocate(size + rows_buffer_size(file, round_up(max_count, CACHE_LINE)));
    if (!file->buffer) return FAIL_MEMORY(error, "samples");
    file->rows_buffer = file->buffer + size;
    file->count = 0;
    return CMILL_OK;
}

/* ---- Samples as they are stored ---- */

/* Checks that the total of bytes that a pipe has given is what its header or the request expects.
 */
static cmill_status check_pipe_size(const sample_file *file, cmill_error *error) {
    const uint64_t size = file->bytes.position;
    const cmill_status status =
        file->is_npy
            ? cmill_npy_check_data_size(&file->stored, size - file->stored.data_offset, error)
            : cmill_samples_check_raw_size(file, size, error);
    return cmill_stream_blame(&file->bytes, status, error);
}

/* Reads the next *size bytes of samples from a pipe, after skipping any that come before the first
 * sample. It sets *size to the bytes that it got. */
static cmill_status read_pipe(sample_file *file, char *to, size_t *size, cmill_error *error) {
    byte_stream *bytes = &file->bytes;
    const size_t wanted = *size;
    char skipped[4096];
    while (bytes->position < file->stored.data_offset) {
        TRY(cmill_stream_read(bytes, skipped,
                              min_u64(sizeof skipped, file->stored.data_offset - bytes->position),
                              size, error));
        if (*size == 0) break;
    }
    TRY(cmill_stream_read(bytes, to, wanted, size, error));
    return *size < wanted ? check_pipe_size(file, error) : CMILL_OK;
}

/* Returns where `size` bytes of the file lie in memory, or NULL if it cannot be mapped. If it has
 * to map a new window, that has at least `min_size` bytes, or all that are left. */
static const char *map_bytes(sample_file *file, uint64_t offset, uint64_t size, uint64_t min_size) {
    if (!file->request.map || file->stored.big_endian) return NULL;
    if (!file->window.data || offset < file->window_start || offset + size > file->window_end) {
        cmill_input_unmap(&file->window);
        file->window_start = offset;
        file->window_end = min_u64(offset + max_u64(size, min_size), file->bytes.file.size);
        file->request.map =
            cmill_input_map(&file->bytes.file, &file->window, file->window_end - offset, offset);
    }
    return file->request.map ? (const char *)file->window.data + (offset - file->window_start)
                             : NULL;
}

/* Reads *count samples in the order in which they are stored, and sets *count to how many it got.
 * *data becomes `buffer`, or a mapping of the file if `may_map` allows one. */
static cmill_status read_stored(sample_file *file, uint64_t first, size_t *count, char *buffer,
                                bool may_map, const char **data, cmill_error *error) {
    const size_t size = cmill_element_size(file->stored.type);
    const uint64_t offset = file->stored.data_offset + first * size;
    size_t bytes = *count * size;
    if (file->sound) {
        *data = buffer;
        const cmill_status status =
            cmill_sound_read(file->sound, (void *)buffer, *count / file->stored.shape[1], error);
        return cmill_stream_blame(&file->bytes, status, error);
    }
    *data = file->is_random_access && may_map ? map_bytes(file, offset, bytes, WINDOW_BYTES) : NULL;
    if (*data) return CMILL_OK;
    *data = buffer;
    if (file->is_random_access)
        TRY(cmill_input_read(&file->bytes.file, buffer, bytes, offset, error));
    else
        TRY(read_pipe(file, buffer, &bytes, error));
    *count = bytes / size;
    if (file->stored.big_endian) cmill_elements_swap_bytes(buffer, size, *count);
    return CMILL_OK;
}

/* ---- Samples in another order ---- */

ALWAYS_INLINE void copy_each(char *to, size_t to_step, const char *from, size_t from_step,
                             size_t count, size_t size) {
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * to_step * size, from + i * from_step * size, size);
}

/* Copies elements of `size` bytes that lie at steps, which are counted in elements. The two usual
 * sizes are constants here, so that each of their copies is a single move. */
static void copy_elements(char *to, size_t to_step, const char *from, size_t from_step,
                          size_t count, size_t size) {
    if (size == sizeof(double))
        copy_each(to, to_step, from, from_step, count, sizeof(double));
    else if (size == sizeof(float))
        copy_each(to, to_step, from, from_step, count, sizeof(float));
    else
        copy_each(to, to_step, from, from_step, count, size);
}

/* Reads the picked columns of some rows of a 2-D array into the buffer. An array in C order is read
 * in whole rows, and one in Fortran's order is read a column at a time. */
static cmill_status read_columns(sample_file *file, uint64_t first_row, size_t rows,
                                 cmill_error *error) {
    const size_t size = cmill_element_size(file->stored.type), width = file->array.shape[1];
    const bool by_column = file->stored.fortran_order;
    const size_t row_size = by_column ? 1 : file->stored.shape[1], step = MAX_CELLS / row_size;
    for (size_t row = 0; row < rows; row += step) {
        const size_t taken = min_u64(step, rows - row);
        const char *data = NULL;
        for (size_t i = 0; i < width; i++) {
            size_t count = taken * row_size;
            const uint64_t start = (first_row + row) * row_size +
                                   (by_column ? file->picks[i] * file->stored.shape[0] : 0);
            if (by_column || !data)
                TRY(read_stored(file, start, &count, file->rows_buffer, !by_column, &data, error));
            copy_elements(file->buffer + (row * width + i) * size, width,
                          data + (by_column ? 0 : file->picks[i] * size), row_size, taken, size);
        }
    }
    return CMILL_OK;
}

/* Samples that are adjacent in the transposed order, and lie at even steps in the file. */
typedef struct {
    uint64_t start, step; /* in elements */
    uint64_t length;
} sample_run;

/* Returns the run that begins at `position` of the transposed order. It ends where the index that
 * varies fastest in that order starts again. */
static sample_run run_at(const npy_header *stored, uint64_t total, uint64_t position) {
    const size_t last = stored->dimensions - 1;
    sample_run run = {0};
    uint64_t stride = total;
    for (size_t i = 0; i <= last; i++) {
        const uint64_t extent = stored->shape[stored->fortran_order ? last - i : i];
        const uint64_t index = position % extent;
        position /= extent;
        stride /= extent;
        run.start += index * stride;
        if (i == 0) {
            run.step = stride;
            run.length = extent - index;
        }
    }
    return run;
}

/* Reads a run that is not mapped, one sample at a time. */
static cmill_status read_run(sample_file *file, sample_run run, char *to, cmill_error *error) {
    const size_t size = cmill_element_size(file->stored.type);
    for (size_t i = 0; i < run.length; i++) {
        size_t one = 1;
        const char *unused;
        TRY(read_stored(file, run.start + i * run.step, &one, to + i * size, false, &unused,
                        error));
    }
    return CMILL_OK;
}

/* Reads a range of the transposed array into the buffer. Its samples lie all over the file, so the
 * whole file is mapped if it can be. */
static cmill_status read_transposed(sample_file *file, uint64_t first, size_t count,
                                    cmill_error *error) {
    const npy_header *stored = &file->stored;
    const size_t size = cmill_element_size(stored->type);
    const uint64_t total = cmill_samples_count(stored);
    const char *mapped = map_bytes(file, stored->data_offset, total * size, 0);
    size_t done = 0;
    while (done < count) {
        sample_run run = run_at(stored, total, first + done);
        run.length = min_u64(run.length, count - done);
        char *to = file->buffer + done * size;
        if (mapped)
            copy_elements(to, 1, mapped + run.start * size, run.step, run.length, size);
        else
            TRY(read_run(file, run, to, error));
        done += run.length;
    }
    return CMILL_OK;
}

/* ---- Ranges ---- */

cmill_status cmill_samples_read(sample_file *file, uint64_t first, size_t count,
                                cmill_error *error) {
    if (first == file->first && count == file->count) return CMILL_OK;
    const uint64_t total = cmill_samples_count(&file->array), width = file->array.shape[1];
    count = first < total ? min_u64(count, total - first) : 0;
    file->data = file->buffer;
    if (file->text) {
        TRY(cmill_table_read(file->text, (void *)file->buffer, count / width, &count, error));
        count *= width;
    } else if (file->has_columns) {
        TRY(read_columns(file, first / width, count / width, error));
    } else if (file->array.fortran_order != file->stored.fortran_order) {
        TRY(read_transposed(file, first, count, error));
    } else if (count > 0) {
        TRY(read_stored(file, first, &count, file->buffer, true, &file->data, error));
    }
    file->first = first;
    file->count = count;
    return CMILL_OK;
}

cmill_status cmill_samples_finish(sample_file *file, cmill_error *error) {
    if (file->text || file->sound) return CMILL_OK;
    if (file->is_random_access)
        return cmill_input_check_size(&file->bytes.file,
                                      file->stored.data_offset +
                                          cmill_samples_count(&file->stored) *
                                              cmill_element_size(file->stored.type),
                                      error);
    if (!file->is_npy) return CMILL_OK;
    char more;
    size_t got;
    TRY(cmill_stream_read(&file->bytes, &more, 1, &got, error));
    return check_pipe_size(file, error);
}

/* Writes all the samples to `copy`, and counts them in *count. */
static cmill_status copy_to(sample_file *file, size_t max_count, const output_file *copy,
                            uint64_t *count, cmill_error *error) {
    const size_t size = cmill_element_size(file->array.type);
    const pipe_waiter waiter = file->request.waiter;
    do {
        if (waiter.poll) TRY(waiter.poll(waiter.state));
        TRY(cmill_samples_read(file, *count, max_count, error));
        TRY(cmill_output_write(copy, file->data, file->count * size, *count * size, error));
        *count += file->count;
    } while (file->count > 0);
    return cmill_samples_finish(file, error);
}

cmill_status cmill_samples_spool(sample_file *file, size_t max_count, cmill_error *error) {
    output_file copy;
    TRY(cmill_temporary_open(&copy, cmill_temporary_folder(NULL), error));
    uint64_t count = 0;
    const cmill_status status = copy_to(file, max_count, &copy, &count, error);

    /* The copy takes the place of the file. This is done even after a failure, so that closing the
     * file closes the copy. */
    npy_header *array = &file->array;
    if (array->shape[0] == UNKNOWN_COUNT)
        array->shape[0] = count / (file->text ? array->shape[1] : 1);
    array->big_endian = false;
    array->data_offset = 0;
    file->stored = *array;
    cmill_table_close(file->text);
    cmill_temporary_read_back(&file->bytes.file, &copy, count * cmill_element_size(array->type));
    cmill_sound_close(file->sound);
    file->text = NULL;
    file->sound = NULL;
    file->has_columns = false;
    file->is_random_access = true;
    return status;
}
