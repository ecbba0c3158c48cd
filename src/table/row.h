/* Splitting delimited text into rows and cells. */
#ifndef CMILL_TABLE_ROW_H
#define CMILL_TABLE_ROW_H

#include "format/text_stream.h"

enum { MAX_CELLS = 65536 };

/* A delimiter is either the character that stands between cells, or one of these. */
enum {
    NO_DELIMITER = 256,   /* the table has one column */
    SPACES,               /* any run of spaces and tabs */
    SPACES_OUTSIDE_TIMES, /* the same, except for the space between a date and its time */
    WIDE_SPACES,          /* the same, except for a single space */
};

static inline bool is_by_character(int delimiter) {
    return delimiter < NO_DELIMITER;
}

static inline bool is_by_spaces(int delimiter) {
    return delimiter > NO_DELIMITER;
}

typedef struct {
    int delimiter;
    const char *comment; /* what begins a comment: NULL for any of # % ! //, and "" for nothing */
    bool stops[256];     /* the bytes at which a cell may end */
} row_format;

void cmill_row_format_make(row_format *format, int delimiter, const char *comment);

/* One row of text. Its owner points `cells` at room for MAX_CELLS, and splitting sets the rest. */
typedef struct {
    text_span *cells; /* without their quotes and the space around them */
    size_t count;
    size_t filled;  /* the index after the last cell that is not empty */
    uint64_t lines; /* more than 1 if a quoted cell spans lines */
    uint64_t line;  /* the number of the first of them */
    const char *start;
    const char *comment; /* if the row is a comment, where its text begins */
} text_row;

/* Returns a row's cell, or an empty one if the row is too short to have it. */
static inline text_span cell_at(const text_row *row, size_t column) {
    return column < row->count ? row->cells[column] : (text_span){row->start, 0};
}

static inline size_t count_filled_cells(const text_row *row) {
    size_t count = 0;
    for (size_t i = 0; i < row->filled; i++)
        if (row->cells[i].size > 0) count++;
    return count;
}

typedef enum {
    ROW_SPLIT,
    ROW_IS_COMMENT,
    ROW_UNFINISHED, /* the window ends before the row does */
    ROW_HAS_OPEN_QUOTE,
    ROW_TOO_WIDE,
} row_outcome;

/* Tells whether a row or a comment was read to its end. */
static inline bool is_whole_row(row_outcome outcome) {
    return outcome == ROW_SPLIT || outcome == ROW_IS_COMMENT;
}

/* Takes the row or comment at window->at. If it is whole, this moves past it and adds its lines to
 * *next_line. A comment after a number is left out of the row. At the end of the text it returns
 * ROW_UNFINISHED. */
row_outcome cmill_row_next(const row_format *format, text_window *window, uint64_t *next_line,
                           text_row *row);

/* Goes through the rows of a window, without moving the window itself. */
typedef struct {
    const row_format *format;
    text_window text; /* what is left */
    uint64_t next_line;
    uint64_t last_line; /* the walk ends after this line, unless it is 0 */
    text_row row;
    row_outcome outcome; /* of the latest row */
} row_walk;

/* Moves to the next row that is neither empty nor a comment. Returns false at the end, or at a row
 * that cannot be split. */
bool cmill_walk_rows(row_walk *walk);

/* Splits the text at `start`, which lies in `window`, as a row, even if it begins like a comment.
 * It does not set row->line. If it fails, `row` has the cells before the fault. */
row_outcome cmill_row_split_at(const text_window *window, const char *start, int delimiter,
                               const char *comment, text_row *row);

/* If the line at `at` is a comment, returns where its text begins. Otherwise it returns NULL. */
const char *cmill_row_comment(const row_format *format, const char *at);

/* Writes the error for ROW_HAS_OPEN_QUOTE or ROW_TOO_WIDE, or for a row with any other outcome that
 * is longer than the limit. */
cmill_status cmill_row_fail(row_outcome outcome, const text_row *row, cmill_error *error);

#endif
