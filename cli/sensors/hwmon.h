/* Reads a card's sensors from Linux's hwmon files, which the drivers of AMD's and Intel's cards
 * provide. */
#ifndef CMILL_CLI_SENSORS_HWMON_H
#define CMILL_CLI_SENSORS_HWMON_H

#include "sensors/readings.h"

/* Reads the card with a PCI address such as "0000:01:00.0". It may wait for ever if the driver has
 * hung. */
card_readings read_hwmon(const char *pci);

#endif
