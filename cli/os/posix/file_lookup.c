/* Matches wildcards and finds the user's folders, on POSIX systems. */
#include "os/file_lookup.h"

#include "os/environment.h"

#include <fnmatch.h>
#include <pwd.h>
#include <unistd.h>

bool name_matches(const char *pattern, const char *name) {
    return fnmatch(pattern, name, FNM_PERIOD) == 0;
}

const char *home_folder(const char *user) {
    const char *from_environment = cmill_environment("HOME");
    if (!*user && from_environment) return from_environment;
    const struct passwd *entry = *user ? getpwnam(user) : getpwuid(getuid());
    return entry ? entry->pw_dir : NULL;
}

const char *default_state_folder(const char **subfolder) {
    const char *home = home_folder("");
    *subfolder = "/.local/state";
    return home && *home == '/' ? home : NULL;
}
