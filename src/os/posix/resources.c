/* Reads the process's CPU affinity, the system's free memory, and the limits of Linux's cgroups,
 * versions 1 and 2. */
#define _GNU_SOURCE /* sched_getaffinity */
#include "os/resources.h"

#include "base/util.h"
#include "checkmill/core.h"
#include "os/path.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __APPLE__
#include <mach/mach.h>
#endif

#define UNLIMITED UINT64_MAX

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_CAPACITY];
    const int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* Finds the first line of a file that starts with `key`, and returns its word number `word`,
 * counted from 0, as a number. Returns `otherwise` if that is missing, or is "max" or "-1". */
static uint64_t read_number(const char *folder, const char *name, const char *key, int word,
                            uint64_t otherwise) {
    FILE *file = open_in(folder, name);
    if (!file) return otherwise;
    char line[256];
    uint64_t number = otherwise;
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0) continue;
        const char *at = line;
        for (int i = 0; i < word; i++) {
            at += strcspn(at, " ");
            at += strspn(at, " ");
        }
        if (*at >= '0' && *at <= '9') number = strtoull(at, NULL, 10);
        break;
    }
    fclose(file);
    return number;
}

/* Returns one limit of the cgroup whose files are in `folder`, or UNLIMITED. */
typedef uint64_t limit_reader(const char *folder, bool version2);

/* Returns the cgroup's quota as a number of CPUs, rounded up. */
static uint64_t cpu_quota(const char *folder, bool version2) {
    const uint64_t quota =
        read_number(folder, version2 ? "cpu.max" : "cpu.cfs_quota_us", "", 0, UNLIMITED);
    if (quota == UNLIMITED) return UNLIMITED;
    const uint64_t period = version2 ? read_number(folder, "cpu.max", "", 1, 0)
                                     : read_number(folder, "cpu.cfs_period_us", "", 0, 0);
    return period ? divide_up(quota, period) : UNLIMITED;
}

/* Returns how many more bytes the cgroup may use. */
static uint64_t memory_headroom(const char *folder, bool version2) {
    const uint64_t limit =
        read_number(folder, version2 ? "memory.max" : "memory.limit_in_bytes", "", 0, UNLIMITED);
    if (limit == UNLIMITED) return UNLIMITED;
    uint64_t used =
        read_number(folder, version2 ? "memory.current" : "memory.usage_in_bytes", "", 0, 0);
    /* The usage includes the page cache, which the kernel gives up when memory is needed. */
    const char *active = version2 ? "active_file " : "total_active_file ";
    const char *inactive = version2 ? "inactive_file " : "total_inactive_file ";
    used -= min_u64(used, read_number(folder, "memory.stat", active, 1, 0));
    used -= min_u64(used, read_number(folder, "memory.stat", inactive, 1, 0));
    return limit - min_u64(limit, used);
}

static bool list_contains(const char *comma_separated, const char *name) {
    for (const char *at = comma_separated; *at;) {
        const size_t length = strcspn(at, ",");
        if (length == strlen(name) && strncmp(at, name, length) == 0) return true;
        at += length;
        if (*at == ',') at++;
    }
    return false;
}

/* Returns the tightest limit among the process's cgroups and all their ancestors. `controller` is
 * the name that version 1 has for the resource. */
static uint64_t cgroup_limit(const char *root, const char *controller, limit_reader *read_limit) {
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file) return UNLIMITED;
    uint64_t tightest = UNLIMITED;
    char line[PATH_CAPACITY];
    while (fgets(line, sizeof line, file)) { /* Each line is ID:CONTROLLERS:PATH. */
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        if (!controllers) continue;
        controllers++;
        char *path = strchr(controllers, ':');
        if (!path) continue;
        *path = '\0';
        path++;
        const bool version2 = !*controllers;
        if (!version2 && !list_contains(controllers, controller)) continue;
        /* Cutting the path at each slash in turn visits the group and then its ancestors. */
        for (char *cut = path + strlen(path); cut; cut = strrchr(path, '/')) {
            *cut = '\0';
            char folder[2 * PATH_CAPACITY];
            snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root,
                     version2 ? "" : controller, path);
            tightest = min_u64(tightest, read_limit(folder, version2));
        }
    }
    fclose(file);
    return tightest;
}

static uint64_t cpus_in_affinity(void) {
#ifdef __linux__
    cpu_set_t sets[CMILL_MAX_THREADS / CPU_SETSIZE + 1];
    if (sched_getaffinity(0, sizeof sets, sets) == 0)
        return (uint64_t)CPU_COUNT_S(sizeof sets, sets);
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (uint64_t)online : 1;
}

uint32_t cmill_usable_cpus(const char *root) {
    const uint64_t cpus = min_u64(cpus_in_affinity(), cgroup_limit(root, "cpu", cpu_quota));
    return (uint32_t)min_u64(max_u64(cpus, 1), CMILL_MAX_THREADS);
}

uint64_t cmill_physical_memory(void) {
    const long pages = sysconf(_SC_PHYS_PAGES), page_size = sysconf(_SC_PAGESIZE);
    return pages > 0 && page_size > 0 ? (uint64_t)pages * (uint64_t)page_size : 0;
}

/* Estimates the available memory on a system that has no /proc/meminfo. */
static uint64_t memory_not_in_use(void) {
#ifdef __APPLE__
    vm_statistics64_data_t pages;
    mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
    const mach_port_t host = mach_host_self();
    const kern_return_t code =
        host_statistics64(host, HOST_VM_INFO64, (host_info64_t)&pages, &count);
    mach_port_deallocate(mach_task_self(), host);
    /* The system gives up file pages and purgeable pages when memory is needed. Speculative pages
     * are counted both as free and as file pages, so they are subtracted once. */
    if (code == KERN_SUCCESS)
        return ((uint64_t)pages.free_count + pages.external_page_count + pages.purgeable_count -
                pages.speculative_count) *
               vm_kernel_page_size;
#endif
    return cmill_physical_memory();
}

uint64_t cmill_available_memory(const char *root) {
    const uint64_t kib =
        read_number(root, "proc/meminfo", "MemAvailable:", 1, memory_not_in_use() / KIB);
    return min_u64(kib * KIB, cgroup_limit(root, "memory", memory_headroom));
}
