/* Reads the process's use of memory and time, on Windows. */
#include "os/resource_use.h"

#include "os/windows/win32.h"

#include <psapi.h>

uint64_t resident_bytes(void) {
    PROCESS_MEMORY_COUNTERS used;
    return GetProcessMemoryInfo(GetCurrentProcess(), &used, sizeof used) ? used.WorkingSetSize : 0;
}

static double seconds_of(FILETIME time) {
    return (double)((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) * 1e-7;
}

/* Windows' `clock` measures the time on the wall. */
double processor_seconds(void) {
    FILETIME created, ended, kernel, user;
    if (!GetProcessTimes(GetCurrentProcess(), &created, &ended, &kernel, &user)) return 0;
    return seconds_of(kernel) + seconds_of(user);
}

/* This is Windows' fixed limit on a process's handles. */
uint64_t raise_open_file_limit(void) {
    return 1 << 24;
}

/* Windows' heap keeps nothing for each thread. */
void limit_idle_memory(unsigned busy_threads) {
    (void)busy_threads;
}
