/* Draws random bytes with getentropy. */
#include "os/entropy.h"

#include "os/system_error.h"

#include <errno.h>
#include <sys/random.h>
#include <unistd.h>

cmill_status draw_random(void *bytes, size_t size, cmill_error *error) {
    if (getentropy(bytes, size) == 0) return CMILL_OK;
    cmill_fail_errno(error, errno, "read", "the system's random source");
    return CMILL_ERROR_IO;
}
