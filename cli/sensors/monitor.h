/* A monitor reads one card's sensors every second, on a thread of its own. A driver that hangs then
 * holds up neither the program nor the other cards' readings. Nothing here changes a clock, a fan
 * or any other setting.
 *
 * Each function accepts a NULL monitor, which has no readings. */
#ifndef CMILL_CLI_SENSORS_MONITOR_H
#define CMILL_CLI_SENSORS_MONITOR_H

#include "sensors/readings.h"

#include <jansson.h>
#include <stdbool.h>

typedef struct card_monitor card_monitor;

/* Starts to read the card with this PCI address. Returns NULL if `pci` is NULL, or if there is no
 * memory for a thread. */
card_monitor *monitor_start(const char *pci);

/* Waits for the first readings, but not past the monotonic time `deadline`. */
void monitor_await(card_monitor *self, double deadline);

/* Returns the latest readings, or none if they are more than five seconds old. It never waits for a
 * sensor. */
card_readings monitor_readings(card_monitor *self);

/* Ends the thread and frees the monitor. It returns false instead if the thread is stuck in a
 * driver, and the process should then exit without running the libraries' exit handlers. */
bool monitor_stop(card_monitor *self);

/* Adds a member to `object` for each reading that the card gives, as with_member does. */
json_t *with_readings(json_t *object, card_readings readings);

#endif
