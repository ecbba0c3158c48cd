/* Draws random bytes with BCryptGenRandom. */
#include "os/entropy.h"

#include "base/error.h"
#include "os/windows/win32.h"

#include <bcrypt.h>

cmill_status draw_random(void *bytes, size_t size, cmill_error *error) {
    const NTSTATUS status =
        BCryptGenRandom(NULL, bytes, (ULONG)size, BCRYPT_USE_SYSTEM_PREFERRED_RNG);
    if (BCRYPT_SUCCESS(status)) return CMILL_OK;
    return FAIL(error, CMILL_ERROR_IO, "cannot read the system's random source: error %#x",
                (unsigned)status);
}
