/* Reads environment variables, on POSIX systems. */
#include "os/environment.h"

#include <stdlib.h>

const char *cmill_environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
