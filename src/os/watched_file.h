/* Detects whether another program has written to a file that is in use for a long time.
 *
 * The file is held open, so it is still watched after it has been renamed or deleted. Neither of
 * those counts as a change, and nor do new permissions or links.
 */
#ifndef CMILL_OS_WATCHED_FILE_H
#define CMILL_OS_WATCHED_FILE_H

#include "os/input_file.h"

typedef struct watched_file watched_file;

/* Starts to watch an open file. The watch takes the file over, even if this fails, and copies its
 * path. End the watch in either case. */
cmill_status cmill_watch_start(watched_file **watch, input_file *file, cmill_error *error);

/* Closes the file and frees the watch, which may be NULL. */
void cmill_watch_end(watched_file *watch);

/* Returns the file, described as it was at the start. It can be read until
 * cmill_watch_close_if_scarce is called. */
const input_file *cmill_watch_file(const watched_file *watch);

/* Returns a digest of the file as it was at the start. It covers all the bytes of a file of up to 1
 * MiB. For a larger file, it covers 1 MiB from evenly spaced places, and the modification time. */
uint64_t cmill_watch_digest(const watched_file *watch);

/* Closes the file if the process has used half of its descriptors. The file is then found by its
 * path for each check, and so counts as changed once the path leads elsewhere. */
void cmill_watch_close_if_scarce(watched_file *watch);

/* Fails with CMILL_CAUSE_CHANGED if the file has been written to. Any thread may call it. */
cmill_status cmill_watch_check(watched_file *watch, cmill_error *error);

#endif
