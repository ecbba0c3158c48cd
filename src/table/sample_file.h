/* An array of samples in a file or a pipe, whether raw, NPY, WAV or columns of text, and
 * perhaps compressed. It is opened through sample_opening.h, and read through sample_reading.h. */
#ifndef CMILL_TABLE_SAMPLE_FILE_H
#define CMILL_TABLE_SAMPLE_FILE_H

#include "format/npy.h"
#include "table/gzip.h"
#include "table/sound.h"
#include "table/table.h"

typedef struct {
    const char *path;
    cmill_type raw_type;   /* if 0, the extension decides the format, or else the content does */
    uint64_t offset, size; /* of raw samples, in bytes; a size of 0 means the rest of the file */
    table_request table;   /* its columns also apply to a 2-D array */
    bool map;              /* whether the file may be mapped instead of read */
    pipe_waiter waiter;
} sample_request;

typedef struct {
    sample_request request; /* the only member that the caller sets */

    /* The array that reading gives. Picked columns make a 2-D array in C order. Its first length is
     * UNKNOWN_COUNT for text, and for raw samples in a pipe. */
    npy_header array;
    bool has_columns;
    /* Without random access, each range must repeat the last one or start where that ended. */
    bool is_random_access;

    byte_stream bytes;
    text_table *text;  /* NULL unless the file is text */
    npy_header stored; /* the array as it lies in the file, unless that is text */
    bool is_npy;
    size_t picks[MAX_PICKS]; /* the columns to read from text, a 2-D array or a WAV */
    bool picks_all;          /* whether they are all that there are, because that was asked for */
    gzip_reader *gzip;       /* NULL unless the file is compressed */
    sound_reader *sound;     /* NULL unless the file is a WAV, whose channels are its columns */
    double step;             /* the seconds between the samples of a WAV, or else 0 */

    /* The range that was read last. */
    const char *data;
    uint64_t first, count;

    char *buffer;       /* holds a range that is not mapped */
    char *rows_buffer;  /* holds whole rows while columns are picked from them */
    file_window window; /* the part of the file that is mapped */
    uint64_t window_start, window_end;
} sample_file;

void cmill_samples_close(sample_file *file);

/* Fails unless a raw file of `size` bytes has the range that was asked for, in whole samples. */
cmill_status cmill_samples_check_raw_size(const sample_file *file, uint64_t size,
                                          cmill_error *error);

/* Returns how many elements an array has, or UNKNOWN_COUNT if its first length is unknown. */
uint64_t cmill_samples_count(const npy_header *array);

#endif
