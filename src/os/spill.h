/* A spill holds working data of a fixed size, either in memory or in a temporary file that has no
 * name. Its user reads and writes it in the same way in both cases. */
#ifndef CMILL_OS_SPILL_H
#define CMILL_OS_SPILL_H

#include "os/input_file.h"
#include "os/memory.h"

typedef struct {
    pages memory;    /* empty if the data is in the file */
    input_file file; /* Its path is the folder, or NULL if no file is open. */
} spill;

/* Makes room for `size` bytes. They are in memory if `in_memory` is set and the system grants it,
 * and otherwise in a file in `folder`, which must outlive the spill. */
cmill_status cmill_spill_open(spill *self, uint64_t size, bool in_memory, const char *folder,
                              cmill_error *error);

/* Discards the data and zeroes the struct. It is harmless on a zeroed struct. */
void cmill_spill_close(spill *self);

/* These copy `size` bytes to or from `offset` in the spill. Any thread may call them. */
cmill_status cmill_spill_write(const spill *self, const void *from, uint64_t size, uint64_t offset,
                               cmill_error *error);
cmill_status cmill_spill_read(const spill *self, void *to, uint64_t size, uint64_t offset,
                              cmill_error *error);

#endif
