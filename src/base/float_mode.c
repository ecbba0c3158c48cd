/* A thread's floating-point mode: its rounding, its traps, and whether subnormals become zero. */
#include "checkmill/core.h"

#include <fenv.h>
#include <string.h>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

_Static_assert(sizeof(fenv_t) <= sizeof(cmill_float_mode), "a saved mode must hold an fenv_t");

void cmill_float_mode_reset(cmill_float_mode *saved) {
    if (saved) {
        fenv_t current;
        fegetenv(&current);
        memcpy(saved, &current, sizeof current);
    }
    fesetenv(FE_DFL_ENV);
#ifdef __SSE__
    /* Before glibc 2.23, the call above leaves flush-to-zero and denormals-are-zero as they are. */
    _mm_setcsr(_MM_MASK_MASK);
#endif
}

void cmill_float_mode_restore(const cmill_float_mode *saved) {
    if (!saved) return;
    fenv_t earlier;
    memcpy(&earlier, saved, sizeof earlier);
    fesetenv(&earlier);
}
