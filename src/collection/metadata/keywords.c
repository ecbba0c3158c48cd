/* Turns metadata into the text that is indexed, and writes the rows of `keywords`. */
#include "collection/metadata/keywords.h"

#include <string.h>

cmill_status cmill_keywords_exist(database *connection, bool *exist) {
    int64_t count = 0;
    TRY(cmill_database_integer(
        connection, "SELECT count(*) FROM sqlite_master WHERE name = 'keywords'", &count));
    *exist = count > 0;
    return CMILL_OK;
}

/* Appends every value that is not null, each followed by a space. Jansson limits the depth. */
static void append_values(sqlite3_str *text, json_t *value) { /* NOLINT(misc-no-recursion) */
    const char *key;
    json_t *member;
    json_object_foreach(value, key, member) append_values(text, member);
    for (size_t i = 0; i < json_array_size(value); i++)
        append_values(text, json_array_get(value, i));
    if (json_is_string(value)) {
        /* A NUL would end the text, so each one becomes a space. */
        const char *part = json_string_value(value), *end = part + json_string_length(value);
        for (; part < end; part += strlen(part) + 1) sqlite3_str_appendf(text, "%s ", part);
    }
    if (json_is_integer(value)) sqlite3_str_appendf(text, "%lld ", json_integer_value(value));
    if (json_is_real(value)) sqlite3_str_appendf(text, "%!.15g ", json_real_value(value));
    if (json_is_boolean(value))
        sqlite3_str_appendall(text, json_is_true(value) ? "true " : "false ");
}

cmill_status cmill_keywords_write(database *connection, uint64_t number, json_t *metadata) {
    sqlite3_stmt *insert;
    TRY(cmill_database_query(connection, "REPLACE INTO keywords(rowid, text) VALUES (?, ?)",
                             INTEGERS((int64_t)number), &insert));
    sqlite3_str *text = sqlite3_str_new(NULL);
    append_values(text, metadata);
    const int code = sqlite3_str_errcode(text);
    sqlite3_bind_text(insert, 2, sqlite3_str_finish(text), -1, sqlite3_free);
    return code == SQLITE_OK ? cmill_database_step(connection, insert, NULL)
                             : cmill_database_fail(connection, code);
}

cmill_status cmill_keywords_delete(database *connection, uint64_t number) {
    bool exist;
    TRY(cmill_keywords_exist(connection, &exist));
    if (!exist) return CMILL_OK;
    return cmill_database_run(connection, "DELETE FROM keywords WHERE rowid = ?",
                              INTEGERS((int64_t)number));
}

cmill_status cmill_keywords_compact(database *connection) {
    bool exist;
    TRY(cmill_keywords_exist(connection, &exist));
    if (!exist) return CMILL_OK;
    return cmill_database_execute(connection, "INSERT INTO keywords(keywords) VALUES ('optimize')");
}
