/* Registers the kernel whose text has just been included. */
#include "os/library.h"
#include "rules.h"

#include <fenv.h>

#ifdef RESIDENT
#define ENTRY_PARAMS struct ring_params
#define ENTRY_BUFFERS(X)
#else
#define ENTRY_PARAMS struct KERNEL_PARAMS
#define ENTRY_BUFFERS(X) BUFFERS(X)
#endif
#define EXPANDED_AND_QUOTED(macro) QUOTED_NAME(macro)
#define AS_ARGUMENT(number, access, type, name) , (type *)buffers[number]
#define AS_ONE(number, access, type, name) +1

static void call_kernel(const void *params, void *const *buffers) {
    const int rounding = stand_in.rounds_toward_zero ? FE_TOWARDZERO : FE_TONEAREST;
    if (fegetround() != rounding) fesetround(rounding);
    KERNEL_NAME(*(const ENTRY_PARAMS *)params ENTRY_BUFFERS(AS_ARGUMENT));
}

__attribute__((constructor)) static void register_this_kernel(void) {
    static host_kernel kernel = {.name = EXPANDED_AND_QUOTED(KERNEL_NAME),
                                 .params_size = sizeof(ENTRY_PARAMS),
                                 .buffer_count = 0 ENTRY_BUFFERS(AS_ONE),
                                 .call = call_kernel};
    register_kernel(&kernel);
}
