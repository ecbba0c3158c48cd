/* Reading the clock, and sleeping. */
#ifndef CMILL_OS_CLOCK_H
#define CMILL_OS_CLOCK_H

#include <stdint.h>

/* Returns the seconds since an arbitrary moment, which is the same for every process. Setting the
 * date does not change this clock. */
static inline double monotonic_seconds(void);

/* Sleeps for this long, or until a signal's handler has run on this thread. */
static inline void sleep_nanoseconds(uint64_t nanoseconds);

#ifdef _WIN32
#include "os/windows/clock.h"
#else
#include "os/posix/clock.h"
#endif

/* Returns a seed that differs from call to call, for checks that a device must not foresee. */
static inline uint64_t fresh_seed(void) {
    return (uint64_t)(monotonic_seconds() * 1e9);
}

#endif
