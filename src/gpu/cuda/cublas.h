/* Computes matrix products with cuBLAS. It comes with the CUDA toolkit and not with the driver, so
 * it may be absent. */
#ifndef CMILL_GPU_CUDA_CUBLAS_H
#define CMILL_GPU_CUDA_CUBLAS_H

#include "gpu/cuda/api.h"

typedef struct cuda_blas cuda_blas;

/* Starts cuBLAS 13, or else 12, in the current context. Returns GPU_REFUSED, with the reason, if
 * neither is installed and starts. */
cmill_status cmill_cublas_open(cuda_blas **blas, int driver_version, CUstream stream,
                               cmill_error *error);

/* Stops cuBLAS. `blas` may be NULL. */
void cmill_cublas_close(cuda_blas *blas);

/* Queues a product. It returns GPU_REFUSED for any failure, since cuBLAS does not say whether the
 * card is at fault. */
cmill_status cmill_cublas_multiply(const cuda_blas *blas, const gpu_product *product,
                                   cmill_error *error);

#endif
