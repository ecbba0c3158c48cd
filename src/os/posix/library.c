/* Loads shared libraries and finds their functions with dlopen and dlsym. */
#include "os/library.h"

#include "base/error.h"

#include <dlfcn.h>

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

void *cmill_library_function(void *library, const char *name) {
    return dlsym(library, name);
}
