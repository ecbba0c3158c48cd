/* An array of samples in a file or a pipe, whether raw, NPY or columns of text. */
#ifndef CMILL_TABLE_SAMPLE_FILE_H
#define CMILL_TABLE_SAMPLE_FILE_H

#include "format/npy.h"
#include "table/table.h"

typedef struct {
    const char *path;
    cmill_type raw_type;   /* 0 to go by the extension, and then the content */
    uint64_t offset, size; /* of raw samples; a size of 0 is the rest */
    table_request table;   /* its columns also apply to a 2-D array */
    bool map;
    pipe_waiter waiter;
} sample_request;

typedef struct {
    sample_request request; /* the caller's part */

    /* What reading gives. Chosen columns make a 2-D array in C order. The first length may be
     * unknown. */
    npy_header array;
    bool has_columns;
    bool is_random_access; /* otherwise each range starts where the last one did, or ended */

    byte_stream bytes;
    text_table *text;
    npy_header stored; /* as in the file, unless that is text */
    bool is_npy;
    size_t picks[MAX_PICKS];

    /* The last range. */
    const char *data;
    uint64_t first, count;
    char *buffer, *rows_buffer;
    file_window window;
    uint64_t window_start, window_end;
} sample_file;

/* `file` is zeroed but for its request, and must not move. Close it even if this fails. */
cmill_status cmill_samples_open(sample_file *file, cmill_error *error);

void cmill_samples_close(sample_file *file);

/* Fails unless a raw file of `size` bytes has the range that was asked for, in whole samples. */
cmill_status cmill_samples_check_raw_size(const sample_file *file, uint64_t size,
                                          cmill_error *error);

/* UNKNOWN_COUNT if the first length is. */
uint64_t cmill_samples_count(const npy_header *array);

/* The working memory for ranges of up to `most` samples. Reserve it before reading. */
uint64_t cmill_samples_memory(const sample_file *file, size_t most);
cmill_status cmill_samples_reserve(sample_file *file, size_t most, cmill_error *error);

/* Sets `data` and `count` to adjacent samples in the host's byte order, from `first` on. They are
 * fewer than asked for only at an end that was not known. Columns are read in whole rows. */
cmill_status cmill_samples_read(sample_file *file, uint64_t first, size_t count,
                                cmill_error *error);

/* Checks, once everything is read, that the file has neither shrunk nor more to give than it said.
 */
cmill_status cmill_samples_finish(sample_file *file, cmill_error *error);

/* Gives random access to what lacks it, by copying it to a nameless file in $TMPDIR, in ranges of
 * `most` samples. */
cmill_status cmill_samples_spool(sample_file *file, size_t most, cmill_error *error);

/* With random access, has later ranges follow the other order of storage. */
static inline void samples_transpose(sample_file *file) {
    file->array.fortran_order = !file->stored.fortran_order;
}

#endif
