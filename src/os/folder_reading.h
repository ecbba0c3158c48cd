/* Reads the files of a folder that another program may replace or write in, and tells afterwards
 * whether all of them were there at the same time.
 *
 * The folder is held open, and its files are opened through that handle. They therefore all come
 * from the same folder, even if its path has meanwhile been given to another. */
#ifndef CMILL_OS_FOLDER_READING_H
#define CMILL_OS_FOLDER_READING_H

#include "os/input_file.h"

typedef struct opened_entry opened_entry;

typedef struct {
    const char *path;
    file_handle folder;
    file_facts facts;      /* the folder as it was at the start */
    opened_entry *entries; /* a list of the files that have been opened, as they were then */
} folder_reading;

/* Opens the folder. `path` must outlive the reading. End the reading even if this fails. */
cmill_status cmill_reading_start(folder_reading *reading, const char *path, cmill_error *error);

/* Closes the folder. Files that were opened through it stay open. */
void cmill_reading_end(folder_reading *reading);

/* Returns whether the folder certainly has no such file. A file that may be there but cannot be
 * reached does not count as absent. */
bool cmill_reading_lacks(const folder_reading *reading, const char *name);

/* Opens the folder's file `name`, and remembers its size and times. Messages call it `path`. */
cmill_status cmill_reading_open(folder_reading *reading, input_file *file, const char *name,
                                const char *path, cmill_error *error);

/* Returns whether someone holds an exclusive lock on the folder's file `name`. It does not wait. */
bool cmill_reading_is_locked(const folder_reading *reading, const char *name);

/* Returns whether a file that was opened has since been written to, replaced or deleted. */
bool cmill_reading_has_changed_file(const folder_reading *reading);

/* Returns whether the path has come to lead elsewhere, or the folder has gained or lost a file. */
bool cmill_reading_has_changed_folder(const folder_reading *reading);

#endif
