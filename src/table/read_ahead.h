/* Parses text on other threads, while the table's reader reads more of it and its caller sums.
 *
 * The work goes in "rounds", one for each window of text. The window is cut into segments at line
 * ends, and each is parsed as far as its rows are plain. When the reader comes to the very start of
 * a segment, it takes those rows as they are. It reads all other rows itself, so a segment that
 * begins inside a quoted cell is simply never used. */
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

/* Returns NULL if memory ran out. */
read_ahead *cmill_read_ahead_create(read_ahead_job job);

/* Waits for the other threads, and frees `ahead`, which may be NULL. */
void cmill_read_ahead_destroy(read_ahead *ahead);

/* Starts a round, which must be the first or follow a call of cmill_read_ahead_wait. It fills the
 * window of `text`, and other threads parse each part as it arrives. They go on after the return.
 */
cmill_status cmill_read_ahead_start(read_ahead *ahead, text_stream *text, cmill_error *error);

/* Returns the rows that start at `at`, and helps to parse until they are ready. There are none
 * unless a segment starts there. `at` must lie in the round's window, and be no earlier than in the
 * last call. */
parsed_rows cmill_read_ahead_take(read_ahead *ahead, const char *at);

/* Finishes the round's parsing. Call it before moving the window's text, or changing anything that
 * the job's function reads. The rows can still be taken afterwards. `ahead` may be NULL. */
void cmill_read_ahead_wait(read_ahead *ahead);

#endif
