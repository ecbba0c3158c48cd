/* Reads rows from a list of NPY files, each of which is called a shard. A file is opened again,
 * through a cache, for each read, and is checked afterwards to be the same as at the start. */
#include "format/npy_rows.h"

#include "base/element.h"
#include "base/error.h"
#include "format/npy.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A file's digest covers only this many bytes, since an input may have thousands of files. */
enum { DIGESTED_BYTES = 64 * 1024 };

struct npy_shard {
    input_file file; /* It is closed, but still describes the file as it was at the start. */
    uint64_t first_row, rows, data_offset;
    cmill_type type;
    bool big_endian, fortran_order;
    uint64_t digest;
    /* This is the time of the latest status change that was found to have left the contents alone.
     * Remembering it saves computing the digest at every read. */
    _Atomic uint64_t harmless_change;
};

/* Returns whether rows must be read into a separate buffer, and converted from there. */
static bool needs_staging(const npy_shard *shard) {
    return shard->type != CMILL_F32 || shard->fortran_order;
}

/* Fails unless a file holds the right kind of array. Afterwards, the first two numbers of the shape
 * are its rows and its columns. */
typedef cmill_status header_check(npy_header *header, const char *path, cmill_error *error);

static cmill_status check_vectors(npy_header *header, const char *path, cmill_error *error) {
    if (!element_is_float(header->type))
        return FAIL_INPUT(
            error, PATH_FORMAT " holds integers (%s); save it as float16, float32 or float64", path,
            cmill_element_name(header->type));
    if (header->dimensions != 2)
        return FAIL_INPUT(error,
                          PATH_FORMAT " is a %zu-D array; reshape it to 2-D, one vector a row",
                          path, header->dimensions);
    return CMILL_OK;
}

/* Accepts a list of integers in any shape that has at most one axis longer than 1. */
static cmill_status check_integers(npy_header *header, const char *path, cmill_error *error) {
    uint64_t count = 1, long_axes = 0;
    for (size_t i = 0; i < header->dimensions; i++) {
        count *= header->shape[i];
        if (header->shape[i] > 1) long_axes++;
    }
    /* NumPy saves an empty list as floats. */
    if (element_is_float(header->type) && count > 0)
        return FAIL_INPUT(error, PATH_FORMAT " holds floats (%s); save it as integers", path,
                          cmill_element_name(header->type));
    if (long_axes > 1)
        return FAIL_INPUT(error, PATH_FORMAT " is a %zu-D array; give a 1-D list of integers", path,
                          header->dimensions);
    header->shape[0] = count;
    header->shape[1] = 1;
    return CMILL_OK;
}

static cmill_status add_shard(npy_rows *matrix, const char *path, header_check *check,
                              cmill_error *error) {
    input_file file;
    npy_header header;
    TRY(cmill_input_open(&file, path, error));
    uint64_t digest = 0;
    cmill_status status = cmill_npy_read_header(&file, &header, error);
    if (status == CMILL_OK) status = cmill_input_digest(&file, DIGESTED_BYTES, &digest, error);
    cmill_input_close(&file);
    TRY(status);
    TRY(check(&header, path, error));
    if (matrix->shard_count && header.shape[1] != matrix->columns)
        return FAIL_INPUT(error,
                          PATH_FORMAT " has width %" PRIu64 " but " PATH_FORMAT
                                      " has width %" PRIu64 "; give files of one width",
                          path, header.shape[1], matrix->shards[0].file.path, matrix->columns);

    npy_shard *shard = &matrix->shards[matrix->shard_count];
    matrix->shard_count++;
    *shard = (npy_shard){.file = file,
                         .first_row = matrix->rows,
                         .rows = header.shape[0],
                         .data_offset = header.data_offset,
                         .type = header.type,
                         .big_endian = header.big_endian,
                         .fortran_order = header.fortran_order,
                         .digest = digest};
    atomic_init(&shard->harmless_change, file.status_changed);
    matrix->rows += shard->rows;
    matrix->columns = header.shape[1];
    if (header.fortran_order && header.shape[0] > 1 && header.shape[1] > 1)
        matrix->has_scattered_rows = true;
    matrix->data_size += file.size - header.data_offset;
    matrix->has_plain_halves = (shard == matrix->shards || matrix->has_plain_halves) &&
                               shard->type == CMILL_F16 && !shard->fortran_order &&
                               !shard->big_endian;
    if (needs_staging(shard))
        matrix->staging_row_size =
            max_u64(matrix->staging_row_size, matrix->columns * cmill_element_size(shard->type));
    return CMILL_OK;
}

