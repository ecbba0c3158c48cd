/* Keeps working data in memory or in a temporary file, behind the same reads and writes. */
#include "os/spill.h"

#include "base/error.h"
#include "os/file_writing.h"

#include <string.h>

cmill_status cmill_spill_open(spill *self, uint64_t size, bool in_memory, const char *folder,
                              cmill_error *error) {
    *self = (spill){0};
    if (in_memory && cmill_pages_allocate(&self->memory, size, false)) return CMILL_OK;
    TRY(cmill_open_unnamed(folder, &self->file.descriptor, error));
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
