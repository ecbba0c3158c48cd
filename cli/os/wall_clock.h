/* The date and the time of day. To measure an interval, use os/clock.h instead. */
#ifndef CMILL_CLI_OS_WALL_CLOCK_H
#define CMILL_CLI_OS_WALL_CLOCK_H

#include <time.h>

typedef struct {
    struct tm parts;
    int milliseconds;
} utc_time;

/* Returns the present time in UTC. Any thread may call it. */
utc_time utc_now(void);

#endif
