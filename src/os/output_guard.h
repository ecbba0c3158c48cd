/* Protects the files that no output may replace, because they serve another purpose too. */
#ifndef CMILL_OS_OUTPUT_GUARD_H
#define CMILL_OS_OUTPUT_GUARD_H

#include "checkmill/core.h"
#include "os/path.h"

/* Fails if writing `path` would destroy a log that is being written, a database such as a miner's
 * journal, or a file that SQLite or a miner keeps beside one. `target` is `path` with its links
 * resolved, and `names_descriptor` says that one of those stood for an open file, as /dev/fd/3
 * does. */
cmill_status cmill_output_guard(const char *path, const char *target, bool names_descriptor,
                                cmill_error *error);

#endif
