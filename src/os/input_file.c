/* Opens, reads, digests and maps regular files. */
#include "os/input_file.h"

#include "base/digest.h"
#include "base/error.h"
#include "os/file_calls.h"
#include "os/system_error.h"

#include <errno.h>

cmill_status cmill_input_describe(input_file *file, cmill_error *error) {
    file_facts found;
    if (!cmill_fs_describe(file->descriptor, &found))
        return cmill_fail_errno(error, errno, "read", file->path);
    if (found.kind != FILE_KIND_REGULAR)
        return FAIL_INPUT(error, PATH_FORMAT " is a %s; give a regular file", file->path,
                          found.kind == FILE_KIND_FOLDER ? "folder" : "pipe or device");
    file->size = found.size;
    file->identity = found.identity;
    file->modified = found.modified;
    file->status_changed = found.status_changed;
    return CMILL_OK;
}

/* Takes the result of opening `path`. */
static cmill_status take_opened(input_file *file, file_handle opened, const char *path,
                                cmill_error *error) {
    *file = (input_file){.path = path, .descriptor = opened};
    if (opened < 0) return cmill_fail_errno(error, errno, "open", path);
    const cmill_status status = cmill_input_describe(file, error);
    if (status != CMILL_OK) cmill_input_close(file);
    return status;
}

cmill_status cmill_input_open(input_file *file, const char *path, cmill_error *error) {
    return take_opened(file, cmill_fs_open(path, ACCESS_READ), path, error);
}

cmill_status cmill_input_open_in(input_file *file, file_handle folder, const char *name,
                                 const char *path, cmill_error *error) {
    return take_opened(file, cmill_fs_open_in(folder, name), path, error);
}

void cmill_input_close(input_file *file) {
    if (file->descriptor >= 0) cmill_fs_close(file->descriptor);
    file->descriptor = NO_FILE;
}

static cmill_status fail_cut_short(const input_file *file, cmill_error *error) {
    return FAIL_CHANGED(
        error, PATH_FORMAT " was cut short while it was read; try again when nothing is writing it",
        file->path);
}

cmill_status cmill_input_read(const input_file *file, void *to, uint64_t size, uint64_t offset,
                              cmill_error *error) {
    for (uint64_t done = 0; done < size;) {
        const int64_t got =
            cmill_fs_read(file->descriptor, (char *)to + done, size - done, offset + done);
        if (got == 0) return fail_cut_short(file, error);
        if (got > 0) done += (uint64_t)got;
        if (got < 0 && errno != EINTR) return cmill_fail_errno(error, errno, "read", file->path);
    }
    return CMILL_OK;
}

cmill_status cmill_input_digest(const input_file *file, uint64_t max_bytes, uint64_t *digest,
                                cmill_error *error) {
    enum { PIECE_SIZE = 16384 };
    const uint64_t pieces = divide_up(min_u64(file->size, max_bytes), PIECE_SIZE);
    const bool is_sampled = file->size > pieces * PIECE_SIZE;
    *digest = digest_word(file->size, is_sampled ? file->modified : 0);
    uint8_t bytes[PIECE_SIZE];
    for (uint64_t piece = 0; piece < pieces; piece++) {
        const uint64_t offset = is_sampled
                                    ? (file->size - PIECE_SIZE) * piece / max_u64(pieces - 1, 1)
                                    : piece * PIECE_SIZE;
        const uint64_t size = min_u64(PIECE_SIZE, file->size - offset);
        TRY(cmill_input_read(file, bytes, size, offset, error));
        *digest += digest_bytes(bytes, size, 1 + piece * PIECE_SIZE / 8);
    }
    return CMILL_OK;
}

cmill_status cmill_input_check_size(const input_file *file, uint64_t end, cmill_error *error) {
    input_file now = *file;
    TRY(cmill_input_describe(&now, error));
    return now.size < end ? fail_cut_short(file, error) : CMILL_OK;
}

bool cmill_input_map_lazily(const input_file *file, file_window *window, uint64_t size,
                            uint64_t offset) {
    /* A mapping cannot start just anywhere, so it may have some bytes before `offset`. */
    const uint64_t lead = offset % cmill_fs_mapping_step();
    void *base = cmill_fs_map(file->descriptor, lead + size, offset - lead);
    if (!base) return false;
    *window = (file_window){(const uint8_t *)base + lead, base, lead + size};
    return true;
}

bool cmill_input_map(const input_file *file, file_window *window, uint64_t size, uint64_t offset) {
    if (!cmill_input_map_lazily(file, window, size, offset)) return false;
    /* Reading a byte here and there maps all the pages, since Linux maps this much for each fault.
     * The caller needs that because a prefetch from a page that is not yet mapped is dropped. */
    enum { FAULT_AROUND = 64 * 1024 };
    for (uint64_t at = 0; at < size; at += FAULT_AROUND)
        (void)((const volatile uint8_t *)window->data)[at];
    return true;
}

void cmill_input_unmap(file_window *window) {
    if (window->base) cmill_fs_unmap(window->base, window->size);
    *window = (file_window){0};
}
