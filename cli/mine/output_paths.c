/* Chooses the state folder, and keeps the log and the metrics from replacing other files. */
#include "mine/output_paths.h"

#include "framework/arguments.h"
#include "os/environment.h"
#include "os/file_lookup.h"
#include "os/output_guard.h"
#include "os/system_error.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

cmill_status read_state_folder(const invocation *use, const char *workload,
                               char folder[PATH_CAPACITY]) {
    const char *given = option_value(use, "--state"), *base = cmill_environment("XDG_STATE_HOME");
    int length;
    if (given) {
        length = snprintf(folder, PATH_CAPACITY, "%s", given);
    } else if (base && cmill_root_length(base) > 0) {
        /* The XDG specification says to ignore a relative path. */
        length = snprintf(folder, PATH_CAPACITY, "%s/checkmill/%s", base, workload);
    } else {
        const char *subfolder, *parent = default_state_folder(&subfolder);
        if (!parent)
            return FAIL_INPUT(use->error,
                              "there is no home folder for the journal; give --state DIR");
        length = snprintf(folder, PATH_CAPACITY, "%s%s/checkmill/%s", parent, subfolder, workload);
    }
    if (length < PATH_CAPACITY) return CMILL_OK;
    return cmill_fail_errno(use->error, ENAMETOOLONG, "use", folder);
}

/* Returns whether `path` is the file that `other` names, where "-" is standard input. */
static bool is_same_file(const char *path, const char *other) {
    if (strcmp(other, "-") == 0) return cmill_path_is_open_as(path, STANDARD_STREAM_INPUT);
    return strcmp(path, other) == 0 || cmill_paths_are_one_file(path, other);
}

cmill_status check_output_path(const invocation *use, const char *name) {
    const char *path = option_value(use, name);
    if (!path) return CMILL_OK;
    const struct {
        const char *name, *path;
    } others[] = {{"--config", option_value(use, "--config")},
                  {"--ca-file", option_value(use, "--ca-file")},
                  {"--log-file", option_value(use, "--log-file")},
                  {"$SSL_CERT_FILE", cmill_environment("SSL_CERT_FILE")}};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (others[i].path && strcmp(others[i].name, name) != 0 &&
            is_same_file(path, others[i].path))
            return FAIL_EXISTS(use->error,
                               "%s " PATH_FORMAT " is also the file of %s; write to another file",
                               name, path, others[i].name);
    }
    TRY(check_not_standard_stream(use, name, true));
    char target[PATH_CAPACITY];
    if (!cmill_resolve_target(target, path)) return CMILL_OK;
    return cmill_fail_in(use->error, cmill_output_guard(path, target, false, use->error), name);
}
