/* Expands an argument that is either a path or a pattern, such as 'emb_*.npy', that stands for
 * several files.
 *
 * This does not use glob(3), for two reasons. glob skips a dangling link, or a folder that it may
 * not search, as if it held nothing. It also takes brackets in the name of a folder for a set of
 * characters. */
#ifndef CMILL_CLI_FRAMEWORK_PATTERNS_H
#define CMILL_CLI_FRAMEWORK_PATTERNS_H

#include "checkmill.h"

typedef struct {
    const char **paths; /* in natural order, so that 2 comes before 10 */
    size_t count, capacity;
} path_list;

/* Fills `list` with the paths that match `pattern`. If a file or folder has exactly that name, the
 * name is taken literally. Brackets are taken literally too, if some name matches that way. It is
 * an error if nothing matches, or if a place that could hold a match cannot be examined. Free the
 * list even if this fails. */
cmill_status expand_pattern(path_list *list, const char *pattern, cmill_error *error);

/* Frees the paths and leaves the list empty. */
void free_path_list(path_list *list);

#endif
