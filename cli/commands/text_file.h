/* Reads the whole of a text file that has an item, such as an id, for each document or query. */
#ifndef CMILL_CLI_COMMANDS_TEXT_FILE_H
#define CMILL_CLI_COMMANDS_TEXT_FILE_H

#include "framework/command.h"

/* What messages need to know of a file, once its text has been freed. */
typedef struct {
    const char *name;
    uint64_t blank_line; /* the number of the first blank line that has text after it, or 0 */
} text_source;

typedef struct {
    text_source source;
    /* This is UTF-8 with no byte-order mark at its start, LF for every line end, and a NUL only at
     * its end. Release it with free(), even after a failure. */
    char *text;
    size_t size;
    bool is_npy; /* The file is not text but an NPY array, and has not been read. */
} text_file;

/* Reads a file or a pipe, in the encoding that --encoding names. "-" is standard input. */
cmill_status read_text_file(const invocation *use, const char *path, text_file *file);

/* Puts the file's name and the line's number before the message if `status` is a failure, and
 * returns `status`. A `line` of 0 is left out. */
cmill_status fail_at_line(const text_source *source, uint64_t line, cmill_status status,
                          cmill_error *error);

typedef struct {
    uint64_t count;
    const char *noun; /* in the plural */
} counted;

/* Fails unless the file's items are as many as their owners. Blank lines are passed over, so this
 * is what keeps one that stands for a missing item from shifting the later ones. `advice` ends the
 * message. */
cmill_status check_one_for_each(const text_source *source, counted items, counted owners,
                                const char *advice, cmill_error *error);

#endif
