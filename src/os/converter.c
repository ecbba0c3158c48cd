/* The text converter, over iconv. */
#include "os/converter.h"

#include "base/error.h"
#include "os/system_error.h"

#include <errno.h>

#ifdef _WIN32
#include "os/windows/iconv.h"
#else
#include <iconv.h>

#define ICONV_HINT "; 'iconv -l' lists those that it does"

static cmill_status load_iconv(cmill_error *error) {
    (void)error;
    return CMILL_OK;
}
#endif

cmill_status cmill_converter_open(text_converter *converter, const char *encoding,
                                  cmill_error *error) {
    *converter = (text_converter){0};
    /* iconv takes an empty name for the locale's encoding, and the locale must play no part. */
    if (!*encoding)
        return FAIL_INPUT(error, "the name of the encoding is empty; give one such as cp1251");
    TRY(load_iconv(error));
    iconv_t handle = iconv_open("UTF-8", encoding);
    if ((intptr_t)handle != -1) {
        *converter = (text_converter){.is_open = true, .handle = handle};
        return CMILL_OK;
    }
    if (errno == ENOMEM) return FAIL_MEMORY(error, "a converter of text");
    if (errno != EINVAL) return cmill_fail_errno(error, errno, "convert from", encoding);
    return FAIL_INPUT(error,
                      "this system's iconv does not know the encoding " QUOTED_FORMAT ICONV_HINT,
                      encoding);
}

void cmill_converter_close(text_converter *converter) {
    if (converter->is_open) iconv_close(converter->handle);
    converter->is_open = false;
}

static conversion_outcome outcome_of(size_t result) {
    if (result != (size_t)-1) return CONVERTED_ALL;
    if (errno == E2BIG) return CONVERSION_FULL;
    return errno == EINVAL ? CONVERSION_INCOMPLETE : CONVERSION_INVALID;
}

conversion_outcome cmill_converter_run(text_converter *converter, conversion *work) {
    char *from = (char *)work->from; /* iconv's prototype lacks a const, but it only reads */
    size_t from_size = (size_t)(work->from_end - work->from);
    size_t room = (size_t)(work->to_end - work->to);
    const size_t result = iconv(converter->handle, &from, &from_size, &work->to, &room);
    work->from = from;
    return outcome_of(result);
}

conversion_outcome cmill_converter_finish(text_converter *converter, conversion *work) {
    size_t room = (size_t)(work->to_end - work->to);
    return outcome_of(iconv(converter->handle, NULL, NULL, &work->to, &room));
}
