/* Reads the process's use of memory and time, and raises its limits, on POSIX systems. */
#include "os/resource_use.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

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
