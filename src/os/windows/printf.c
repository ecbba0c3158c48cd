/* The printf functions that checkmill uses. MinGW-w64 10 has the C runtime round a tie away from
 * zero, so that 0.125 becomes 0.13 where other systems print 0.12. These take the place of its
 * functions, and ask for standard rounding, which Windows 10 has had since version 2004. */
#include <stdarg.h>
#include <stdio.h>

enum { STANDARD_SNPRINTF = 0x02, STANDARD_ROUNDING = 0x20 };

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): stdio.h has reserved names */

int vsnprintf(char *restrict to, size_t size, const char *restrict format, va_list values) {
    return __stdio_common_vsprintf(STANDARD_SNPRINTF | STANDARD_ROUNDING, to, size, format, NULL,
                                   values);
}

int vfprintf(FILE *restrict stream, const char *restrict format, va_list values) {
    return __stdio_common_vfprintf(STANDARD_ROUNDING, stream, format, NULL, values);
}

int vprintf(const char *restrict format, va_list values) {
    return vfprintf(stdout, format, values);
}

int snprintf(char *restrict to, size_t size, const char *restrict format, ...) {
    va_list values;
    va_start(values, format);
    const int length = vsnprintf(to, size, format, values);
    va_end(values);
    return length;
}

int fprintf(FILE *restrict stream, const char *restrict format, ...) {
    va_list values;
    va_start(values, format);
    const int length = vfprintf(stream, format, values);
    va_end(values);
    return length;
}

int printf(const char *restrict format, ...) {
    va_list values;
    va_start(values, format);
    const int length = vprintf(format, values);
    va_end(values);
    return length;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
