/* Loads shared libraries and finds their functions with dlopen and dlsym. */
#include "os/library.h"

#include "base/error.h"

#include <dlfcn.h>
#include <string.h>

void *cmill_library_open(const char *const *names, cmill_error *error) {
    for (; *names; names++) {
        void *library = dlopen(*names, RTLD_NOW | RTLD_LOCAL);
        if (library) return library;
        cmill_error_format(error, "%s", dlerror());
    }
    return NULL;
}

void *cmill_library_find_loaded(const char *name) {
    return dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
}

cmill_status cmill_library_bind(void *library, void *table, const char *const *names,
                                cmill_error *error) {
    for (size_t i = 0; names[i]; i++) {
        void *function = dlsym(library, names[i]);
        if (!function)
            return FAIL(error, CMILL_ERROR_DEVICE, "its library lacks %s; upgrade it", names[i]);
        memcpy((char *)table + i * sizeof function, &function, sizeof function);
    }
    return CMILL_OK;
}
