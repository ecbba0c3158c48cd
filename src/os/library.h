/* Loading a library at run time. It is never unloaded: GPU drivers do not survive that. */
#ifndef CMILL_OS_LIBRARY_H
#define CMILL_OS_LIBRARY_H

#include "checkmill/core.h"

/* Opens the first of `names`, which end with NULL, that loads. If none does, `error` has the system
 * loader's words about the last. */
void *cmill_library_open(const char *const *names, cmill_error *error);

/* Returns the library `name` if the process has loaded it already, and otherwise NULL. */
void *cmill_library_find_loaded(const char *name);

/* Fills `table`, a struct of function pointers, with the functions that `names` lists in order. */
cmill_status cmill_library_bind(void *library, void *table, const char *const *names,
                                cmill_error *error);

/* For one X-macro of function names to give both the table's members and their names. */
#define FUNCTION_POINTER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define FUNCTION_NAME(name) QUOTED_NAME(name), /* after any macro has renamed it, as CUDA's do */
#define QUOTED_NAME(name) #name

#endif
