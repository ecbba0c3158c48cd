/* The header of NumPy's NPY files, versions 1 to 3. */
#ifndef CMILL_FORMAT_NPY_H
#define CMILL_FORMAT_NPY_H

#include "os/byte_stream.h"

enum {
    NPY_MAX_DIMENSIONS = 64,
    NPY_MAX_HEADER = 65536,
    NPY_WRITTEN_HEADER = 128, /* where we start the data of up to two dimensions */
    NPY_MAX_WRITTEN_HEADER = 512
};

/* The length of what has not ended yet. */
#define UNKNOWN_COUNT UINT64_MAX

typedef struct {
    cmill_type type;
    bool big_endian, fortran_order;
    size_t dimensions;
    uint64_t shape[NPY_MAX_DIMENSIONS];
    uint64_t data_offset; /* at any alignment */
} npy_header;

/* True if these, the first bytes of a file, are NPY's magic. */
bool cmill_npy_has_magic(const void *start, size_t size);

/* Also checks that the file holds exactly the data that its header promises. */
cmill_status cmill_npy_read_header(const input_file *file, npy_header *header, cmill_error *error);

/* The same from the start of a stream. A pipe's reader must check its size afterwards. */
cmill_status cmill_npy_take_header(byte_stream *stream, npy_header *header, cmill_error *error);
cmill_status cmill_npy_check_data_size(const npy_header *header, uint64_t size, cmill_error *error);

/* Writes the version 1 header of a little-endian array, and returns its size. */
size_t cmill_npy_format_header(char text[NPY_MAX_WRITTEN_HEADER], cmill_type type,
                               bool fortran_order, size_t dimensions, const uint64_t *shape);

#endif
