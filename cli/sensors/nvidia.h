/* Reads the sensors of NVIDIA's cards through NVML, a library that comes with their driver. */
#ifndef CMILL_CLI_SENSORS_NVIDIA_H
#define CMILL_CLI_SENSORS_NVIDIA_H

#include "sensors/readings.h"

/* Reads the card with a PCI address such as "0000:01:00.0". The first call loads NVML. Any thread
 * may call it, and it may wait for ever if the driver has hung. */
card_readings read_nvml(const char *pci);

#endif
