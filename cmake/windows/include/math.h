/* Replaces MinGW-w64's tests of a number's kind with the compiler's own. Its macros go through the
 * x87 unit, which is slow and keeps loops from being vectorised, and they draw warnings. */
#include_next <math.h>

#undef isfinite
#undef isinf
#undef isnan
#undef isnormal
#undef signbit

#define isfinite(x) __builtin_isfinite(x)
#define isinf(x) __builtin_isinf(x)
#define isnan(x) __builtin_isnan(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)
