/* Adds renameat2, which first appeared in glibc 2.28, to the portable toolchain's older glibc.
 * Without it, an index would be replaced in two steps instead of atomically. */
#include_next <stdio.h>

#if defined(_GNU_SOURCE) && !defined(CMILL_PORTABLE_STDIO_H)
#define CMILL_PORTABLE_STDIO_H

#include <sys/syscall.h>
#include <unistd.h>

#define RENAME_EXCHANGE (1 << 1)

static inline int renameat2(int from_folder, const char *from, int to_folder, const char *to,
                            unsigned flags) {
    return (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
}

#endif
