/* Temporary folders with a name, for what can only be written to a path. */
#ifndef CMILL_CLI_OS_SCRATCH_FOLDER_H
#define CMILL_CLI_OS_SCRATCH_FOLDER_H

#include "os/path.h"

/* Creates a new, private folder among the temporary files, and writes its path. Delete it
 * with cmill_delete_flat_folder. */
cmill_status create_scratch_folder(char path[PATH_CAPACITY], cmill_error *error);

#endif
