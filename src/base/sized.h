/* Reads and writes the public structs that begin with a `struct_size`. The caller may have been
 * built against an earlier or a later version, so its struct may be shorter or longer than the
 * library's. In these functions, `theirs` is the caller's struct, `ours` is the library's, and
 * `name` is what messages call it. */
#ifndef CMILL_BASE_SIZED_H
#define CMILL_BASE_SIZED_H

#include "checkmill/core.h"

/* Copies the caller's struct to ours. Members that the caller lacks become zero. It fails if a
 * member that the library lacks is not zero, since that could not be honoured. */
cmill_status cmill_sized_read(void *ours, size_t our_size, const void *theirs, const char *name,
                              cmill_error *error);

/* Fails unless the caller's struct has a plausible size. Call it before any work on a struct that
 * will take a result. */
cmill_status cmill_sized_check(const void *theirs, const char *name, cmill_error *error);

/* Copies as much of ours as a checked struct has room for, and leaves its `struct_size` alone. */
void cmill_sized_write(void *theirs, const void *ours, size_t our_size);

#define SIZED_READ(ours, theirs, error)                                                            \
    cmill_sized_read(ours, sizeof *(ours), theirs, #theirs, error)

#endif
