/* Turns the CUDA driver's error codes into statuses, and into messages that tell the user what to
 * do. */
#include "gpu/cuda/api.h"

/* After each of these errors, cuda.h says that "the process must be terminated and relaunched". The
 * exception is 710, after which the context must be destroyed; but we use the primary context,
 * which is not ours to destroy. The codes are given as numbers because older headers lack some of
 * the names. */
static bool needs_new_process(CUresult code) {
    static const int codes[] = {226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if ((int)code == codes[i]) return true;
    return false;
}

/* A card for which the build has no machine code depends on the driver to compile the PTX. */
static const char *advice_for(CUresult code) {
    switch (code) {
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
        return ": this build has no code that suits the card; build with its compute capability in "
               "CHECKMILL_CUDA_ARCHITECTURES, or use opencl";
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
        return ": this build has no machine code for the card, and its PTX is newer than the "
               "driver; upgrade the driver, or use opencl";
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
        return ": this build has no machine code for the card, and the driver's PTX compiler is "
               "missing; install libnvidia-ptxjitcompiler, or use opencl";
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
        return ": this build has no machine code for the card, and compiling PTX is turned off; "
               "unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT, or use opencl";
    default: return "";
    }
}

cmill_status cmill_cuda_check(const cuda_api *cu, CUresult code, const char *function,
                              cmill_error *error) {
    if (code == CUDA_SUCCESS) return CMILL_OK;
    const char *name = NULL;
    cu->cuGetErrorName(code, &name);
    cmill_status status = CMILL_ERROR_DEVICE;
    const char *advice = advice_for(code);
    if (code == CUDA_ERROR_OUT_OF_MEMORY) status = CMILL_ERROR_TOO_LARGE;
    if (needs_new_process(code)) {
        status = GPU_NEEDS_NEW_PROCESS;
        advice = ": CUDA cannot use this card again until the process is restarted";
    }
    return FAIL(error, status, "%s gave error %d (%s)%s", function, (int)code,
                name ? name : "unknown", advice);
}
