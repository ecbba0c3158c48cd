/* Recognises the open logs and the SQLite databases that an output must not replace. */
#include "os/output_guard.h"

#include "base/error.h"
#include "os/input_file.h"
#include "os/name_calls.h"

#include <stdio.h>
#include <string.h>

/* Fails if `path` is a file that is open for writing. After a replacement, its descriptor would go
 * on writing to the old file, where nobody can read it. An empty file may still be replaced, since
 * `--out /dev/stdout > out.npy` is a way to name a new one. */
static cmill_status check_not_open_file(const char *path, const char *target, bool names_descriptor,
                                        cmill_error *error) {
    file_facts facts;
    if (!cmill_fs_describe_target(path, &facts)) return CMILL_OK;
    if (names_descriptor && !cmill_paths_are_one_file(target, path))
        return FAIL_INPUT(error,
                          "cannot write " PATH_FORMAT
                          ": it is an open file that has no name; name a regular file",
                          path);
    for (standard_stream stream = STANDARD_STREAM_OUTPUT; stream <= STANDARD_STREAM_ERROR; stream++)
        if (cmill_path_is_open_as(path, stream) &&
            (facts.size > 0 || cmill_fs_is_appending(cmill_fs_standard_handle(stream))))
            return FAIL_EXISTS(error,
                               PATH_FORMAT " is the file that standard %s is added to, and what "
                                           "it holds would be lost; write to another file",
                               path, stream == STANDARD_STREAM_OUTPUT ? "output" : "error");
    if (!names_descriptor || facts.size == 0) return CMILL_OK;
    return FAIL_EXISTS(error,
                       PATH_FORMAT " is the open file " PATH_FORMAT
                                   ", and what it holds would be lost; write to another file",
                       path, target);
}

static bool is_database(const char *path) {
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic];
    input_file file;
    if (cmill_input_open(&file, path, NULL) != CMILL_OK) return false;
    const bool was_read = cmill_input_read(&file, start, sizeof start, 0, NULL) == CMILL_OK;
    cmill_input_close(&file);
    return was_read && memcmp(start, magic, sizeof magic) == 0;
}

/* Fails if the target is an SQLite database, or one of the files that are kept beside one. */
static cmill_status check_not_database(const char *path, const char *target, cmill_error *error) {
    /* The file STEM + `own` belongs to the database STEM + `database`. */
    static const struct {
        const char *own, *database;
    } endings[] = {{"", ""}, {"-journal", ""}, {"-wal", ""}, {"-shm", ""}, {".lock", ".sqlite"}};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const int stem = (int)strlen(target) - (int)strlen(endings[i].own);
        char database[PATH_CAPACITY];
        if (stem > 0 && strcmp(target + stem, endings[i].own) == 0 &&
            snprintf(database, sizeof database, "%.*s%s", stem, target, endings[i].database) <
                PATH_CAPACITY &&
            is_database(database))
            return FAIL_EXISTS(error,
                               PATH_FORMAT " %s a miner's journal or another SQLite database, so "
                                           "it is never replaced; write to another file",
                               path, i == 0 ? "is" : "belongs to");
    }
    return CMILL_OK;
}

cmill_status cmill_output_guard(const char *path, const char *target, bool names_descriptor,
                                cmill_error *error) {
    TRY(check_not_open_file(path, target, names_descriptor, error));
    return check_not_database(path, target, error);
}
