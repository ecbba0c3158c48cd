/* Holds a whole NPY array as it is stored, either mapped or read into memory. */
#ifndef CMILL_FORMAT_NPY_ARRAY_H
#define CMILL_FORMAT_NPY_ARRAY_H

#include "format/npy.h"
#include "os/memory.h"
#include "os/watched_file.h"

typedef struct {
    const uint8_t *data;  /* at any alignment */
    uint64_t data_offset; /* where the data starts in the file */
    uint64_t digest;      /* of its file, as cmill_watch_digest gives it */
    file_window window;
    watched_file *mapped_file; /* NULL if the array is in memory */
    pages memory;
} npy_array;

/* Reads the header of an open file, and takes the file over. It maps the data if `maps` is set and
 * the file can be mapped, and otherwise reads it. Close the array even if this fails. */
cmill_status cmill_npy_array_open(npy_array *array, npy_header *header, input_file *file, bool maps,
                                  cmill_error *error);

/* Copies some bytes of the data without touching a mapping, so that a file that has been cut short
 * gives an error and not SIGBUS. Any thread may call it until cmill_npy_array_end_copying. */
cmill_status cmill_npy_array_copy(const npy_array *array, void *to, uint64_t size, uint64_t offset,
                                  cmill_error *error);

/* The calls below are harmless on a zeroed struct. */

/* Says that nothing more will be copied, so the file may be closed if descriptors are scarce. */
void cmill_npy_array_end_copying(npy_array *array);

/* Fails with CMILL_CAUSE_CHANGED if the array is mapped and its file has been written to. */
cmill_status cmill_npy_array_check(const npy_array *array, cmill_error *error);

/* Releases the data and the file, and zeroes the struct. */
void cmill_npy_array_close(npy_array *array);

#endif
