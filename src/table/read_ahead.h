/* Parses a window of text on several threads, ahead of the table's reader.
 *
 * The window is cut into segments at line ends. Each is parsed as far as its rows are plain. When
 * the reader comes to the very start of a segment, it takes those rows as they are. It reads all
 * other rows itself, so a segment that begins inside a quoted cell is simply never used. */
#ifndef CMILL_TABLE_READ_AHEAD_H
#define CMILL_TABLE_READ_AHEAD_H

#include "os/pool.h"
#include "table/row.h"

/* Reads a row of one line into `values`, or returns false. Any thread may call it. */
typedef bool plain_row_reader(const void *state, const text_row *row, double *values);

typedef struct {
    const row_format *format;
    plain_row_reader *read;
    const void *state;
    size_t width; /* the values that a row gives */
    thread_pool *pool;
    uint32_t threads;
} read_ahead_job;

/* Rows that have been parsed. Each has one line. */
typedef struct {
    const double *values;
    size_t rows;
    const char *end; /* the start of the row that follows them */
} parsed_rows;

typedef struct read_ahead read_ahead;

/* The most bytes that reading ahead takes. */
#define READ_AHEAD_MEMORY (16 * MIB)

/* Returns NULL if memory ran out. Release the result with free. */
read_ahead *cmill_read_ahead_create(read_ahead_job job);

/* Parses the text of `window`, in place of whatever was parsed before. */
void cmill_read_ahead_parse(read_ahead *ahead, text_window window);

/* Returns the rows that were parsed from `at` on. There are none unless a segment starts there.
 * `at` must lie in the window that was parsed, and be no earlier than in the last call. */
parsed_rows cmill_read_ahead_take(read_ahead *ahead, const char *at);

#endif
