/* What the process uses of the system, and how much it may use. */
#ifndef CMILL_CLI_OS_RESOURCE_USE_H
#define CMILL_CLI_OS_RESOURCE_USE_H

#include <stdint.h>

/* Returns the bytes that the process has in memory, or its peak where the system gives only that.
 */
uint64_t resident_bytes(void);

/* Returns the processor time that all of the process's threads have used. */
double processor_seconds(void);

/* Lets the process open as many files as the system allows it to, and returns that number. */
uint64_t raise_open_file_limit(void);

/* Keeps the allocator from holding freed memory for each of the many threads that come and go. Call
 * it before they start, with the number that run at once. */
void limit_idle_memory(unsigned busy_threads);

#endif
