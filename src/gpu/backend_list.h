/* The list of the GPU back ends. */
#ifndef CMILL_GPU_BACKEND_LIST_H
#define CMILL_GPU_BACKEND_LIST_H

#include "gpu/backend.h"

/* The back ends are in the order that `auto` prefers them. One that the build has left out is here
 * too, with only its name and the reason. */
enum { BACKEND_COUNT = 4 };
extern const gpu_backend *const cmill_gpu_backends[BACKEND_COUNT];

/* Returns true if a back end is untested on this operating system. It is then loaded only if the
 * user names it, and `auto` leaves it alone. */
bool cmill_backend_needs_naming(const gpu_backend *backend);

#endif
