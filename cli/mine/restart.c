/* Decides whether a miner may restart, and passes its limits to the new run in an environment
 * variable. */
#include "mine/restart.h"

#include "framework/arguments.h"
#include "framework/program.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/file_lookup.h"
#include "os/process.h"
#include "os/signals.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* The variable holds the process id, the number of restarts in a row, the solutions that are still
 * wanted, and the deadline by the monotonic clock. The id keeps any other process that inherits the
 * variable from acting on it. */
#define HANDOVER "CHECKMILL_RESTART"

enum { MAX_RESTARTS_IN_A_ROW = 3 };

void restart_resume(miner *self) {
    const char *handover = cmill_environment(HANDOVER);
    if (!handover) return;
    char *text;
    const long intended_process = strtol(handover, &text, 10);
    if (intended_process != process_id()) return;
    self->restarts_in_a_row = (unsigned)strtoul(text, &text, 10);
    self->wanted_solutions = strtoull(text, &text, 10);
    self->deadline = strtod(text, NULL);
}

const char *restart_obstacle(const miner *self) {
    if (self->restarts_in_a_row >= MAX_RESTARTS_IN_A_ROW) return "restarting has not helped";
    const char *config = option_value(self->use, "--config");
    file_kind kind;
    if (config && (examine_target(config, &kind) != 0 || kind != FILE_KIND_REGULAR))
        return "a restart could not read --config again";
    return NULL;
}

bool restart_is_due(const miner *self) {
    const bool wants_more = self->wanted_solutions == 0 || self->solutions < self->wanted_solutions;
    return self->restart_for && self->failure == CMILL_OK && wants_more && !pending_stop_signal() &&
           monotonic_seconds() < self->deadline;
}

cmill_status restart_miner(const miner *closed) {
    /* From here on, a signal that was only recorded would be lost. Nothing is left to save, so it
     * may end the process. */
    stop_deferring_signals();
    if (pending_stop_signal()) return CMILL_OK;
    char handover[400];
    snprintf(handover, sizeof handover, HANDOVER "=%ld %u %" PRIu64 " %.3f", process_id(),
             closed->restarts_in_a_row + 1,
             closed->wanted_solutions - min_u64(closed->wanted_solutions, closed->solutions),
             closed->deadline);
    const cmill_status status = restart_process(program_arguments(), handover, closed->use->error);
    /* If the program cannot be run again, what ends the miner is the device's fault. */
    return status == CMILL_ERROR_MEMORY ? status : CMILL_ERROR_DEVICE;
}
