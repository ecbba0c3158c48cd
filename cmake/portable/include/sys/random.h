/* Adds getentropy, which first appeared in glibc 2.25, to the portable toolchain's older glibc. */
#ifndef CMILL_PORTABLE_SYS_RANDOM_H
#define CMILL_PORTABLE_SYS_RANDOM_H

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline int getentropy(void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const long count = syscall(SYS_getrandom, (char *)bytes + done, size - done, 0);
        if (count < 0 && errno != EINTR) return -1;
        if (count > 0) done += (size_t)count;
    }
    return 0;
}

#endif
