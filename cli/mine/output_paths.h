/* The paths that a miner writes to: its state folder, its log file and its metrics file. */
#ifndef CMILL_CLI_MINE_OUTPUT_PATHS_H
#define CMILL_CLI_MINE_OUTPUT_PATHS_H

#include "framework/command.h"
#include "os/file_lookup.h"
#include "os/path.h"

#define STATE_DEFAULT " (default: in " STATE_FOLDER_NAME "/checkmill)"

/* Writes the folder that --state names. The default is checkmill/WORKLOAD in the user's state
 * folder, which is $XDG_STATE_HOME or else the system's. */
cmill_status read_state_folder(const invocation *use, const char *workload,
                               char folder[PATH_CAPACITY]);

/* Fails if the option `name` names a file that serves another purpose. */
cmill_status check_output_path(const invocation *use, const char *name);

#endif
