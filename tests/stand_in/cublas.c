/* The stand-in cuBLAS. Unless it is told to be pedantic, it rounds its inputs as TF32 does. */
#include "cuda_state.h"

#include <cublas_v2.h>
#include <stdlib.h>
#include <string.h>

#ifndef STAND_IN_CUBLAS_MAJOR
#define STAND_IN_CUBLAS_MAJOR CUBLAS_VER_MAJOR
#endif

struct cublasContext {
    CUstream stream;
    cublasMath_t mode;
};

/* Element (i, k) of this matrix is at index i * down + k * across. */
typedef struct {
    const float *elements;
    size_t down, across;
} matrix_view;

typedef struct {
    matrix_view a, b;
    float *c;
    size_t rows, columns, depth, c_across;
    float alpha;
    uint32_t kept_bits;
} product;

static float element(const product *self, matrix_view matrix, size_t i, size_t k) {
    union {
        float value;
        uint32_t bits;
    } number = {matrix.elements[i * matrix.down + k * matrix.across]};
    number.bits &= self->kept_bits;
    return number.value;
}

/* The sums run backwards, so that their order differs from the fused kernel's. */
static void multiply_now(void *payload) {
    const product *self = payload;
    for (size_t column = 0; column < self->columns; column++)
        for (size_t row = 0; row < self->rows; row++) {
            float sum = 0;
            for (size_t k = self->depth; k-- > 0;)
                sum += element(self, self->a, row, k) * element(self, self->b, k, column);
            self->c[row + column * self->c_across] = self->alpha * sum;
        }
}

static matrix_view view(const float *elements, cublasOperation_t operation, int leading) {
    return operation == CUBLAS_OP_N ? (matrix_view){elements, 1, (size_t)leading}
                                    : (matrix_view){elements, (size_t)leading, 1};
}

static bool is_on_device(matrix_view matrix, size_t rows, size_t columns) {
    const size_t last = (rows - 1) * matrix.down + (columns - 1) * matrix.across;
    return is_allocated((uintptr_t)matrix.elements, (last + 1) * sizeof(float), ON_DEVICE);
}

static CUresult queue_product(CUstream stream, const product *self, float beta) {
    CHECK(begin_queueing(stream));
    CHECK(require_no_resident_kernel(
        "a product waits for the resident kernel that fills the device"));
    REQUIRE(beta == 0 && self->c_across >= self->rows,
            "this stand-in only overwrites whole columns");
    REQUIRE(is_on_device(self->a, self->rows, self->depth) &&
                is_on_device(self->b, self->depth, self->columns) &&
                is_on_device((matrix_view){self->c, 1, self->c_across}, self->rows, self->columns),
            "a matrix must lie within a live allocation");
    CHECK(note_use(stream, (uintptr_t)self->a.elements));
    CHECK(note_use(stream, (uintptr_t)self->b.elements));
    CHECK(note_use(stream, (uintptr_t)self->c));
    stand_in.products++;
    queue_add(stream->queue, multiply_now, self, sizeof *self);
    return CUDA_SUCCESS;
}

static cublasStatus_t status_of(CUresult result) {
    return result == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    stand_in.cublas_starts++;
    int driver_version;
    cuDriverGetVersion(&driver_version);
    if (stand_in.no_cublas == 1 || stand_in.no_cublas == STAND_IN_CUBLAS_MAJOR ||
        driver_version / 1000 < STAND_IN_CUBLAS_MAJOR || begin_call() != CUDA_SUCCESS ||
        synchronise_device() != CUDA_SUCCESS)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    stand_in.cublas_major = STAND_IN_CUBLAS_MAJOR;
    *handle = zeroed(sizeof **handle);
    stand_in.live_objects++;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    free(handle);
    stand_in.live_objects--;
    return status_of(synchronise_device());
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    handle->stream = stream;
    return status_of(begin_call());
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
    handle->mode = mode;
    return status_of(begin_call());
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t a_operation,
                           cublasOperation_t b_operation, int rows, int columns, int depth,
                           const float *alpha, const float *a, int a_leading, const float *b,
                           int b_leading, const float *beta, float *c, int c_leading) {
    if (stand_in.refuses_products) return CUBLAS_STATUS_NOT_SUPPORTED;
    const product wanted = {.a = view(a, a_operation, a_leading),
                            .b = view(b, b_operation, b_leading),
                            .c = c,
                            .rows = (size_t)rows,
                            .columns = (size_t)columns,
                            .depth = (size_t)depth,
                            .c_across = (size_t)c_leading,
                            .alpha = *alpha,
                            .kept_bits = handle->mode == CUBLAS_PEDANTIC_MATH ? UINT32_MAX
                                                                              : UINT32_MAX << 13};
    return status_of(queue_product(handle->stream, &wanted, *beta));
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
