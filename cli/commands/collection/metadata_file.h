/* Reads the file of --metadata, which has a JSON object for each document. */
#ifndef CMILL_CLI_COMMANDS_COLLECTION_METADATA_FILE_H
#define CMILL_CLI_COMMANDS_COLLECTION_METADATA_FILE_H

#include "commands/document_ids.h"

typedef struct {
    text_source source;
    const char **items; /* the text of each object, or NULL if there are none */
    uint64_t count, capacity;
} metadata_list;

/* Reads an object for each of the ids, and checks it against a collection's limits. A null counts
 * as {}. Free `list` even if this fails. */
cmill_status read_metadata_file(const invocation *use, const document_ids *ids,
                                metadata_list *list);

/* It is harmless on a zeroed struct. */
void free_metadata_list(metadata_list *list);

#endif
