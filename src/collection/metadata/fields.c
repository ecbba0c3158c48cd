/* Writes the rows of `fields`, and adds and drops the columns and indexes that their keys need. */
#include "collection/metadata/fields.h"

#include "collection/metadata/keywords.h"

/* A key has an index, which makes a narrow condition on it quick, while all its values are numbers
 * or short texts. Each index slows a commit a little, so only so many keys get one. */
enum { MAX_INDEXES = 32, MAX_INDEXED_TEXT = 256 };

cmill_status cmill_fields_open(field_writer *writer, database *connection) {
    *writer = (field_writer){.connection = connection, .numbers = json_object()};
    if (!writer->numbers) return cmill_database_fail(connection, SQLITE_NOMEM);
    TRY(cmill_keywords_exist(connection, &writer->has_keywords));
    sqlite3_stmt *row;
    TRY(cmill_database_query(connection, "SELECT name, is_indexed FROM keys ORDER BY number", NULL,
                             0, &row));
    for (json_int_t number = 1; number <= CMILL_COLLECTION_MAX_KEYS; number++) {
        bool has_row;
        TRY(cmill_database_step(connection, row, &has_row));
        if (!has_row) break;
        const char *name = (const char *)sqlite3_column_text(row, 0);
        if (json_object_set_new_nocheck(writer->numbers, name, json_integer(number)) != 0)
            return cmill_database_fail(connection, SQLITE_NOMEM);
        writer->is_indexed[number] = sqlite3_column_int(row, 1);
        writer->index_count += writer->is_indexed[number];
    }
    sqlite3_reset(row);
    return CMILL_OK;
}

void cmill_fields_close(field_writer *writer) {
    sqlite3_finalize(writer->insert);
    json_decref(writer->numbers);
}

static bool suits_index(const json_t *value) {
    return !json_is_array(value) && !json_is_object(value) &&
           json_string_length(value) <= MAX_INDEXED_TEXT;
}

static cmill_status add_key(field_writer *self, const char *key, const json_t *value) {
    const int number = (int)json_object_size(self->numbers) + 1;
    if (number > CMILL_COLLECTION_MAX_KEYS)
        return FAIL_INPUT(self->connection->call->error,
                          "the key " QUOTED_FORMAT " is one more than the %d that a collection may "
                          "have; put rare keys in an object under one key",
                          key, CMILL_COLLECTION_MAX_KEYS);
    if (json_object_set_new_nocheck(self->numbers, key, json_integer(number)) != 0)
        return cmill_database_fail(self->connection, SQLITE_NOMEM);
    sqlite3_finalize(self->insert);
    self->insert = NULL;
    self->is_indexed[number] = self->index_count < MAX_INDEXES && suits_index(value);
    TRY(cmill_database_execute_format(
        self->connection, "ALTER TABLE fields ADD COLUMN c%d; INSERT INTO keys VALUES (%d, %Q, %d)",
        number, number, key, self->is_indexed[number]));
    if (!self->is_indexed[number]) return CMILL_OK;
    self->index_count++;
    return cmill_database_execute_format(
        self->connection, "CREATE INDEX fields_by_c%d ON fields(c%d) WHERE c%d IS NOT NULL", number,
        number, number);
}

static cmill_status drop_index(field_writer *self, int number) {
    self->is_indexed[number] = false;
    self->index_count--;
    cmill_database_reset(self->connection);
    return cmill_database_execute_format(
        self->connection,
        "DROP INDEX fields_by_c%d; UPDATE keys SET is_indexed = 0 WHERE number = %d", number,
        number);
}

/* Returns a key's number, or 0 if it has none. */
static int number_of(const field_writer *self, const char *key) {
    return (int)json_integer_value(json_object_get(self->numbers, key));
}

static cmill_status prepare_insert(field_writer *self) {
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendall(text, "INSERT OR REPLACE INTO fields VALUES (?");
    for (size_t i = 0; i < json_object_size(self->numbers); i++) sqlite3_str_appendall(text, ", ?");
    sqlite3_str_appendall(text, ")");
    char *sql = sqlite3_str_finish(text);
    const int code =
        sql ? sqlite3_prepare_v2(self->connection->handle, sql, -1, &self->insert, NULL)
            : SQLITE_NOMEM;
    sqlite3_free(sql);
    return code == SQLITE_OK ? CMILL_OK : cmill_database_fail(self->connection, code);
}

cmill_status cmill_fields_write(field_writer *writer, uint64_t number, json_t *metadata) {
    const char *key;
    json_t *value;
    json_object_foreach(metadata, key, value) {
        const int column = number_of(writer, key);
        if (column == 0) TRY(add_key(writer, key, value));
        if (writer->is_indexed[column] && !suits_index(value)) TRY(drop_index(writer, column));
    }
    if (writer->has_keywords) TRY(cmill_keywords_write(writer->connection, number, metadata));
    if (!writer->insert) TRY(prepare_insert(writer));
    sqlite3_bind_int64(writer->insert, 1, (int64_t)number);
    json_object_foreach(metadata, key, value)
        TRY(cmill_bind_json(writer->connection, writer->insert, number_of(writer, key) + 1, value));
    const cmill_status status = cmill_database_step(writer->connection, writer->insert, NULL);
    sqlite3_reset(writer->insert);
    sqlite3_clear_bindings(writer->insert);
    return status;
}

cmill_status cmill_fields_clear(database *connection) {
    bool has_keywords;
    TRY(cmill_keywords_exist(connection, &has_keywords));
    cmill_database_reset(connection);
    if (has_keywords) TRY(cmill_database_execute(connection, "DELETE FROM keywords"));
    return cmill_database_execute(
        connection,
        "DELETE FROM keys; DROP TABLE fields; CREATE TABLE fields(number INTEGER PRIMARY KEY)");
}
