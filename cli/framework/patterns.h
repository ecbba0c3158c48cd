/* A path, or a pattern such as 'emb_*.npy' that stands for several.
 *
 * This is not glob(3), which passes over a dead link or a folder that it may not search as if it
 * held nothing, and takes the brackets in the name of a folder for a set of characters. */
#ifndef CMILL_CLI_FRAMEWORK_PATTERNS_H
#define CMILL_CLI_FRAMEWORK_PATTERNS_H

#include "checkmill.h"

typedef struct {
    const char **paths; /* in natural order: 2 before 10 */
    size_t count, capacity;
} path_list;

/* A file or folder that has the very name is taken as it is, and so are brackets if some name
 * matches that way. A place that could hide a match is an error. Free the list even if this fails.
 */
cmill_status expand_pattern(path_list *list, const char *pattern, cmill_error *error);

void free_path_list(path_list *list);

#endif
