/* Detects writes to a file by its size and times, and compares digests when those leave it in
 * doubt. */
#include "os/watched_file.h"

#include "base/error.h"
#include "base/text_copy.h"
#include "os/file_calls.h"
#include "os/name_calls.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define DIGESTED_BYTES MIB

struct watched_file {
    input_file file;
    uint64_t digest;
    /* This is the time of the latest status change that was found to have left the contents alone.
     * Remembering it saves computing the digest at every check. */
    _Atomic uint64_t harmless_change;
    char *real_path; /* NULL until the file is closed to save a descriptor */
    char path[];
};

cmill_status cmill_watch_start(watched_file **watch, input_file *file, cmill_error *error) {
    const size_t path_size = strlen(file->path) + 1;
    watched_file *self = calloc(1, sizeof *self + path_size);
    *watch = self;
    if (!self) {
        cmill_input_close(file);
        return FAIL_MEMORY(error, "a file's name");
    }
    self->file = *file;
    memcpy(self->path, file->path, path_size);
    self->file.path = self->path;
    file->descriptor = NO_FILE;
    atomic_init(&self->harmless_change, file->status_changed);
    return cmill_input_digest(&self->file, DIGESTED_BYTES, &self->digest, error);
}

void cmill_watch_end(watched_file *watch) {
    if (!watch) return;
    cmill_input_close(&watch->file);
    free(watch->real_path);
    free(watch);
}

const input_file *cmill_watch_file(const watched_file *watch) {
    return &watch->file;
}

uint64_t cmill_watch_digest(const watched_file *watch) {
    return watch->digest;
}

void cmill_watch_close_if_scarce(watched_file *watch) {
    char real_path[PATH_CAPACITY];
    if (watch->real_path || !cmill_fs_handles_are_scarce(watch->file.descriptor) ||
        !cmill_fs_real_path(real_path, watch->path))
        return;
    watch->real_path = copy_of_text(real_path, strlen(real_path));
    if (watch->real_path) cmill_input_close(&watch->file);
}

/* Fails if `now`, which describes the file at present, shows that its contents have changed. */
static cmill_status compare(watched_file *watch, const input_file *now, cmill_error *error) {
    const input_file *before = &watch->file;
    if (!same_file(now->identity, before->identity))
        return FAIL_CHANGED(error, PATH_FORMAT " was replaced", watch->path);
    if (now->size < before->size)
        return FAIL_CHANGED(error, PATH_FORMAT " was cut short", watch->path);
    if (now->size > before->size || now->modified != before->modified)
        return FAIL_CHANGED(error, PATH_FORMAT " was written to", watch->path);
    if (now->status_changed == atomic_load(&watch->harmless_change)) return CMILL_OK;

    /* Either its names or permissions have changed, or a writer has set its time back. */
    uint64_t digest;
    TRY(cmill_input_digest(now, DIGESTED_BYTES, &digest, error));
    if (digest != watch->digest)
        return FAIL_CHANGED(error, PATH_FORMAT " was written to", watch->path);
    atomic_store(&watch->harmless_change, now->status_changed);
    return CMILL_OK;
}

/* NFS gives ESTALE for an open file that another machine has deleted. */
static bool is_stale(const cmill_error *failure) {
#ifdef ESTALE
    return failure->system_error == ESTALE;
#else
    (void)failure;
    return false;
#endif
}

cmill_status cmill_watch_check(watched_file *watch, cmill_error *error) {
    input_file now = watch->file;
    cmill_error failure;
    cmill_status status = watch->real_path ? cmill_input_open(&now, watch->real_path, &failure)
                                           : cmill_input_describe(&now, &failure);
    if (status == CMILL_OK) status = compare(watch, &now, &failure);
    if (watch->real_path) cmill_input_close(&now);
    if (status == CMILL_OK) return CMILL_OK;
    if (cmill_error_cause(&failure) == CMILL_CAUSE_MISSING || is_stale(&failure))
        return FAIL_CHANGED(error, PATH_FORMAT " was moved or deleted", watch->path);
    if (error) *error = failure;
    return status;
}
