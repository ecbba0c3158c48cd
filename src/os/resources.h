/* Finds out how much CPU and memory this process may use, within the limits of any container. */
#ifndef CMILL_OS_RESOURCES_H
#define CMILL_OS_RESOURCES_H

#include <stdint.h>

/* In these functions, `root` is put before the paths /proc and /sys. It is "" except in tests,
 * and plays no part on Windows. */

/* Returns the number of CPUs in the affinity mask, or the cgroup's quota rounded up if that is
 * less. The result is at least 1. */
uint32_t cmill_usable_cpus(const char *root);

/* Returns how many bytes could be taken now without swapping or passing a cgroup's limit. */
uint64_t cmill_available_memory(const char *root);

/* Returns the size of the machine's memory in bytes, or 0 if that is not known. */
uint64_t cmill_physical_memory(void);

#endif
