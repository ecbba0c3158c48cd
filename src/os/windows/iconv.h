/* Gives converter.c the calls of iconv.h. Windows has none, so they come from GNU libiconv, whose
 * DLL is loaded when a text first needs it. It sets the errno of the same C runtime. */
#ifndef CMILL_OS_WINDOWS_ICONV_H
#define CMILL_OS_WINDOWS_ICONV_H

#include "base/error.h"
#include "os/library.h"
#include "os/thread.h"

typedef void *iconv_t;

static struct {
    iconv_t (*open)(const char *to, const char *from);
    size_t (*convert)(iconv_t handle, char **from, size_t *from_size, char **to, size_t *room);
    int (*close)(iconv_t handle);
} libiconv;

#define iconv_open libiconv.open
#define iconv libiconv.convert
#define iconv_close libiconv.close
#define ICONV_HINT "; give one such as cp1251"

static inline cmill_status load_iconv(cmill_error *error) {
    static const char *const files[] = {ICONV_FILES, NULL};
    static const char *const functions[] = {"libiconv_open", "libiconv", "libiconv_close", NULL};
    static os_mutex lock = MUTEX_INITIALIZER;
    cmill_error cause;
    mutex_lock(&lock);
    void *library = libiconv.close ? NULL : cmill_library_open(files, &cause);
    if (library) cmill_library_bind(library, &libiconv, functions, &cause);
    const bool is_loaded = libiconv.close != NULL;
    mutex_unlock(&lock);
    if (is_loaded) return CMILL_OK;
    return FAIL(error, CMILL_ERROR_IO, "text that is not UTF-8 needs libiconv: %s", cause.message);
}

#endif
