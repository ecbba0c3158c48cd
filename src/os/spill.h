/* Working data that lies in memory, or in a temporary file that has no name. */
#ifndef CMILL_OS_SPILL_H
#define CMILL_OS_SPILL_H

#include "os/input_file.h"
#include "os/memory.h"

typedef struct {
    pages memory;
    input_file file; /* its path is the folder, and NULL unless it is open */
} spill;

/* Memory that the system refuses becomes a file too. `folder` must outlive the spill. */
cmill_status cmill_spill_open(spill *self, uint64_t size, bool in_memory, const char *folder,
                              cmill_error *error);

/* Harmless on a zeroed struct, which is what it leaves. */
void cmill_spill_close(spill *self);

/* From any thread. */
cmill_status cmill_spill_write(const spill *self, const void *from, uint64_t size, uint64_t offset,
                               cmill_error *error);
cmill_status cmill_spill_read(const spill *self, void *to, uint64_t size, uint64_t offset,
                              cmill_error *error);

#endif
