/* Turns the operating system's error codes into the library's errors. */
#ifndef CMILL_OS_SYSTEM_ERROR_H
#define CMILL_OS_SYSTEM_ERROR_H

#include "checkmill/core.h"

/* Sets the error to "cannot ACTION PATH: reason" for the errno value `code`, and returns its
 * status. A wrong or forbidden path is for the user to mend, and gives CMILL_ERROR_INPUT. The cause
 * follows from `code` too: missing, forbidden, no space and so on. */
cmill_status cmill_fail_errno(cmill_error *error, int code, const char *action, const char *path);

/* Returns whether the system found nothing at a path. This is narrower than CMILL_CAUSE_MISSING,
 * which also covers a path that has a file where a folder should be. */
bool cmill_error_is_not_found(const cmill_error *error);

#endif
