/* Splitting delimited text into rows and cells. */
#ifndef CMILL_TABLE_ROW_H
#define CMILL_TABLE_ROW_H

#include "format/text_stream.h"

enum { MAX_CELLS = 65536 };

/* A delimiter is its own character, or one of these. */
enum {
    NO_DELIMITER = 256, /* one column */
    SPACES,             /* any run of spaces and tabs */
    STAMPED_SPACES,     /* the same, except between a date and its time */
    WIDE_SPACES,        /* the same, except a lone space */
};

typedef struct {
    int delimiter;
    const char *comment; /* what begins one; NULL for any of # % ! //, and "" for nothing */
    bool stops[256];     /* the bytes at which a cell may end */
} row_format;

void cmill_row_format_make(row_format *format, int delimiter, const char *comment);

typedef struct {
    text_span *cells; /* room for MAX_CELLS; without their quotes and the space around them */
    size_t count;
    size_t filled;  /* up to the last that is not empty */
    uint64_t lines; /* more than 1 if a quoted cell spans lines */
    uint64_t line;  /* the first of them */
    const char *start;
    const char *comment; /* of a comment: where its text begins */
} text_row;

typedef enum {
    ROW_SPLIT,
    ROW_IS_COMMENT,
    ROW_UNFINISHED, /* the window ends first */
    ROW_HAS_OPEN_QUOTE,
    ROW_TOO_WIDE,
} row_outcome;

/* Splits the row at window->at, whatever it begins with, and moves past it. A comment after a
 * number is left out. */
row_outcome cmill_row_split(const row_format *format, text_window *window, text_row *row);

/* Takes the next row or comment, and counts lines in *next_line. At the end of the text it gives
 * ROW_UNFINISHED. */
row_outcome cmill_row_next(const row_format *format, text_window *window, uint64_t *next_line,
                           text_row *row);

/* If the line at `at` is a comment, where its text begins. Otherwise NULL. */
const char *cmill_row_comment(const row_format *format, const char *at);

/* For ROW_HAS_OPEN_QUOTE and ROW_TOO_WIDE, and any other outcome of a row that is too long. */
cmill_status cmill_row_fail(row_outcome outcome, const text_row *row, cmill_error *error);

#endif
