/* Reads the date and the time of day, on POSIX systems. */
#include "os/wall_clock.h"

utc_time utc_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    utc_time result = {.milliseconds = (int)(now.tv_nsec / 1000000)};
    gmtime_r(&now.tv_sec, &result.parts);
    return result;
}
