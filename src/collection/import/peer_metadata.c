/* Reads the table METADATA, which has a column for each key, and the document's number in
 * `_subset_`. next-plaid keeps most keys in a second table, which is joined to that by
 * `_content_id_`. */
#include "collection/import/peer_metadata.h"

#include "collection/metadata/values.h"
#include "format/unlabelled_text.h"
#include "os/new_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PEER_DATABASE "metadata.db"

#define ONE_TABLE " FROM METADATA"
#define BOTH_TABLES " FROM METADATA LEFT JOIN METADATA_CONTENT USING (_content_id_)"

/* This counts the rows, and the documents that have one. */
#define COUNTS                                                                                     \
    "SELECT count(*), count(DISTINCT _subset_) FILTER (WHERE "                                     \
    "typeof(_subset_) = 'integer' AND _subset_ >= 0 AND _subset_ < ?)"

/* Rows that do not match the documents one to one may belong to other documents than their numbers
 * say, and a filter would then show one tenant's documents to another. */
static cmill_status check_rows(const peer_metadata *self, bool is_split, uint64_t documents,
                               int64_t *count) {
    sqlite3_stmt *row;
    TRY(cmill_database_query(self->connection, is_split ? COUNTS BOTH_TABLES : COUNTS ONE_TABLE,
                             INTEGERS((int64_t)documents), &row));
    TRY(cmill_database_step(self->connection, row, NULL));
    *count = sqlite3_column_int64(row, 0);
    if (*count == 0 || (*count == (int64_t)documents && *count == sqlite3_column_int64(row, 1)))
        return CMILL_OK;
    return FAIL_DAMAGED(self->connection->call->error,
                        PATH_FORMAT
                        " has %" PRId64 " rows, which are not one for each of the index's "
                        "%" PRIu64 " documents; move it away to import the vectors alone",
                        self->path, *count, documents);
}

cmill_status cmill_peer_metadata_open(api_call *call, peer_metadata *self, const char *folder,
                                      uint64_t documents) {
    file_facts facts;
    if (!cmill_describe_file(folder, PEER_DATABASE, &facts)) return CMILL_OK;
    cmill_join_path(self->path, folder, PEER_DATABASE);
    /* If nothing has the database open, reading it must not leave a log's files in the folder. */
    const bool is_in_use = cmill_describe_file(folder, PEER_DATABASE "-wal", &facts) ||
                           cmill_describe_file(folder, PEER_DATABASE "-journal", &facts);
    TRY(cmill_database_open(call, self->path, is_in_use ? DATABASE_READ_ONLY : DATABASE_UNCHANGING,
                            &self->connection));
    TRY(cmill_database_execute(self->connection, "BEGIN"));
    int64_t tables = 0, count = 0;
    TRY(cmill_database_integer(self->connection,
                               "SELECT count(*) FROM sqlite_master WHERE type = 'table' AND "
                               "upper(name) IN ('METADATA', 'METADATA_CONTENT')",
                               &tables));
    if (tables > 0) TRY(check_rows(self, tables > 1, documents, &count));
    if (count == 0) return CMILL_OK;
    return cmill_database_query(self->connection,
                                tables > 1 ? "SELECT *" BOTH_TABLES " ORDER BY _subset_"
                                           : "SELECT *" ONE_TABLE " ORDER BY _subset_",
                                NULL, 0, &self->rows);
}

static cmill_status read_value(const peer_metadata *self, int column, const char *key,
                               json_t **value) {
    const int type = sqlite3_column_type(self->rows, column);
    const double real = type == SQLITE_FLOAT ? sqlite3_column_double(self->rows, column) : 0;
    const char *text =
        type == SQLITE_TEXT ? (const char *)sqlite3_column_text(self->rows, column) : "";
    if (!text) return cmill_database_fail(self->connection, SQLITE_NOMEM);
    const size_t size = type == SQLITE_TEXT ? (size_t)sqlite3_column_bytes(self->rows, column) : 0;
    if (type == SQLITE_BLOB || !isfinite(real) ||
        cmill_utf8_valid_end(text, text + size) != text + size)
        return FAIL_INPUT(self->connection->call->error,
                          PATH_FORMAT ": the column " QUOTED_FORMAT
                                      " has bytes or an infinity, which "
                                      "JSON cannot hold; convert or drop it first",
                          self->path, key);
    if (type == SQLITE_INTEGER) *value = json_integer(sqlite3_column_int64(self->rows, column));
    if (type == SQLITE_FLOAT) *value = json_real(real);
    if (type == SQLITE_TEXT) *value = json_stringn_nocheck(text, size);
    return CMILL_OK;
}

static cmill_status read_row(peer_metadata *self, json_t *object) {
    for (int column = 0; column < sqlite3_column_count(self->rows); column++) {
        const char *key = sqlite3_column_name(self->rows, column);
        if (!key) return cmill_database_fail(self->connection, SQLITE_NOMEM);
        if (sqlite3_column_type(self->rows, column) == SQLITE_NULL ||
            strcmp(key, "_subset_") == 0 || strcmp(key, "_content_id_") == 0)
            continue;
        json_t *value = NULL;
        TRY(read_value(self, column, key, &value));
        if (json_object_set_new_nocheck(object, key, value) != 0)
            return cmill_database_fail(self->connection, SQLITE_NOMEM);
    }
    self->text = cmill_json_text(object);
    return self->text ? CMILL_OK : cmill_database_fail(self->connection, SQLITE_NOMEM);
}

cmill_status cmill_peer_metadata_next(peer_metadata *self, const char **text) {
    free(self->text);
    *text = self->text = NULL;
    if (!self->rows) return CMILL_OK;
    TRY(cmill_database_step(self->connection, self->rows, NULL));
    json_t *object = json_object();
    const cmill_status status =
        object ? read_row(self, object) : cmill_database_fail(self->connection, SQLITE_NOMEM);
    json_decref(object);
    *text = self->text;
    return status;
}

void cmill_peer_metadata_close(peer_metadata *self) {
    free(self->text);
    cmill_database_close(self->connection);
}
