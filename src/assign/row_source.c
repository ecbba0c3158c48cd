/* The row sources that read a caller's matrix and NPY files. */
#include "assign/row_source.h"

#include "assign/borrowed_rows.h"
#include "base/element.h"
#include "base/error.h"
#include "base/sized.h"

static bool has_adjacent_elements(const cmill_matrix *matrix, cmill_type type) {
    return matrix->type == type && matrix->column_stride == (int64_t)cmill_element_size(type);
}

static const char *row_at(const cmill_matrix *matrix, uint64_t row) {
    return (const char *)matrix->data + (int64_t)row * matrix->row_stride;
}

/* Copies rows from a matrix whose elements are adjacent within each row. If the rows are adjacent
 * too, one copy does them all. */
static void copy_rows(const cmill_matrix *matrix, uint64_t first, size_t count, void *to) {
    const size_t row_size = matrix->columns * (size_t)matrix->column_stride;
    const size_t run = matrix->row_stride == (int64_t)row_size ? count : 1;
    for (size_t row = 0; row < count; row += run)
        memcpy((char *)to + row * row_size, row_at(matrix, first + row), run * row_size);
}

static cmill_status read_matrix(const row_source *source, uint64_t first, size_t count, float *to,
                                void *staging, cmill_error *error) {
    (void)staging;
    (void)error;
    const cmill_matrix *matrix = &source->matrix;
    if (has_adjacent_elements(matrix, CMILL_F32)) {
        copy_rows(matrix, first, count, to);
        return CMILL_OK;
    }
    for (size_t row = 0; row < count; row++)
        cmill_elements_to_f32(to + row * matrix->columns, row_at(matrix, first + row), matrix->type,
                              matrix->column_stride, matrix->columns);
    return CMILL_OK;
}

static cmill_status read_matrix_halves(const row_source *source, uint64_t first, size_t count,
                                       uint16_t *to, cmill_error *error) {
    (void)error;
    copy_rows(&source->matrix, first, count, to);
    return CMILL_OK;
}

static cmill_status read_file_halves(const row_source *source, uint64_t first, size_t count,
                                     uint16_t *to, cmill_error *error) {
    return cmill_npy_rows_read_halves(source->state, first, count, to, error);
}

static cmill_status read_files(const row_source *source, uint64_t first, size_t count, float *to,
                               void *staging, cmill_error *error) {
    return cmill_npy_rows_read(source->state, first, count, to, staging, error);
}

cmill_status cmill_row_source_of_matrix(row_source *source, const cmill_matrix *matrix,
                                        const char *name, cmill_error *error) {
    cmill_matrix ours;
    TRY(cmill_sized_read(&ours, sizeof ours, matrix, name, error));
    if (ours.type == 0) ours.type = CMILL_F32;
    if (!element_is_float(ours.type) && !(ours.type == CMILL_BF16 && ours.gpu_memory))
        return FAIL_INPUT(error,
                          "%s: the type must be CMILL_F16, CMILL_F32 or CMILL_F64, or in a GPU's "
                          "memory CMILL_BF16",
                          name);
    if (ours.rows && !ours.data) return FAIL_INPUT(error, "%s: data must not be NULL", name);
    if (ours.column_stride == 0) ours.column_stride = (int64_t)matrix_element_size(ours.type);
    if (ours.row_stride == 0)
        ours.row_stride = (int64_t)(ours.columns * (uint64_t)ours.column_stride);
    *source = (row_source){.name = name,
                           .rows = ours.rows,
                           .columns = ours.columns,
                           .read = read_matrix,
                           .matrix = ours};
    if (ours.gpu_memory) return cmill_borrowed_rows_adopt(source, error);
    if (has_adjacent_elements(&ours, CMILL_F16)) source->read_halves = read_matrix_halves;
    return CMILL_OK;
}

row_source cmill_row_source_of_files(const npy_rows *files, const char *name) {
    return (row_source){.name = name,
                        .rows = files->rows,
                        .columns = files->columns,
                        .staging_row_size = files->staging_row_size,
                        .read = read_files,
                        .state = files,
                        .read_halves = files->has_plain_halves ? read_file_halves : NULL};
}

/* Extends a range of addresses along one dimension of a matrix. A negative stride extends it
 * downwards, by an addition that wraps. */
static void extend_span(uintptr_t *low, uintptr_t *high, uint64_t count, int64_t stride) {
    const uint64_t distance = (count - 1) * (uint64_t)stride;
    if (stride < 0)
        *low += distance;
    else
        *high += distance;
}

cmill_status cmill_row_source_check_no_overlap(const row_source *source, const void *output,
                                               uint64_t size, cmill_error *error) {
    const cmill_matrix *matrix = &source->matrix;
    if (!output || size == 0 || !matrix->data || matrix->gpu_memory) return CMILL_OK;
    uintptr_t low = (uintptr_t)matrix->data, high = low + cmill_element_size(matrix->type);
    extend_span(&low, &high, matrix->rows, matrix->row_stride);
    extend_span(&low, &high, matrix->columns, matrix->column_stride);
    if ((uintptr_t)output >= high || (uintptr_t)output + size <= low) return CMILL_OK;
    return FAIL_INPUT(error, "an output overlaps the vectors; give it an array of its own");
}

const float *cmill_row_source_view(const row_source *source, uint64_t first) {
    const cmill_matrix *matrix = &source->matrix;
    const bool is_dense = has_adjacent_elements(matrix, CMILL_F32) &&
                          (uint64_t)matrix->row_stride == matrix->columns * sizeof(float);
    if (!is_dense || matrix->gpu_memory || (uintptr_t)matrix->data % _Alignof(float)) return NULL;
    return (const float *)matrix->data + (source->skipped + first) * matrix->columns;
}
