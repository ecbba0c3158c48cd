/* Loads shared libraries at run time. A library is never unloaded, because GPU drivers do not
 * survive that. */
#ifndef CMILL_OS_LIBRARY_H
#define CMILL_OS_LIBRARY_H

#include "checkmill/core.h"
#include "os/library_names.h"

/* Tries each of `names`, a list that ends with NULL, and returns the first library that loads. If
 * none does, it returns NULL, and `error` has the system loader's message about the last. The
 * current folder is never searched on Windows. */
void *cmill_library_open(const char *const *names, cmill_error *error);

/* Returns the library `name` if the process has loaded it already, and otherwise NULL. */
void *cmill_library_find_loaded(const char *name);

/* Returns the address of a function of the library, or NULL. */
void *cmill_library_function(void *library, const char *name);

/* Fills `table`, a struct of function pointers, with the functions that `names` lists in the same
 * order. The list ends with NULL. Fails if the library lacks one of them. */
cmill_status cmill_library_bind(void *library, void *table, const char *const *names,
                                cmill_error *error);

/* Pass these to an X-macro that lists functions. FUNCTION_POINTER then gives the members of the
 * table, and FUNCTION_NAME the list of names. A name is quoted only after macros have been expanded
 * in it, because CUDA's header renames its functions with macros. */
#define FUNCTION_POINTER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define FUNCTION_NAME(name) QUOTED_NAME(name),
#define QUOTED_NAME(name) #name

#endif
