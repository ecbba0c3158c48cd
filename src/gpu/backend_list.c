/* The table of GPU back ends. A new back end needs a row here. */
#include "gpu/backend_list.h"

extern const gpu_backend cmill_cuda_backend, cmill_metal_backend, cmill_opencl_backend,
    cmill_webgpu_backend;

const gpu_backend *const cmill_gpu_backends[BACKEND_COUNT] = {
    &cmill_cuda_backend, &cmill_metal_backend, &cmill_opencl_backend, &cmill_webgpu_backend};

/* The tests of the Metal back end define ON_MACOS on Linux too. */
#ifdef __APPLE__
#define ON_MACOS
#endif

/* Metal, Apple's OpenCL and wgpu's use of Metal have all yet to run on a real Mac. */
bool cmill_backend_needs_naming(const gpu_backend *backend) {
#ifdef ON_MACOS
    return !backend->why_absent;
#else
    (void)backend;
    return false;
#endif
}
