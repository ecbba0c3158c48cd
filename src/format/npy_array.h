/* A whole NPY array, mapped or read into memory as it is stored. */
#ifndef CMILL_FORMAT_NPY_ARRAY_H
#define CMILL_FORMAT_NPY_ARRAY_H

#include "base/memory.h"
#include "format/npy.h"

typedef struct {
    const uint8_t *data; /* at any alignment */
    file_window window;
    pages memory;
} npy_array;

/* Mapping is a wish: a file that cannot be mapped is read. Close the array even if this fails. */
cmill_status cmill_npy_array_open(npy_array *array, npy_header *header, const char *path, bool maps,
                                  cmill_error *error);

/* Harmless on a zeroed struct. */
void cmill_npy_array_close(npy_array *array);

#endif
