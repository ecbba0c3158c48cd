/* Opens, reads, digests and maps regular files with POSIX calls. */
#include "os/input_file.h"

#include "base/digest.h"
#include "base/error.h"
#include "os/posix_file.h"
#include "os/system_error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Larger reads are split, because macOS refuses a read of 2 GiB. */
#define MAX_READ_SIZE (1024 * MIB)

cmill_status cmill_input_describe(input_file *file, cmill_error *error) {
    struct stat facts;
    if (fstat(file->descriptor, &facts) != 0)
        return cmill_fail_errno(error, errno, "read", file->path);
    if (!S_ISREG(facts.st_mode))
        return FAIL_INPUT(error, PATH_FORMAT " is a %s; give a regular file", file->path,
                          S_ISDIR(facts.st_mode) ? "folder" : "pipe or device");
    const file_facts found = cmill_facts_from_stat(&facts);
    file->size = found.size;
    file->identity = found.identity;
    file->modified = found.modified;
    file->status_changed = found.status_changed;
    return CMILL_OK;
}

cmill_status cmill_input_open(input_file *file, const char *path, cmill_error *error) {
    return cmill_input_open_in(file, AT_FDCWD, path, path, error);
}

cmill_status cmill_input_open_in(input_file *file, file_handle folder, const char *name,
                                 const char *path, cmill_error *error) {
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    *file = (input_file){.path = path, .descriptor = openat(folder, name, flags)};
    if (file->descriptor < 0) return cmill_fail_errno(error, errno, "open", path);
    const cmill_status status = cmill_input_describe(file, error);
    if (status != CMILL_OK) cmill_input_close(file);
    return status;
}

void cmill_input_close(input_file *file) {
    if (file->descriptor >= 0) close(file->descriptor);
    file->descriptor = -1;
}

static cmill_status fail_cut_short(const input_file *file, cmill_error *error) {
    return FAIL_CHANGED(
        error, PATH_FORMAT " was cut short while it was read; try again when nothing is writing it",
        file->path);
}

cmill_status cmill_input_read(const input_file *file, void *to, uint64_t size, uint64_t offset,
                              cmill_error *error) {
    for (uint64_t done = 0; done < size;) {
        const ssize_t got = pread(file->descriptor, (char *)to + done,
                                  min_u64(size - done, MAX_READ_SIZE), (off_t)(offset + done));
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
    /* A mapping must start at a whole page, so it may have some bytes before `offset`. */
    const uint64_t lead = offset % (uint64_t)sysconf(_SC_PAGESIZE);
    void *base =
        mmap(NULL, lead + size, PROT_READ, MAP_SHARED, file->descriptor, (off_t)(offset - lead));
    if (base == MAP_FAILED) return false;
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
    if (window->base) munmap(window->base, window->size);
    *window = (file_window){0};
}
