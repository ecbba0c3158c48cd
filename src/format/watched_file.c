#include "format/watched_file.h"

#include "base/digest.h"
#include "base/error.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { PIECES = 64, PIECE_SIZE = 16384 };

struct watched_file {
    input_file file;
    uint64_t digest;
    /* The file's latest status change that was found to have left its contents alone. */
    _Atomic uint64_t harmless_change;
    char *real_path; /* only once the file is closed */
    char path[];
};

static cmill_status digest_file(const input_file *file, uint64_t *digest, cmill_error *error) {
    const uint64_t pieces = min_u64(divide_up(file->size, PIECE_SIZE), PIECES);
    const bool is_sampled = file->size > pieces * PIECE_SIZE;
    *digest = digest_word(file->size, is_sampled ? file->modified : 0);
    uint8_t bytes[PIECE_SIZE];
    for (uint64_t piece = 0; piece < pieces; piece++) {
        const uint64_t offset =
            is_sampled ? (file->size - PIECE_SIZE) * piece / (PIECES - 1) : piece * PIECE_SIZE;
        const uint64_t size = min_u64(PIECE_SIZE, file->size - offset);
        TRY(cmill_input_read(file, bytes, size, offset, error));
        *digest += digest_bytes(bytes, size, 1 + piece * PIECE_SIZE / 8);
    }
    return CMILL_OK;
}

cmill_status cmill_watch_start(watched_file **watch, input_file *file, cmill_error *error) {
    const size_t path_size = strlen(file->path) + 1;
    watched_file *self = *watch = calloc(1, sizeof *self + path_size);
    if (!self) {
        cmill_input_close(file);
        return FAIL_MEMORY(error, "a file's name");
    }
    self->file = *file;
    self->file.path = memcpy(self->path, file->path, path_size);
    file->descriptor = -1;
    atomic_init(&self->harmless_change, file->status_changed);
    return digest_file(&self->file, &self->digest, error);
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

void cmill_watch_spare_descriptor(watched_file *watch) {
    /* A new descriptor gets the lowest free number, so its number says how many were in use. */
    struct rlimit limit;
    if (watch->real_path || getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
        (rlim_t)watch->file.descriptor < limit.rlim_cur / 2)
        return;
    watch->real_path = realpath(watch->path, NULL);
    if (watch->real_path) cmill_input_close(&watch->file);
}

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
    TRY(digest_file(now, &digest, error));
    if (digest != watch->digest)
        return FAIL_CHANGED(error, PATH_FORMAT " was written to", watch->path);
    atomic_store(&watch->harmless_change, now->status_changed);
    return CMILL_OK;
}

cmill_status cmill_watch_check(watched_file *watch, cmill_error *error) {
    input_file now = watch->file;
    cmill_error failure;
    cmill_status status = watch->real_path ? cmill_input_open(&now, watch->real_path, &failure)
                                           : cmill_input_describe(&now, &failure);
    if (status == CMILL_OK) status = compare(watch, &now, &failure);
    if (watch->real_path) cmill_input_close(&now);
    if (status == CMILL_OK) return CMILL_OK;
    /* NFS says ESTALE of an open file that another machine has deleted. */
    if (cmill_error_cause(&failure) == CMILL_CAUSE_MISSING || failure.system_error == ESTALE)
        return FAIL_CHANGED(error, PATH_FORMAT " was moved or deleted", watch->path);
    if (error) *error = failure;
    return status;
}
