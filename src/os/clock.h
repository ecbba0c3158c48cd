/* Reading the clock, and sleeping. */
#ifndef CMILL_OS_CLOCK_H
#define CMILL_OS_CLOCK_H

#include <stdint.h>
#include <time.h>

/* Returns the seconds since an arbitrary moment. Setting the date does not change this clock. */
static inline double monotonic_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Sleeps for this long, or until a signal's handler has run on this thread. */
static inline void sleep_nanoseconds(uint64_t nanoseconds) {
    const struct timespec length = {.tv_sec = (time_t)(nanoseconds / 1000000000),
                                    .tv_nsec = (long)(nanoseconds % 1000000000)};
    nanosleep(&length, NULL);
}

/* Returns a seed that differs from call to call, for checks that a device must not foresee. */
static inline uint64_t fresh_seed(void) {
    return (uint64_t)(monotonic_seconds() * 1e9);
}

#endif
