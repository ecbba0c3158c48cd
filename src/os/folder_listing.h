/* Lists the entries of a folder. */
#ifndef CMILL_OS_FOLDER_LISTING_H
#define CMILL_OS_FOLDER_LISTING_H

#include "checkmill/core.h"
#include "os/file_facts.h"

/* Is called for the entry `name`. The handle of its folder is valid until it returns. */
typedef cmill_status entry_visitor(void *state, file_handle folder, const char *name,
                                   cmill_error *error);

/* Visits each entry of the folder at `path`, other than "." and "..", until a visit fails. */
cmill_status cmill_folder_visit(const char *path, entry_visitor *visit, void *state,
                                cmill_error *error);

/* Describes what the entry `name` of an open folder leads to. Returns false, with errno set, if it
 * is not there or cannot be reached. */
bool cmill_folder_describe_entry(file_handle folder, const char *name, file_facts *facts);

#endif
