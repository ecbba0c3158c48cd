#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The length of the printable UTF-8 character at `text`, or 0 if there is none. */
static size_t printable_length(const unsigned char *text) {
    if (text[0] < 0x80) return text[0] >= 0x20 && text[0] != 0x7f;
    if (text[0] < 0xc2 || text[0] > 0xf4) return 0;
    const size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    const bool surrogate = code >= 0xd800 && code < 0xe000;
    const bool breaks_or_reorders_line =
        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    if (code < least[length] || code > 0x10ffff || surrogate || breaks_or_reorders_line) return 0;
    return length;
}

void cmill_error_format(cmill_error *error, const char *format, ...) {
    if (!error) return;
    char raw[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);

    const unsigned char *from = (const unsigned char *)raw;
    size_t used = 0;
    while (*from && used + sizeof "\\xNN" <= sizeof error->message) {
        const size_t length = printable_length(from);
        if (length) {
            memcpy(error->message + used, from, length);
            used += length;
            from += length;
        } else {
            used += (size_t)snprintf(error->message + used, sizeof "\\xNN", "\\x%02x", *from++);
        }
    }
    error->message[used] = '\0';
    error->system_error = 0;
}

cmill_status cmill_fail_errno(cmill_error *error, int code, const char *action, const char *path) {
    cmill_status status = CMILL_ERROR_IO;
    const char *fix = "";
    switch (code) {
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG: status = CMILL_ERROR_INPUT, fix = "; check the path"; break;
    case EACCES:
    case EPERM:
    case EROFS: status = CMILL_ERROR_INPUT, fix = "; check its permissions"; break;
    case ENOMEM: status = CMILL_ERROR_MEMORY; break;
    case ENOSPC:
    case EDQUOT:
    case EFBIG: fix = "; make room or write elsewhere"; break;
    default: break;
    }
    char reason[128] = "unknown error";
    const int posix_result = strerror_r(code, reason, sizeof reason);
    (void)posix_result; /* its type proves that this is not GNU's strerror_r */
    cmill_error_format(error, "cannot %s " PATH_FORMAT ": %s%s", action, path, reason, fix);
    if (error) error->system_error = code;
    return status;
}

cmill_status cmill_fail_in(cmill_error *error, cmill_status status, const char *where) {
    if (status == CMILL_OK || !error) return status;
    const int32_t cause = error->system_error;
    cmill_error_format(error, PATH_FORMAT ": %s", where, error->message);
    error->system_error = cause;
    return status;
}
