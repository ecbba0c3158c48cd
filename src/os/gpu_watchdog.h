/* Says whether the system limits how long a GPU kernel may run. */
#ifndef CMILL_OS_GPU_WATCHDOG_H
#define CMILL_OS_GPU_WATCHDOG_H

#include <stdbool.h>

/* Windows resets a card whose kernel has run for two seconds, whether or not it drives a display,
 * unless the card is in NVIDIA's compute-only (TCC) mode. */
#ifdef _WIN32
#define HAS_GPU_WATCHDOG true
#else
#define HAS_GPU_WATCHDOG false
#endif

#endif
