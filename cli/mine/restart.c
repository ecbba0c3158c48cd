#include "mine/restart.h"

#include "framework/arguments.h"
#include "framework/program.h"
#include "os/clock.h"
#include "os/signals.h"
#include "os/system_error.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Its value is the process id, the restarts in a row, the solutions still wanted, and the deadline
 * by the monotonic clock. The id keeps any other process from taking it as its own. */
#define HANDOVER "CHECKMILL_RESTART"

enum { MAX_RESTARTS_IN_A_ROW = 3, DESCRIPTORS_WATCHED = 1024 };

extern char **environ; /* NOLINT(readability-redundant-declaration): not every unistd.h has it */

static bool was_inherited[DESCRIPTORS_WATCHED];

void restart_note_inherited_files(void) {
    for (int descriptor = 0; descriptor < DESCRIPTORS_WATCHED; descriptor++)
        was_inherited[descriptor] = fcntl(descriptor, F_GETFD) >= 0;
}

void restart_resume(miner *self) {
    char *text = getenv(HANDOVER);
    if (!text || strtol(text, &text, 10) != getpid()) return;
    self->restarts_in_a_row = (unsigned)strtoul(text, &text, 10);
    self->wanted_solutions = strtoull(text, &text, 10);
    self->deadline = strtod(text, NULL);
}

const char *restart_obstacle(const miner *self) {
    if (self->restarts_in_a_row >= MAX_RESTARTS_IN_A_ROW) return "restarting has not helped";
    const char *config = option_value(self->use, "--config");
    struct stat facts;
    if (config && (stat(config, &facts) != 0 || !S_ISREG(facts.st_mode)))
        return "a restart could not read --config again";
    return NULL;
}

bool restart_is_due(const miner *self) {
    const bool wants_more = self->wanted_solutions == 0 || self->solutions < self->wanted_solutions;
    return self->restart_for && self->failure == CMILL_OK && wants_more && !pending_stop_signal() &&
           monotonic_seconds() < self->deadline;
}

/* A copy, for the caller to free, since a driver's thread may be reading the environment. NULL if
 * memory ran out. */
static char **environment_with(char *handover) {
    size_t count = 0;
    while (environ[count]) count++;
    char **copy = calloc(count + 2, sizeof *copy);
    if (!copy) return NULL;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], HANDOVER "=", strlen(HANDOVER "=")) != 0) copy[kept++] = environ[i];
    copy[kept] = handover;
    return copy;
}

/* A driver lets go of a card's state only when its files are closed. */
static void close_own_files_on_restart(void) {
    for (int descriptor = 0; descriptor < DESCRIPTORS_WATCHED; descriptor++)
        if (!was_inherited[descriptor]) fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

/* Returns the errno of a failure. The program's own name serves where there is no /proc, or where
 * its file has been replaced since it started. */
static int run_program_again(char **environment) {
    char *const *arguments = program_arguments();
    char path[PATH_MAX] = "";
    if (readlink("/proc/self/exe", path, sizeof path - 1) > 0) execve(path, arguments, environment);
    char **before = environ;
    environ = environment;
    execvp(arguments[0], arguments);
    environ = before;
    return errno;
}

cmill_status restart_miner(const miner *closed) {
    /* A signal that was merely noted from here on would be lost, and nothing is left to save. */
    stop_deferring_signals();
    if (pending_stop_signal()) return CMILL_OK;
    char handover[400];
    snprintf(handover, sizeof handover, HANDOVER "=%ld %u %" PRIu64 " %.3f", (long)getpid(),
             closed->restarts_in_a_row + 1,
             closed->wanted_solutions - min_u64(closed->wanted_solutions, closed->solutions),
             closed->deadline);
    char **environment = environment_with(handover);
    if (!environment) return FAIL_MEMORY(closed->use->error, "a restart");
    close_own_files_on_restart();
    cmill_fail_errno(closed->use->error, run_program_again(environment), "restart",
                     program_arguments()[0]);
    free(environment);
    return CMILL_ERROR_DEVICE;
}
