/* Random bytes from the operating system. */
#ifndef CMILL_CLI_OS_ENTROPY_H
#define CMILL_CLI_OS_ENTROPY_H

#include "checkmill/core.h"

/* Fills `bytes` with random bytes that are fit for secrets. `size` is at most 256. Any thread may
 * call it. */
cmill_status draw_random(void *bytes, size_t size, cmill_error *error);

#endif
