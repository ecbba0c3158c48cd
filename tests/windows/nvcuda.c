/* Stands in for nvcuda.dll, as far as listing devices goes. It has two cards that claim to have no
 * time limit. Card 0 is under the display driver (WDDM), and card 1 is in compute-only mode. */
#include "gpu/cuda/api.h"

#include <string.h>

/* Every function that listing calls writes an int or a name to its first argument. */
static CUresult answer(const char *function, int *result, int second, int third) {
    if (strcmp(function, "cuDriverGetVersion") == 0)
        *result = CUDA_VERSION;
    else if (strcmp(function, "cuDeviceGetCount") == 0)
        *result = 2;
    else if (strcmp(function, "cuDeviceGet") == 0)
        *result = second;
    else if (strcmp(function, "cuDeviceTotalMem") == 0)
        memcpy(result, &(size_t){1024 * MIB}, sizeof(size_t));
    else if (strcmp(function, "cuDeviceGetAttribute") == 0 &&
             second == CU_DEVICE_ATTRIBUTE_TCC_DRIVER)
        *result = third;
    else if (strcmp(function, "cuDeviceGetAttribute") == 0)
        *result = second == CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT ? 0 : 8;
    else if (strcmp(function, "cuInit") != 0 && strcmp(function, "cuDeviceGetName") != 0)
        return CUDA_ERROR_NOT_SUPPORTED;
    return CUDA_SUCCESS;
}

/* Windows passes these three in registers, so it does no harm if a caller gives fewer or more. */
#define SYMBOL_OF(name) QUOTED_NAME(name)
#define STAND_IN(name)                                                                             \
    __declspec(dllexport) CUresult stand_in_##name(int *, int, int) __asm__(SYMBOL_OF(name));      \
    CUresult stand_in_##name(int *result, int second, int third) {                                 \
        return answer(#name, result, second, third);                                               \
    }
CUDA_FUNCTIONS(STAND_IN)
