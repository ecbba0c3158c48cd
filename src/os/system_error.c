/* Gives each errno value a status, a cause and some advice for the user. */
#include "os/system_error.h"

#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#ifdef _WIN32
#define BUSY_ADVICE "; close it in the program that has it open"
#else
#define BUSY_ADVICE ""
#endif

typedef struct {
    cmill_status status;
    cmill_cause cause;
    const char *advice;
} errno_meaning;

static errno_meaning meaning_of(int code) {
    switch (code) {
    case ENOENT:
    case ENOTDIR:
        return (errno_meaning){CMILL_ERROR_INPUT, CMILL_CAUSE_MISSING, "; check the path"};
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
        return (errno_meaning){CMILL_ERROR_INPUT, CMILL_CAUSE_ARGUMENT, "; check the path"};
    case EACCES:
    case EPERM:
    case EROFS:
        return (errno_meaning){CMILL_ERROR_INPUT, CMILL_CAUSE_FORBIDDEN, "; check its permissions"};
    case ENOMEM: return (errno_meaning){CMILL_ERROR_MEMORY, CMILL_CAUSE_OTHER, ""};
    case ENOSPC:
#ifdef EDQUOT
    case EDQUOT:
#endif
    case EFBIG:
        return (errno_meaning){CMILL_ERROR_IO, CMILL_CAUSE_NO_SPACE,
                               "; make room or write elsewhere"};
    case EEXIST:
    case ENOTEMPTY: return (errno_meaning){CMILL_ERROR_IO, CMILL_CAUSE_EXISTS, ""};
    case EBUSY: return (errno_meaning){CMILL_ERROR_IO, CMILL_CAUSE_BUSY, BUSY_ADVICE};
    case EILSEQ:
        return (errno_meaning){CMILL_ERROR_INPUT, CMILL_CAUSE_ARGUMENT,
                               "; the file system does not allow such a name"};
    default: return (errno_meaning){CMILL_ERROR_IO, CMILL_CAUSE_OTHER, ""};
    }
}

cmill_status cmill_fail_errno(cmill_error *error, int code, const char *action, const char *path) {
    const errno_meaning meaning = meaning_of(code);
    char reason[128] = "unknown error";
#ifdef _WIN32
    strerror_s(reason, sizeof reason, code);
    /* The C runtime's words for this code are "Resource device". */
    if (code == EBUSY) snprintf(reason, sizeof reason, "It is in use");
#else
    /* GNU's strerror_r returns a pointer and may leave `reason` alone. Storing the result in an int
     * makes the compiler reject that version. */
    const int posix_result = strerror_r(code, reason, sizeof reason);
    (void)posix_result;
#endif
    cmill_error_format(error, "cannot %s " PATH_FORMAT ": %s%s", action, path, reason,
                       meaning.advice);
    cmill_error_set_cause(error, meaning.cause);
    if (error) error->system_error = code;
    return meaning.status;
}

bool cmill_error_is_not_found(const cmill_error *error) {
    return error->system_error == ENOENT;
}
