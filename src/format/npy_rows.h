/* Reads one or more NPY files as the rows of one float32 matrix, or as one list of integers. Each
 * of the files is called a shard. */
#ifndef CMILL_FORMAT_NPY_ROWS_H
#define CMILL_FORMAT_NPY_ROWS_H

#include "os/file_cache.h"
#include "os/input_file.h"

typedef struct npy_shard npy_shard;

typedef struct {
    uint64_t rows, columns;
    size_t staging_row_size; /* the bytes of scratch for each row read; 0 if none is converted */
    uint64_t data_size;      /* the bytes of all the rows, as stored */
    bool has_scattered_rows; /* A file is in Fortran order, so each column takes a read. */
    bool has_plain_halves;   /* Every file holds little-endian float16 in C order. */
    size_t shard_count;
    npy_shard *shards;
    file_cache *open_files;
} npy_rows;

/* Opens files of 2-D float arrays of one width, and checks every header. Only a few files stay
 * open, so there may be more of them than the process has descriptors. The paths must outlive
 * `matrix`. Close `matrix` even if this fails. */
cmill_status cmill_npy_rows_open(npy_rows *matrix, const char *const *paths, size_t path_count,
                                 cmill_error *error);

/* Opens 1-D arrays of integers in the same way. They become the one column of `list`. */
cmill_status cmill_npy_integers_open(npy_rows *list, const char *const *paths, size_t path_count,
                                     cmill_error *error);

/* Closes the files and zeroes the struct. It is harmless on a zeroed struct. */
void cmill_npy_rows_close(npy_rows *matrix);

/* Reads `count` rows from `first` on, as float32. `staging` is scratch of `count` times
 * staging_row_size bytes. Any thread may call it. Like the other reads, it fails with
 * CMILL_CAUSE_CHANGED if a file has changed since its header was checked. */
cmill_status cmill_npy_rows_read(const npy_rows *matrix, uint64_t first, size_t count, float *to,
                                 void *staging, cmill_error *error);

/* Reads rows of float16 as they are stored. The matrix must have `has_plain_halves` set. */
cmill_status cmill_npy_rows_read_halves(const npy_rows *matrix, uint64_t first, size_t count,
                                        uint16_t *to, cmill_error *error);

/* Reads integers as float64, so those past 2^53 are rounded. `staging` is scratch of `count` times
 * 8 bytes. */
cmill_status cmill_npy_integers_read(const npy_rows *list, uint64_t first, size_t count, double *to,
                                     void *staging, cmill_error *error);

/* Returns the path of the file that holds *row, and changes *row to its number in that file. */
const char *cmill_npy_rows_locate(const npy_rows *matrix, uint64_t *row);

/* Returns the description of one of the files as it was when it was opened. It cannot be read
 * through this. */
const input_file *cmill_npy_rows_file(const npy_rows *matrix, size_t shard);

/* Reads any bytes of one of the files, its header included. */
cmill_status cmill_npy_rows_read_bytes(const npy_rows *matrix, size_t shard, void *to,
                                       uint64_t size, uint64_t offset, cmill_error *error);

/* Returns whether this file is one of the shards. */
bool cmill_npy_rows_use_file(const npy_rows *matrix, file_identity identity);

/* Returns the identity of the first shard. */
file_identity cmill_npy_rows_first_file(const npy_rows *matrix);

#endif
