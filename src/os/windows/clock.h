/* The functions of os/clock.h, for Windows. Their code is in clock.c, which keeps the system's
 * header out of other files. */
#ifndef CMILL_OS_WINDOWS_CLOCK_H
#define CMILL_OS_WINDOWS_CLOCK_H

#include <stdint.h>

double cmill_monotonic_seconds(void);
void cmill_sleep_nanoseconds(uint64_t nanoseconds);

static inline double monotonic_seconds(void) {
    return cmill_monotonic_seconds();
}

static inline void sleep_nanoseconds(uint64_t nanoseconds) {
    cmill_sleep_nanoseconds(nanoseconds);
}

#endif
