/* Reads a file of ids, which may be text or numbers, as a collection's are. */
#ifndef CMILL_CLI_COMMANDS_DOCUMENT_IDS_H
#define CMILL_CLI_COMMANDS_DOCUMENT_IDS_H

#include "commands/text_file.h"

/* The first three are the choices of --id-format, in their order. In any of them, an NPY array of
 * integers is taken too. */
typedef enum {
    IDS_AS_TEXT,     /* Each line is an id, without the spaces around it. */
    IDS_AS_INTEGERS, /* Each line is a whole number. */
    IDS_AS_JSON,     /* Each line is a JSON string or integer. */
    IDS_IN_LISTS     /* Each line is a JSON array of those. */
} id_format;

typedef struct {
    text_source source;
    cmill_document_id *items;
    uint64_t *lines; /* where each id is in the file, or 0 if that is an NPY array */
    uint64_t count, capacity;
    uint64_t *list_ends; /* for IDS_IN_LISTS, how many ids there are up to the end of each list */
    uint64_t list_count;
} document_ids;

/* Reads --id-format, whose default is IDS_AS_TEXT. */
cmill_status read_id_format(const invocation *use, id_format *format);

/* Reads the file that the option `name` gives. Free `ids` even if this fails. */
cmill_status read_document_ids(const invocation *use, const char *name, id_format format,
                               document_ids *ids);

/* It is harmless on a zeroed struct. */
void free_document_ids(document_ids *ids);

/* Fails if an id is in the file twice. */
cmill_status check_ids_differ(const document_ids *ids, cmill_error *error);

/* Reads a whole number in decimal, and returns false if the `size` bytes of `text` are not one. A
 * NUL must follow them. */
bool parse_integer_id(const char *text, size_t size, int64_t *number);

/* Returns an id as a message shows it: text in quotes, or a number. */
cmill_error name_id(const cmill_document_id *id);

#endif
