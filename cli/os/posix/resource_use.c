/* Reads the process's use of memory and time, and raises its limits, on POSIX systems. */
#include "os/resource_use.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

uint64_t resident_bytes(void) {
#ifdef __linux__
    /* The second number of this file is the count of resident pages. */
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file) return 0;
    const char *second = fgets(text, sizeof text, file) ? strchr(text, ' ') : NULL;
    fclose(file);
    return second ? strtoull(second, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
#else
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? (uint64_t)usage.ru_maxrss : 0;
#endif
}

double processor_seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

uint64_t raise_open_file_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return 0;
    /* macOS refuses an unlimited number, even where that is the hard limit. */
    const struct rlimit raised = {limit.rlim_max == RLIM_INFINITY ? 10240 : limit.rlim_max,
                                  limit.rlim_max};
    const bool is_raised =
        raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0;
    return is_raised ? raised.rlim_cur : limit.rlim_cur;
}

void limit_idle_memory(unsigned busy_threads) {
#ifdef __GLIBC__
    /* By default there are eight heaps for each core, and each may keep 64 MiB that is free. */
    mallopt(M_ARENA_MAX, (int)busy_threads + 1);
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
#else
    (void)busy_threads;
#endif
}
