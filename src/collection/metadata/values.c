/* Parses JSON with Jansson, and binds its values to SQLite's statements. */
#include "collection/metadata/values.h"

#include "checkmill/collection.h"

#include <stdlib.h>
#include <string.h>

cmill_status cmill_parse_json(const char *text, json_type type, const char *what, json_t **value,
                              cmill_error *error) {
    json_error_t problem;
    *value = json_loads(text, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | JSON_DECODE_ANY, &problem);
    if (*value && json_typeof(*value) == type) return CMILL_OK;
    if (*value) {
        json_decref(*value);
        *value = NULL;
        return FAIL_INPUT(error, "%s must be a JSON %s", what,
                          type == JSON_OBJECT ? "object" : "array");
    }
    /* Where an allocation fails, Jansson may leave no message. */
    if (!*problem.text || json_error_code(&problem) == json_error_out_of_memory)
        return FAIL_MEMORY(error, what);
    if (json_error_code(&problem) == json_error_numeric_overflow)
        return FAIL_INPUT(error, "a number in %s does not fit in 64 bits; give it as text", what);
    return FAIL_INPUT(error, "the JSON of %s is not valid: %s", what, problem.text);
}

cmill_status cmill_parse_metadata(const char *text, json_t **object, cmill_error *error) {
    *object = NULL;
    const size_t size = strlen(text);
    if (size > CMILL_COLLECTION_MAX_METADATA_BYTES)
        return FAIL_INPUT(error, "the metadata takes %zu bytes as JSON; give at most %d", size,
                          CMILL_COLLECTION_MAX_METADATA_BYTES);
    return cmill_parse_json(text, JSON_OBJECT, "the metadata", object, error);
}

/* json_dumps would allocate with whatever function the host program has given to Jansson. */
char *cmill_json_text(const json_t *value) {
    const size_t size = json_dumpb(value, NULL, 0, JSON_COMPACT);
    char *text = size > 0 ? calloc(size + 1, 1) : NULL;
    if (text && json_dumpb(value, text, size, JSON_COMPACT) == size) return text;
    free(text);
    return NULL;
}

cmill_status cmill_fail_long_value(database *connection) {
    return FAIL_INPUT(connection->call->error,
                      "the condition meets a value of more than %d bytes, which is the most for "
                      "one of its length; shorten the condition or the value",
                      sqlite3_limit(connection->handle, SQLITE_LIMIT_LENGTH, -1));
}

static int bind_value(sqlite3_stmt *statement, int parameter, const json_t *value) {
    switch (json_typeof(value)) {
    case JSON_STRING:
        return sqlite3_bind_text64(statement, parameter, json_string_value(value),
                                   json_string_length(value), SQLITE_STATIC, SQLITE_UTF8);
    case JSON_INTEGER: return sqlite3_bind_int64(statement, parameter, json_integer_value(value));
    case JSON_REAL: return sqlite3_bind_double(statement, parameter, json_real_value(value));
    case JSON_TRUE:
    case JSON_FALSE: return sqlite3_bind_int(statement, parameter, json_is_true(value));
    case JSON_NULL: return sqlite3_bind_null(statement, parameter);
    default: {
        char *text = cmill_json_text(value);
        return text ? sqlite3_bind_text(statement, parameter, text, -1, free) : SQLITE_NOMEM;
    }
    }
}

cmill_status cmill_bind_json(database *connection, sqlite3_stmt *statement, int parameter,
                             const json_t *value) {
    const int code = bind_value(statement, parameter, value);
    if (code == SQLITE_TOOBIG) return cmill_fail_long_value(connection);
    return code == SQLITE_OK ? CMILL_OK : cmill_database_fail(connection, code);
}
