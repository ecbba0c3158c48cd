/* Reads the process's CPUs, the system's free memory, and the limits of the process's job, which is
 * how Windows confines a container. */
#include "os/resources.h"

#include "os/windows/win32.h"

#include <psapi.h>

/* Windows divides the CPUs into groups of at most 64, and an affinity mask covers one group. */
bool cmill_may_use_all_groups(void) {
    DWORD_PTR own, all;
    return GetActiveProcessorGroupCount() > 1 &&
           GetProcessAffinityMask(GetCurrentProcess(), &own, &all) && own == all;
}

uint32_t cmill_usable_cpus(const char *root) {
    (void)root;
    DWORD_PTR own, all;
    uint64_t cpus = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    if (!cmill_may_use_all_groups() && GetProcessAffinityMask(GetCurrentProcess(), &own, &all))
        cpus = (uint64_t)__builtin_popcountll(own);
    return (uint32_t)min_u64(max_u64(cpus, 1), CMILL_MAX_THREADS);
}

static MEMORYSTATUSEX memory_status(void) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    GlobalMemoryStatusEx(&status);
    return status;
}

uint64_t cmill_physical_memory(void) {
    return memory_status().ullTotalPhys;
}

/* Returns how much more the job's limits leave this process, if it is alone in the job. */
static uint64_t job_headroom(void) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION job;
    PROCESS_MEMORY_COUNTERS used;
    if (!QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &job, sizeof job,
                                   NULL) ||
        !GetProcessMemoryInfo(GetCurrentProcess(), &used, sizeof used))
        return UINT64_MAX;
    const DWORD flags = job.BasicLimitInformation.LimitFlags;
    const uint64_t limit =
        min_u64(flags & JOB_OBJECT_LIMIT_PROCESS_MEMORY ? job.ProcessMemoryLimit : UINT64_MAX,
                flags & JOB_OBJECT_LIMIT_JOB_MEMORY ? job.JobMemoryLimit : UINT64_MAX);
    return limit - min_u64(limit, used.PagefileUsage);
}

uint64_t cmill_available_memory(const char *root) {
    (void)root;
    return min_u64(memory_status().ullAvailPhys, job_headroom());
}
