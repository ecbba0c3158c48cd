/* Saves, resets and restores a thread's floating-point mode: its rounding, its traps, and whether
 * subnormals become zero. checkmill/core.h declares these functions. */
#include "checkmill/core.h"

#include <fenv.h>
#include <string.h>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

typedef struct {
    bool is_default; /* If so, `environment` is not filled in. */
    fenv_t environment;
    unsigned sse_control;
} saved_mode;

_Static_assert(sizeof(saved_mode) <= sizeof(cmill_float_mode), "the public struct must hold ours");

/* Returns true if a quick look shows the mode to be the default, so that it can be left alone. On
 * x86, saving, setting and restoring the whole environment takes about 240 ns, which is six times
 * the cost of pushing one sample to an integrator. */
static bool is_known_default(void) {
#ifdef __SSE__
    return (_mm_getcsr() & ~(unsigned)_MM_EXCEPT_MASK) == _MM_MASK_MASK &&
           fegetround() == FE_TONEAREST;
#else
    return false;
#endif
}

static void set_default(void) {
    fesetenv(FE_DFL_ENV);
#ifdef __SSE__
    /* Before glibc 2.23, the call above leaves flush-to-zero and denormals-are-zero as they are. */
    _mm_setcsr(_MM_MASK_MASK);
#endif
}

static void save(saved_mode *mode) {
    fegetenv(&mode->environment);
#ifdef __SSE__
    mode->sse_control = _mm_getcsr();
#endif
}

static void restore(const saved_mode *mode) {
    fesetenv(&mode->environment);
#ifdef __SSE__
    /* MinGW-w64's call does not bring back flush-to-zero and denormals-are-zero. */
    _mm_setcsr(mode->sse_control);
#endif
}

void cmill_float_mode_reset(cmill_float_mode *saved) {
    saved_mode current = {.is_default = is_known_default()};
    if (!current.is_default) {
        save(&current);
        set_default();
    }
    if (saved) memcpy(saved, &current, sizeof current);
}

void cmill_float_mode_restore(const cmill_float_mode *saved) {
    if (!saved) return;
    saved_mode earlier;
    memcpy(&earlier, saved, sizeof earlier);
    if (!earlier.is_default)
        restore(&earlier);
    else if (!is_known_default())
        set_default();
}
