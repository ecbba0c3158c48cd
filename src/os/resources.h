/* How much CPU and memory this process may use, containers included. */
#ifndef CMILL_OS_RESOURCES_H
#define CMILL_OS_RESOURCES_H

#include <stdint.h>

/* `root` is put before /proc and /sys: "" except in tests. */

/* CPUs in the affinity mask, or the cgroup's quota rounded up if that is less. At least 1. */
uint32_t cmill_usable_cpus(const char *root);

/* Bytes that could be taken now without swapping or passing a cgroup's limit. */
uint64_t cmill_available_memory(const char *root);

uint64_t cmill_physical_memory(void);

#endif
