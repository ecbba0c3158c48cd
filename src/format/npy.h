/* Reads and writes the header of NumPy's NPY files, versions 1 to 3. */
#ifndef CMILL_FORMAT_NPY_H
#define CMILL_FORMAT_NPY_H

#include "os/byte_stream.h"

enum {
    NPY_MAX_DIMENSIONS = 64,
    NPY_MAX_HEADER = 65536,   /* the bytes of the longest dict that is read */
    NPY_WRITTEN_HEADER = 128, /* the size of a written header with up to two dimensions */
    NPY_MAX_WRITTEN_HEADER = 512
};

/* This stands for a length that is not known, such as that of a pipe that has not ended yet. */
#define UNKNOWN_COUNT UINT64_MAX

typedef struct {
    cmill_type type;
    bool big_endian, fortran_order;
    size_t dimensions;
    uint64_t shape[NPY_MAX_DIMENSIONS];
    uint64_t data_offset; /* where the data starts in the file, at any alignment */
} npy_header;

/* Returns whether these, the first bytes of a file, start with NPY's magic. */
bool cmill_npy_has_magic(const void *start, size_t size);

/* Reads a file's header, and checks that the file holds exactly the data that it promises. */
cmill_status cmill_npy_read_header(const input_file *file, npy_header *header, cmill_error *error);

/* Reads a header from the start of a stream, and checks the size of a regular file in the same way.
 * For a pipe, call cmill_npy_check_data_size once it has ended. */
cmill_status cmill_npy_take_header(byte_stream *stream, npy_header *header, cmill_error *error);

/* Fails unless `size` is the number of bytes of data that the header promises. */
cmill_status cmill_npy_check_data_size(const npy_header *header, uint64_t size, cmill_error *error);

/* Writes the version 1 header of a little-endian array, and returns its size. */
size_t cmill_npy_format_header(char text[NPY_MAX_WRITTEN_HEADER], cmill_type type,
                               bool fortran_order, size_t dimensions, const uint64_t *shape);

#endif
