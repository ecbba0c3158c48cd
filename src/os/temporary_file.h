/* Temporary files that are written and then read back. They have no name, so nothing is left
 * behind, however the process ends. */
#ifndef CMILL_OS_TEMPORARY_FILE_H
#define CMILL_OS_TEMPORARY_FILE_H

#include "os/output_file.h"

/* Returns the folder for temporary files: `chosen` unless that is NULL, else $TMPDIR, else the
 * system's. */
const char *cmill_temporary_folder(const char *chosen);

/* Fails unless a temporary file can be created in `folder`. */
cmill_status cmill_temporary_check_folder(const char *folder, cmill_error *error);

/* Creates a temporary file in `folder`, which must outlive it. Fill it with cmill_output_write, and
 * then pass it to cmill_temporary_read_back, even if a write has failed. */
cmill_status cmill_temporary_open(output_file *file, const char *folder, cmill_error *error);

/* Closes the file that `input` has open, and makes it read the first `size` bytes of `written`
 * instead. `input` keeps its path and identity. Closing it deletes the temporary file. */
void cmill_temporary_read_back(input_file *input, const output_file *written, uint64_t size);

#endif
