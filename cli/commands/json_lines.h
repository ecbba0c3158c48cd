/* Reads the values of a JSON Lines file. A value may also be spread over several lines, as jq
 * prints it, and all of them may be the items of one array. */
#ifndef CMILL_CLI_COMMANDS_JSON_LINES_H
#define CMILL_CLI_COMMANDS_JSON_LINES_H

#include "commands/text_file.h"
#include "format/text_stream.h"

#include <jansson.h>

/* These are the flags with which the library reads metadata and parameters. */
enum { JSON_AS_STORED = JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL };

typedef struct {
    json_t *value;  /* It is released when the visitor returns. */
    text_span text; /* as the file spells it */
    uint64_t line;  /* where it starts */
} json_line;

typedef cmill_status json_line_visitor(void *state, const json_line *item, cmill_error *error);

/* Calls `visit` for each value. If that fails, its message gains the file's name and the line's
 * number. Set `are_arrays` if the values are arrays themselves, so that the first is not taken for
 * an array of all the values. */
cmill_status visit_json_lines(const text_file *file, bool are_arrays, json_line_visitor *visit,
                              void *state, cmill_error *error);

#endif
