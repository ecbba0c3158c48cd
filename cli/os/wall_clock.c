/* Reads the date and the time of day. */
#include "os/wall_clock.h"

#include <stdio.h>
#include <time.h>

time_stamp utc_time_stamp(void) {
    struct timespec now;
    struct tm parts;
#ifdef _WIN32
    timespec_get(&now, TIME_UTC);
    gmtime_s(&parts, &now.tv_sec);
#else
    clock_gettime(CLOCK_REALTIME, &now);
    gmtime_r(&now.tv_sec, &parts);
#endif
    time_stamp stamp;
    const size_t used = strftime(stamp.text, sizeof stamp.text, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(stamp.text + used, sizeof stamp.text - used, ".%03dZ", (int)(now.tv_nsec / 1000000));
    return stamp;
}
