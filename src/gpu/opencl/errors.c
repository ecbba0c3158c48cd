/* Turns OpenCL's error codes into statuses and messages for the user. */
#include "gpu/opencl/api.h"

static const char *name_of_code(cl_int code) {
    switch (code) {
    case CL_DEVICE_NOT_AVAILABLE: return " (device not available)";
    case CL_COMPILER_NOT_AVAILABLE: return " (no compiler)";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return " (out of device memory)";
    case CL_OUT_OF_RESOURCES: return " (out of resources)";
    case CL_OUT_OF_HOST_MEMORY: return " (out of host memory)";
    case CL_INVALID_WORK_GROUP_SIZE: return " (groups too large; try CHECKMILL_TUNING=group=64)";
    default: return "";
    }
}

cmill_status cmill_opencl_check(cl_int code, const char *function, cmill_error *error) {
    if (code == CL_SUCCESS) return CMILL_OK;
    /* Some drivers find that they are full only when a launch needs its buffers all at once. */
    return FAIL(error,
                code == CL_MEM_OBJECT_ALLOCATION_FAILURE ? CMILL_ERROR_TOO_LARGE
                                                         : CMILL_ERROR_DEVICE,
                "%s gave error %d%s", function, code, name_of_code(code));
}
