/* The functions of os/clock.h, for POSIX systems. */
#ifndef CMILL_OS_POSIX_CLOCK_H
#define CMILL_OS_POSIX_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline double monotonic_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline void sleep_nanoseconds(uint64_t nanoseconds) {
    const struct timespec length = {.tv_sec = (time_t)(nanoseconds / 1000000000),
                                    .tv_nsec = (long)(nanoseconds % 1000000000)};
    nanosleep(&length, NULL);
}

#endif
