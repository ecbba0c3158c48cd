/* A file that is in use for a long time, and that another program may write to meanwhile.
 *
 * The file is held open, so it is still watched after it has been renamed or deleted. Neither of
 * those counts as a change, and nor do new permissions or links.
 */
#ifndef CMILL_OS_WATCHED_FILE_H
#define CMILL_OS_WATCHED_FILE_H

#include "os/input_file.h"

typedef struct watched_file watched_file;

/* Takes over an open file, even if it fails, and copies its path. */
cmill_status cmill_watch_start(watched_file **watch, input_file *file, cmill_error *error);

/* `watch` may be NULL. */
void cmill_watch_end(watched_file *watch);

/* The file as it was at the start. It can be read until cmill_watch_close_if_scarce is called. */
const input_file *cmill_watch_file(const watched_file *watch);

/* A digest of the file as it was at the start: of all its bytes if it has at most 1 MiB, and
 * otherwise of that many from evenly spaced places, and of its modification time. */
uint64_t cmill_watch_digest(const watched_file *watch);

/* Closes the file if the process has used half of its descriptors. The file is then found by its
 * path for each check, and so counts as changed once the path leads elsewhere. */
void cmill_watch_close_if_scarce(watched_file *watch);

/* Fails with CMILL_CAUSE_CHANGED if the file has been written to. Any thread may call it. */
cmill_status cmill_watch_check(watched_file *watch, cmill_error *error);

#endif