static cmill_status open_shards(npy_rows *matrix, const char *const *paths, size_t path_count,
                                header_check *check, cmill_error *error) {
    *matrix = (npy_rows){.shards = calloc(path_count, sizeof(npy_shard)),
                         .open_files = cmill_file_cache_create()};
    if (!matrix->shards || !matrix->open_files) return FAIL_MEMORY(error, "the list of files");
    for (size_t i = 0; i < path_count; i++) {
        REQUIRE_POINTER(paths[i], error);
        TRY(add_shard(matrix, paths[i], check, error));
    }
    return CMILL_OK;
}

cmill_status cmill_npy_rows_open(npy_rows *matrix, const char *const *paths, size_t path_count,
                                 cmill_error *error) {
    return open_shards(matrix, paths, path_count, check_vectors, error);
}

cmill_status cmill_npy_integers_open(npy_rows *list, const char *const *paths, size_t path_count,
                                     cmill_error *error) {
    return open_shards(list, paths, path_count, check_integers, error);
}

void cmill_npy_rows_close(npy_rows *matrix) {
    cmill_file_cache_destroy(matrix->open_files);
    free(matrix->shards);
    *matrix = (npy_rows){0};
}

/* Opens a shard's file again. Pass it to give_file_back after the read. */
static cmill_status take_file(const npy_rows *matrix, const npy_shard *shard, input_file *file,
                              cmill_error *error) {
    return cmill_file_cache_take_input(matrix->open_files, shard->file.path, file, error);
}

static bool is_unchanged(npy_shard *shard, input_file *now) {
    if (cmill_input_describe(now, NULL) != CMILL_OK ||
        !same_file(now->identity, shard->file.identity) || now->size != shard->file.size ||
        now->modified != shard->file.modified)
        return false;
    if (now->status_changed == atomic_load(&shard->harmless_change)) return true;
    /* Perhaps only its links or permissions have changed. But a writer may also have set its time
     * back, or a new file may have been given its inode number, so the digest decides. */
    uint64_t digest;
    if (cmill_input_digest(now, DIGESTED_BYTES, &digest, NULL) != CMILL_OK ||
        digest != shard->digest)
        return false;
    atomic_store(&shard->harmless_change, now->status_changed);
    return true;
}

/* Gives the file back to the cache, and returns the read's `status` unless the file has changed.
 * That is checked after the read, so that a write during the read shows too. */
static cmill_status give_file_back(const npy_rows *matrix, npy_shard *shard, input_file *file,
                                   cmill_status status, cmill_error *error) {
    if (!is_unchanged(shard, file))
        status = FAIL_CHANGED(
            error, PATH_FORMAT " changed while it was read; try again when nothing is writing it",
            file->path);
    cmill_file_cache_give(matrix->open_files, file->descriptor);
    return status;
}

/* Reads rows as they are stored. They are one run of bytes in C order, and one run for each column
 * in Fortran order. */
static cmill_status read_stored(const npy_rows *matrix, npy_shard *shard, uint64_t first,
                                size_t count, uint8_t *to, cmill_error *error) {
    input_file file;
    TRY(take_file(matrix, shard, &file, error));
    cmill_status status = CMILL_OK;
    const uint64_t columns = matrix->columns;
    const uint64_t runs = shard->fortran_order ? columns : 1;
    const uint64_t row_size = columns / runs * cmill_element_size(shard->type);
    for (uint64_t run = 0; run < runs && status == CMILL_OK; run++)
        status =
            cmill_input_read(&file, to + run * count * row_size, count * row_size,
                             shard->data_offset + (run * shard->rows + first) * row_size, error);
    return give_file_back(matrix, shard, &file, status, error);
}

