/* Reads the files of a folder that another program may replace or write in, and tells afterwards
 * whether they all were there together.
 *
 * The folder is held open and its files are opened through it. They cannot come from two folders,
 * then, whatever its path has led to meanwhile.
 */
#ifndef CMILL_OS_FOLDER_READING_H
#define CMILL_OS_FOLDER_READING_H

#include "os/input_file.h"

typedef struct opened_entry opened_entry;

typedef struct {
    input_file folder;
    opened_entry *entries; /* a list of the files that have been opened, as they were then */
} folder_reading;

/* The path must outlive the reading. End it even if this fails. */
cmill_status cmill_reading_start(folder_reading *reading, const char *path, cmill_error *error);

void cmill_reading_end(folder_reading *reading);

/* True if the folder has no such file. One that may be there but cannot be reached is not absent.
 */
bool cmill_reading_lacks(const folder_reading *reading, const char *name);

/* Opens one of the folder's files, which messages will call `path`. */
cmill_status cmill_reading_open(folder_reading *reading, input_file *file, const char *name,
                                const char *path, cmill_error *error);

/* True if a file that was opened has since been written to, replaced or deleted. */
bool cmill_reading_has_changed_file(const folder_reading *reading);

/* True if the path leads elsewhere now, or the folder has gained or lost a file. */
bool cmill_reading_has_changed_folder(const folder_reading *reading);

#endif
