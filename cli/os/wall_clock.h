/* The date and the time of day. To measure an interval, use os/clock.h instead. */
#ifndef CMILL_CLI_OS_WALL_CLOCK_H
#define CMILL_CLI_OS_WALL_CLOCK_H

typedef struct {
    char text[48];
} time_stamp;

/* Returns the present time in UTC, to the millisecond, in ISO 8601. Any thread may call it. */
time_stamp utc_time_stamp(void);

#endif
