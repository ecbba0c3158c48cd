/* Reads the JSON of metadata and of parameters, and gives its values to SQLite. */
#ifndef CMILL_COLLECTION_METADATA_VALUES_H
#define CMILL_COLLECTION_METADATA_VALUES_H

#include "collection/storage/database.h"

#include <jansson.h>

/* Parses text that must be a JSON object or array, as `type` says. `what` names it for a message.
 * The caller releases *value, which is NULL after a failure. */
cmill_status cmill_parse_json(const char *text, json_type type, const char *what, json_t **value,
                              cmill_error *error);

/* Parses one document's metadata in the same way, and refuses text that is past the limit. */
cmill_status cmill_parse_metadata(const char *text, json_t **object, cmill_error *error);

/* Returns an array or an object as compact JSON for the caller to free, or NULL without memory. */
char *cmill_json_text(const json_t *value);

/* Fails because a value is past the connection's limit, which is low only while a condition runs.
 */
cmill_status cmill_fail_long_value(database *connection);

/* Binds a value, which must last while the statement uses it. True and false become 1 and 0, and an
 * array or an object becomes its JSON text. */
cmill_status cmill_bind_json(database *connection, sqlite3_stmt *statement, int parameter,
                             const json_t *value);

#endif
