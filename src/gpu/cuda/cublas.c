/* Loads cuBLAS at run time, and calls its float32 matrix product. */
#include "gpu/cuda/cublas.h"

#include <stdio.h>
#include <stdlib.h>

enum { NEWEST_MAJOR = 13, OLDEST_MAJOR = 12 };

/* The part of cublas_api.h that is used is the same in both versions, so it is declared here and a
 * build needs none of cuBLAS's headers. Each function returns 0 or an error code. */
enum { AS_STORED = 0, TRANSPOSED = 1 }; /* cublasOperation_t */
enum { PEDANTIC_MATH = 2 };             /* cublasMath_t */

typedef struct cublasContext *blas_handle;

struct cuda_blas {
    struct {
        unsigned (*create)(blas_handle *handle);
        unsigned (*destroy)(blas_handle handle);
        unsigned (*set_stream)(blas_handle handle, CUstream stream);
        unsigned (*set_math_mode)(blas_handle handle, unsigned mode);
        unsigned (*sgemm)(blas_handle handle, unsigned a_operation, unsigned b_operation, int rows,
                          int columns, int depth, const float *alpha, const float *a, int a_leading,
                          const float *b, int b_leading, const float *beta, float *c,
                          int c_leading);
    } api;
    blas_handle handle;
};

static const char *const functions[] = {"cublasCreate_v2",    "cublasDestroy_v2",
                                        "cublasSetStream_v2", "cublasSetMathMode",
                                        "cublasSgemm_v2",     NULL};

/* Looks on the system's library path, and then beside the libcublas.so that the build found. */
static void *open_library(int major) {
    const char *built = BUILT_CUBLAS_LIBRARY;
    char name[32], path[1024] = "";
    snprintf(name, sizeof name, CUBLAS_FILE_FORMAT, major);
    if (built) snprintf(path, sizeof path, "%s.%d", built, major);
    return cmill_library_open((const char *[]){name, built ? path : NULL, NULL}, NULL);
}

/* Creates and configures a cuBLAS handle. If this fails, it leaves no handle to destroy. */
static cmill_status start(cuda_blas *blas, void *library, CUstream stream, cmill_error *error) {
    TRY(cmill_library_bind(library, &blas->api, functions, error));
    unsigned code = blas->api.create(&blas->handle);
    if (code != 0) return FAIL(error, CMILL_ERROR_DEVICE, "cublasCreate gave error %u", code);
    /* The callers' error bounds need true float32. This mode rules out TF32 and emulation, whatever
     * the environment says. */
    code = blas->api.set_math_mode(blas->handle, PEDANTIC_MATH);
    if (code == 0) code = blas->api.set_stream(blas->handle, stream);
    if (code == 0) return CMILL_OK;
    blas->api.destroy(blas->handle);
    return FAIL(error, CMILL_ERROR_DEVICE, "setting it up gave error %u", code);
}

cmill_status cmill_cublas_open(cuda_blas **blas, int driver_version, CUstream stream,
                               cmill_error *error) {
    cuda_blas *made = calloc(1, sizeof *made);
    if (!made) return FAIL_MEMORY(error, "cuBLAS");
    /* A cuBLAS that is newer than the driver cannot start, and takes hundreds of megabytes to load,
     * so it is not tried. */
    const int newest = driver_version / 1000 < NEWEST_MAJOR ? OLDEST_MAJOR : NEWEST_MAJOR;
    cmill_error_format(error,
                       "cuBLAS was not found (put " CUBLAS_FILE_FORMAT "%s on the library path)",
                       OLDEST_MAJOR, newest > OLDEST_MAJOR ? ", or its version 13," : "");
    for (int major = newest; major >= OLDEST_MAJOR; major--) {
        void *library = open_library(major);
        if (!library) continue;
        cmill_error cause;
        if (start(made, library, stream, &cause) == CMILL_OK) {
            *blas = made;
            return CMILL_OK;
        }
        cmill_error_format(error, "cuBLAS %d did not start (%s)", major, cause.message);
    }
    free(made);
    return GPU_REFUSED;
}

void cmill_cublas_close(cuda_blas *blas) {
    if (blas) blas->api.destroy(blas->handle);
    free(blas);
}

static float *floats_of(const gpu_memory *memory) {
    return (float *)(uintptr_t)device_address(memory);
}

/* cuBLAS stores matrices by columns, so it sees each of ours transposed. */
cmill_status cmill_cublas_multiply(const cuda_blas *blas, const gpu_product *product,
                                   cmill_error *error) {
    const float one = 1, zero = 0;
    const int width = (int)product->width, right_rows = (int)product->right_rows;
    const unsigned code =
        blas->api.sgemm(blas->handle, TRANSPOSED, AS_STORED, right_rows, (int)product->left_rows,
                        width, &one, floats_of(product->right), width,
                        floats_of(product->left) + (size_t)product->first_row * product->width,
                        width, &zero, floats_of(product->products), right_rows);
    return code == 0 ? CMILL_OK : FAIL(error, GPU_REFUSED, "cublasSgemm gave error %u", code);
}
