/* Finding files: what kind of thing a path leads to, which names in a folder match a wildcard, and
 * where a user's home folder is. */
#ifndef CMILL_CLI_OS_FILE_LOOKUP_H
#define CMILL_CLI_OS_FILE_LOOKUP_H

#include "checkmill/core.h"
#include "os/file_facts.h"

/* Finds out what `path` is, without following it if it is a symbolic link. Returns 0, or the errno
 * of a failure. */
int examine_name(const char *path, file_kind *kind);

/* Finds out what `path` leads to, following symbolic links. Returns 0, or the errno of a
 * failure. */
int examine_target(const char *path, file_kind *kind);

/* Returns 0 if this process may read `path`, and otherwise the errno that says why not. */
int check_readable(const char *path);

/* Returns whether a name matches the shell wildcard `pattern`. As in a shell, only a dot matches a
 * leading dot. On Windows, case is ignored. */
bool name_matches(const char *pattern, const char *name);

typedef cmill_status name_visitor(void *state, const char *name);

/* Calls `visit` for each name in `folder` that matches `pattern`, until a call fails. "." and ".."
 * are never visited. */
cmill_status visit_matching_names(const char *folder, const char *pattern, name_visitor *visit,
                                  void *state, cmill_error *error);

/* Returns the home folder of `user`, or that of the current user if `user` is empty. Returns NULL
 * if there is no such user. The text is valid until the next call. */
const char *home_folder(const char *user);

/* This is how the help names the folder that the next function finds. */
#ifdef _WIN32
#define STATE_FOLDER_NAME "%LOCALAPPDATA%"
#else
#define STATE_FOLDER_NAME "~/.local/state"
#endif

/* Finds where this system's programs keep their state for the user. That is the folder returned,
 * followed by *subfolder. Returns NULL if the user has no such folder. */
const char *default_state_folder(const char **subfolder);

#endif
