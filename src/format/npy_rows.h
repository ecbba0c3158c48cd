/* One or more NPY files, read as the rows of one float32 matrix or as one list of integers. */
#ifndef CMILL_FORMAT_NPY_ROWS_H
#define CMILL_FORMAT_NPY_ROWS_H

#include "os/file_cache.h"
#include "os/input_file.h"

typedef struct npy_shard npy_shard;

typedef struct {
    uint64_t rows, columns;
    size_t staging_row_size; /* bytes that a read needs for each row; 0 if none is converted */
    uint64_t data_size;      /* bytes, as stored */
    bool has_scattered_rows; /* in Fortran order: any read costs one for each column */
    bool has_plain_halves;   /* every file holds float16 in C order and in our byte order */
    size_t shard_count;
    npy_shard *shards;
    file_cache *open_files;
} npy_rows;

/* Checks every header. The paths must outlive `matrix`. Few files stay open, so there may be more
 * of them than the process has descriptors. Close `matrix` even if this fails. */
cmill_status cmill_npy_rows_open(npy_rows *matrix, const char *const *paths, size_t path_count,
                                 cmill_error *error);

/* The same for 1-D arrays of integers, which become one column. */
cmill_status cmill_npy_integers_open(npy_rows *list, const char *const *paths, size_t path_count,
                                     cmill_error *error);

void cmill_npy_rows_close(npy_rows *matrix);

/* From any thread. `staging` has room for `count` times staging_row_size. A read of a file that has
 * changed since its header was checked fails with CMILL_CAUSE_CHANGED. */
cmill_status cmill_npy_rows_read(const npy_rows *matrix, uint64_t first, size_t count, float *to,
                                 void *staging, cmill_error *error);

/* For a matrix that has plain halves: reads them as they are stored. */
cmill_status cmill_npy_rows_read_halves(const npy_rows *matrix, uint64_t first, size_t count,
                                        uint16_t *to, cmill_error *error);

/* Those past 2^53 are rounded. `staging` has room for `count` times 8 bytes. */
cmill_status cmill_npy_integers_read(const npy_rows *list, uint64_t first, size_t count, double *to,
                                     void *staging, cmill_error *error);

/* The path of the file that holds *row, which becomes its number in that file. */
const char *cmill_npy_rows_locate(const npy_rows *matrix, uint64_t *row);

/* Describes one of the files as it was when it was opened. It has no descriptor. */
const input_file *cmill_npy_rows_file(const npy_rows *matrix, size_t shard);

/* Reads any bytes of one of the files, its header included. */
cmill_status cmill_npy_rows_read_bytes(const npy_rows *matrix, size_t shard, void *to,
                                       uint64_t size, uint64_t offset, cmill_error *error);

bool cmill_npy_rows_use_file(const npy_rows *matrix, file_identity identity);
file_identity cmill_npy_rows_first_file(const npy_rows *matrix);

#endif
