/* Ends, identifies and restarts the process, on POSIX systems. */
#define _GNU_SOURCE /* for sched_getaffinity */
#include "os/process.h"

#include "base/error.h"
#include "os/system_error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A restart deals with the descriptors below this number. */
enum { TRACKED_DESCRIPTORS = 1024 };

extern char **environ; /* NOLINT(readability-redundant-declaration): not every unistd.h has it */

static bool was_inherited[TRACKED_DESCRIPTORS];

char **start_process(char **arguments) {
    return arguments;
}

void exit_without_cleanup(int exit_status) {
    _exit(exit_status);
}

long process_id(void) {
    return getpid();
}

uint64_t hash_of_allowed_cpus(uint32_t expected_count) {
#ifdef __linux__
    cpu_set_t sets[CMILL_MAX_THREADS / CPU_SETSIZE + 1] = {0};
    if (sched_getaffinity(0, sizeof sets, sets) == 0 &&
        (uint32_t)CPU_COUNT_S(sizeof sets, sets) == expected_count)
        return mix_bytes(0, sets, sizeof sets);
#else
    (void)expected_count;
#endif
    return 0;
}

void prepare_for_restart(void) {
    for (int descriptor = 0; descriptor < TRACKED_DESCRIPTORS; descriptor++)
        was_inherited[descriptor] = fcntl(descriptor, F_GETFD) >= 0;
}

/* Returns a copy of the environment with `setting` in it, for the caller to free, or NULL if memory
 * ran out. The environment is not changed in place, since a driver's thread may be reading it. */
static char **environment_with(char *setting) {
    size_t count = 0;
    while (environ[count]) count++;
    char **copy = calloc(count + 2, sizeof *copy);
    if (!copy) return NULL;
    const size_t prefix_length = strcspn(setting, "=") + 1;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], setting, prefix_length) != 0) copy[kept++] = environ[i];
    copy[kept] = setting;
    return copy;
}

/* Marks every file that this process opened to be closed by the restart. A driver releases a card's
 * state only when its files are closed. */
static void close_own_files_on_restart(void) {
    for (int descriptor = 0; descriptor < TRACKED_DESCRIPTORS; descriptor++)
        if (!was_inherited[descriptor]) fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

/* Executes the program again, and returns the errno if that fails. It falls back on the name in
 * `arguments` where there is no /proc, or where the program's file has been replaced since it
 * started. */
static int execute_again(char *const *arguments, char **environment) {
    char path[PATH_MAX] = "";
    if (readlink("/proc/self/exe", path, sizeof path - 1) > 0) execve(path, arguments, environment);
    char **before = environ;
    environ = environment;
    execvp(arguments[0], arguments);
    environ = before;
    return errno;
}

cmill_status restart_process(char *const *arguments, char *setting, cmill_error *error) {
    char **environment = environment_with(setting);
    if (!environment) return FAIL_MEMORY(error, "a restart");
    close_own_files_on_restart();
    const int code = execute_again(arguments, environment);
    free(environment);
    cmill_fail_errno(error, code, "restart", arguments[0]);
    return CMILL_ERROR_IO;
}
