/* Matrix products by cuBLAS, which comes with the toolkit and not with the driver. */
#ifndef CMILL_GPU_CUDA_CUBLAS_H
#define CMILL_GPU_CUDA_CUBLAS_H

#include "gpu/cuda/api.h"

typedef struct cuda_blas cuda_blas;

/* Starts cuBLAS 13, or else 12, for the current context. GPU_REFUSED, with the reason, if neither
 * is there or starts. */
cmill_status cmill_cublas_open(cuda_blas **blas, int driver_version, CUstream stream,
                               cmill_error *error);

/* `blas` may be NULL. */
void cmill_cublas_close(cuda_blas *blas);

/* GPU_REFUSED for any failure, since cuBLAS does not say whether the card is at fault. */
cmill_status cmill_cublas_multiply(const cuda_blas *blas, const gpu_product *product,
                                   cmill_error *error);

#endif
