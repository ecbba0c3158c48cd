/* Keeps the table `fields`, which has a row for each document and a column for each key of the
 * metadata. Conditions read that table, and never the JSON. */
#ifndef CMILL_COLLECTION_METADATA_FIELDS_H
#define CMILL_COLLECTION_METADATA_FIELDS_H

#include "checkmill/collection.h"
#include "collection/metadata/values.h"

typedef struct {
    database *connection;
    json_t *numbers; /* an object that gives each key's number, from 1 */
    bool is_indexed[CMILL_COLLECTION_MAX_KEYS + 1];
    size_t index_count;
    bool has_keywords;
    sqlite3_stmt *insert; /* NULL until it is needed, and again whenever a column is added */
} field_writer;

/* Reads the keys. Close the writer even if this fails. */
cmill_status cmill_fields_open(field_writer *writer, database *connection);

/* Writes a document's row and keywords, in place of any that it has. `metadata` is an object, or
 * NULL. */
cmill_status cmill_fields_write(field_writer *writer, uint64_t number, json_t *metadata);

/* It is harmless on a zeroed writer. */
void cmill_fields_close(field_writer *writer);

/* Removes every row and every key. */
cmill_status cmill_fields_clear(database *connection);

#endif
