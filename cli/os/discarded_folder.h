/* Deletes a folder in such a way that it is either whole or gone, whenever the process is killed.
 */
#ifndef CMILL_CLI_OS_DISCARDED_FOLDER_H
#define CMILL_CLI_OS_DISCARDED_FOLDER_H

#include "checkmill/core.h"

/* Gives the folder `name` in `parent` a hidden name, which is on the disk when this returns. */
cmill_status discard_folder(const char *parent, const char *name, cmill_error *error);

/* Deletes the folders that have been discarded in `parent`, as far as it can. A subfolder stays,
 * and of a symbolic link only the link goes. */
void delete_discarded_folders(const char *parent);

#endif