/* Reads rows of one shard as float32. `first` counts from the shard's first row. */
static cmill_status read_shard(const npy_rows *matrix, npy_shard *shard, uint64_t first,
                               size_t count, float *to, void *staging, cmill_error *error) {
    const size_t size = cmill_element_size(shard->type), columns = matrix->columns;
    uint8_t *stored = needs_staging(shard) ? staging : (void *)to;
    TRY(read_stored(matrix, shard, first, count, stored, error));
    if (shard->big_endian) cmill_elements_swap_bytes(stored, size, count * columns);
    if (shard->fortran_order)
        for (size_t row = 0; row < count; row++)
            cmill_elements_to_f32(to + row * columns, stored + row * size, shard->type,
                                  (int64_t)(count * size), columns);
    else if (needs_staging(shard))
        cmill_elements_to_f32(to, stored, shard->type, (int64_t)size, count * columns);
    return CMILL_OK;
}

/* Returns the shard that holds `row`, which is the last that starts at or before it. */
static npy_shard *shard_of(const npy_rows *matrix, uint64_t row) {
    size_t low = 0, high = matrix->shard_count;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        if (matrix->shards[middle].first_row <= row)
            low = middle;
        else
            high = middle;
    }
    return &matrix->shards[low];
}

cmill_status cmill_npy_rows_read(const npy_rows *matrix, uint64_t first, size_t count, float *to,
                                 void *staging, cmill_error *error) {
    while (count > 0) {
        npy_shard *shard = shard_of(matrix, first);
        const uint64_t within = first - shard->first_row;
        const size_t taken = min_u64(count, shard->rows - within);
        TRY(read_shard(matrix, shard, within, taken, to, staging, error));
        first += taken;
        count -= taken;
        to += taken * matrix->columns;
    }
    return CMILL_OK;
}

cmill_status cmill_npy_rows_read_halves(const npy_rows *matrix, uint64_t first, size_t count,
                                        uint16_t *to, cmill_error *error) {
    for (size_t done = 0, taken; done < count; done += taken) {
        npy_shard *shard = shard_of(matrix, first + done);
        const uint64_t within = first + done - shard->first_row;
        taken = min_u64(count - done, shard->rows - within);
        TRY(read_stored(matrix, shard, within, taken, (void *)(to + done * matrix->columns),
                        error));
    }
    return CMILL_OK;
}

cmill_status cmill_npy_integers_read(const npy_rows *list, uint64_t first, size_t count, double *to,
                                     void *staging, cmill_error *error) {
    for (size_t done = 0, taken; done < count; done += taken) {
        npy_shard *shard = shard_of(list, first + done);
        const uint64_t within = first + done - shard->first_row;
        const size_t size = cmill_element_size(shard->type);
        taken = min_u64(count - done, shard->rows - within);
        TRY(read_stored(list, shard, within, taken, staging, error));
        if (shard->big_endian) cmill_elements_swap_bytes(staging, size, taken);
        cmill_elements_to_f64(to + done, staging, shard->type, (int64_t)size, taken);
    }
    return CMILL_OK;
}

const char *cmill_npy_rows_locate(const npy_rows *matrix, uint64_t *row) {
    const npy_shard *shard = shard_of(matrix, *row);
    *row -= shard->first_row;
    return shard->file.path;
}

const input_file *cmill_npy_rows_file(const npy_rows *matrix, size_t shard) {
    return &matrix->shards[shard].file;
}

cmill_status cmill_npy_rows_read_bytes(const npy_rows *matrix, size_t shard, void *to,
                                       uint64_t size, uint64_t offset, cmill_error *error) {
    input_file file;
    TRY(take_file(matrix, &matrix->shards[shard], &file, error));
    const cmill_status status = cmill_input_read(&file, to, size, offset, error);
    return give_file_back(matrix, &matrix->shards[shard], &file, status, error);
}

bool cmill_npy_rows_use_file(const npy_rows *matrix, file_identity identity) {
    for (size_t i = 0; i < matrix->shard_count; i++)
        if (same_file(matrix->shards[i].file.identity, identity)) return true;
    return false;
}

file_identity cmill_npy_rows_first_file(const npy_rows *matrix) {
    return matrix->shards[0].file.identity;
}
