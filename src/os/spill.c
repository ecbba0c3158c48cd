#include "os/spill.h"

#include "base/error.h"
#include "os/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *cmill_temporary_folder(const char *chosen) {
    if (chosen) return chosen;
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

cmill_status cmill_temporary_open(const char *folder, int *descriptor, cmill_error *error) {
    char path[PATH_MAX];
    errno = ENOENT;
    *descriptor = *folder && cmill_join_path(path, folder, "checkmill-XXXXXX") ? mkstemp(path) : -1;
    if (*descriptor < 0)
        return cmill_fail_errno(error, errno, "create a temporary file in", folder);
    unlink(path);
    fcntl(*descriptor, F_SETFD, FD_CLOEXEC);
    return CMILL_OK;
}

cmill_status cmill_spill_open(spill *self, uint64_t size, bool in_memory, const char *folder,
                              cmill_error *error) {
    *self = (spill){0};
    if (in_memory && cmill_pages_allocate(&self->memory, size, false)) return CMILL_OK;
    TRY(cmill_temporary_open(folder, &self->file.descriptor, error));
    self->file.path = folder;
    return CMILL_OK;
}

void cmill_spill_close(spill *self) {
    cmill_pages_release(&self->memory);
    if (self->file.path) cmill_input_close(&self->file);
    *self = (spill){0};
}

cmill_status cmill_spill_write(const spill *self, const void *from, uint64_t size, uint64_t offset,
                               cmill_error *error) {
    if (!self->memory.data)
        return cmill_fail_in(
            error,
            cmill_write_at(self->file.descriptor, self->file.path, from, size, offset, error),
            "temporary files");
    memcpy(self->memory.data + offset, from, size);
    return CMILL_OK;
}

cmill_status cmill_spill_read(const spill *self, void *to, uint64_t size, uint64_t offset,
                              cmill_error *error) {
    if (!self->memory.data)
        return cmill_fail_in(error, cmill_input_read(&self->file, to, size, offset, error),
                             "temporary files");
    memcpy(to, self->memory.data + offset, size);
    return CMILL_OK;
}
