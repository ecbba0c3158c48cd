/* Writes ids and metadata, which come from outside, so that they stay harmless text. What is
 * written has no tab or line end, and nothing that a terminal or a spreadsheet would act on.
 *
 * An id that could do harm is written as a JSON string, so it can always be read back. */
#ifndef CMILL_CLI_COMMANDS_ESCAPED_TEXT_H
#define CMILL_CLI_COMMANDS_ESCAPED_TEXT_H

#include "checkmill.h"

#include <stdio.h>

typedef enum {
    ID_IN_TABLE, /* between tabs, or alone on a line */
    ID_IN_TREC,  /* between spaces, so it may have none itself */
    ID_IN_JSON   /* Text is always a string. */
} id_place;

/* Returns whether write_id writes this id as a JSON string. */
bool id_needs_quotes(const cmill_document_id *id, id_place place);

/* The functions below leave a failure to write in the stream's error indicator. */

void write_id(FILE *to, const cmill_document_id *id, id_place place);

/* Writes the text of a JSON value on one line. */
void write_json_text(FILE *to, const char *json);

#endif
