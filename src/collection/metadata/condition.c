/* Turns a condition into two statements. The first is only parsed. It has the condition as the
 * CHECK of a table, which SQLite accepts only if it is one whole expression that has no subquery
 * and names nothing but keys. That matters because SQLite expands a subquery, which can take any
 * amount of time and memory, before it asks the authorizer. The second statement then selects the
 * documents, under the guard, with the values bound. */
#include "collection/metadata/condition.h"

#include "collection/metadata/guard.h"
#include "collection/metadata/values.h"

#include <stdlib.h>

/* No value in a condition may be longer than this. An array's text can grow when it is stored,
 * since its numbers are written out in full. */
enum { MAX_VALUE_BYTES = 8 * CMILL_COLLECTION_MAX_METADATA_BYTES };

/* Each operator in a condition may read and copy a whole value, and SQLite cannot be stopped in the
 * middle of a row. This limit on the product of the condition's length and a value's therefore
 * bounds the time and the memory that one row takes. */
enum { MAX_ROW_WORK = 1 << 30 };

typedef struct {
    database *connection;
    const cmill_filter *filter;
    char *lower_text; /* the condition in lower case */
    /* This object has the keys that the condition may be naming, each with its column's number. The
     * position's key has the number 0. */
    json_t *keys;
    cmill_error clash; /* a hint about keys that SQL cannot tell apart, or empty */
    json_t *parameters;
    sqlite3_stmt *statement;
    condition_guard guard;
} condition;

/* ---- Keys ---- */

static bool is_in_word(char letter) {
    return letter == '_' || (uint8_t)letter >= 0x80 || (letter >= '0' && letter <= '9') ||
           ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
}

/* Returns whether the text has the key, and not just as a part of a longer word. */
static bool spells(const char *text, const char *key) {
    const size_t length = strlen(key);
    for (const char *at = strstr(text, key); at && *at; at = strstr(at + 1, key))
        if ((at == text || !is_in_word(at[-1])) && !is_in_word(at[length])) return true;
    return false;
}

/* SQL ignores the case of names. Of two keys that differ only in that, this keeps the one that the
 * condition spells exactly. If it spells both or neither, both get the number -1. */
static int offer_key(condition *self, const char *key, json_int_t number) {
    const char *text = self->filter->condition, *other;
    json_t *other_number;
    json_object_foreach(self->keys, other, other_number) {
        if (sqlite3_stricmp(key, other) != 0) continue;
        const bool is_spelt = spells(text, key), is_other_spelt = spells(text, other);
        if (json_integer_value(other_number) == 0 || (is_other_spelt && !is_spelt)) return 0;
        if (is_spelt && !is_other_spelt) {
            json_object_del(self->keys, other);
            break;
        }
        cmill_error_format(&self->clash,
                           "; the keys " QUOTED_FORMAT " and " QUOTED_FORMAT
                           " differ only in case, so spell one of them exactly",
                           other, key);
        return json_integer_set(other_number, -1);
    }
    return json_object_set_new_nocheck(self->keys, key, json_integer(number));
}

/* Takes only the keys that appear in the condition's text, which keeps the statements short. */
static cmill_status choose_keys(condition *self) {
    const char *position_key = self->filter->position_key;
    self->keys = json_object();
    self->lower_text = sqlite3_mprintf("%s", self->filter->condition);
    if (!self->keys || !self->lower_text || (position_key && offer_key(self, position_key, 0) != 0))
        return cmill_database_fail(self->connection, SQLITE_NOMEM);
    for (char *at = self->lower_text; *at; at++)
        if (*at >= 'A' && *at <= 'Z') *at += 'a' - 'A';
    sqlite3_stmt *row;
    TRY(cmill_database_query(self->connection, "SELECT name, number, lower(name) FROM keys", NULL,
                             0, &row));
    for (;;) {
        bool has_row;
        TRY(cmill_database_step(self->connection, row, &has_row));
        if (!has_row) return CMILL_OK;
        const char *key = (const char *)sqlite3_column_text(row, 0);
        const char *lower_key = (const char *)sqlite3_column_text(row, 2);
        /* A quote within a name is doubled, so such a key does not appear as it is. */
        if (lower_key && !strpbrk(lower_key, "\"`") && !strstr(self->lower_text, lower_key))
            continue;
        if (!key || !lower_key || offer_key(self, key, sqlite3_column_int64(row, 1)) != 0)
            return cmill_database_fail(self->connection, SQLITE_NOMEM);
    }
}

/* Returns how many # signs make a name that no key has, for the column of the documents' numbers.
 */
static int free_name_length(const condition *self) {
    size_t longest = 0;
    const char *key;
    json_t *number;
    json_object_foreach(self->keys, key, number) longest = max_u64(longest, strspn(key, "#"));
    return (int)longest + 1;
}

/* ---- Statements ---- */

/* Appends text with a sum in place of each parameter, which a CHECK may not have. A plain constant
 * would not do, since SQLite's parser drops the rest of "0 AND ..." unchecked. Names are treated
 * alike wherever they appear, so they still match. `is_name` has double quotes doubled. */
static void append_for_check(sqlite3_str *sql, const char *text, bool is_name) {
    for (; *text; text++) {
        if (*text == '?') {
            const int digits = (int)strspn(text + 1, "0123456789");
            sqlite3_str_appendf(sql, " (0+0%.*s) ", digits, text + 1);
            text += digits;
        } else {
            sqlite3_str_appendchar(sql, is_name && *text == '"' ? 2 : 1, *text);
        }
    }
}

static char *make_check(const condition *self) {
    sqlite3_str *sql = sqlite3_str_new(NULL);
    /* Only a temporary table's CHECK may call all the functions that a query may, and EXPLAIN keeps
     * SQLite from opening a database for it. A condition that names the first column fails in the
     * second statement. */
    sqlite3_str_appendf(sql, "EXPLAIN CREATE TEMP TABLE condition(\"%.*c\" PRIMARY KEY",
                        free_name_length(self) + 1, '#');
    const char *key;
    json_t *number;
    json_object_foreach(self->keys, key, number) {
        if (json_integer_value(number) < 0) continue;
        sqlite3_str_appendall(sql, ", \"");
        append_for_check(sql, key, true);
        sqlite3_str_appendall(sql, "\"");
    }
    sqlite3_str_appendall(sql, ", CHECK (\n");
    append_for_check(sql, self->filter->condition, false);
    sqlite3_str_appendall(sql, "\n)) WITHOUT ROWID");
    return sqlite3_str_finish(sql);
}

static char *make_query(const condition *self) {
    sqlite3_str *sql = sqlite3_str_new(NULL);
    const int length = free_name_length(self);
    sqlite3_str_appendf(sql, "SELECT \"%.*c\" FROM (SELECT number AS \"%.*c\"", length, '#', length,
                        '#');
    const char *key;
    json_t *number;
    json_object_foreach(self->keys, key, number) {
        const int column = (int)json_integer_value(number);
        if (column == 0) sqlite3_str_appendf(sql, ", " POSITION_FUNCTION "(number) AS \"%w\"", key);
        if (column > 0) sqlite3_str_appendf(sql, ", c%d AS \"%w\"", column, key);
    }
    sqlite3_str_appendf(sql, " FROM fields) WHERE (\n%s\n)", self->filter->condition);
    return sqlite3_str_finish(sql);
}

static cmill_status fail_condition(condition *self, int code) {
    static const char unknown[] = "no such column: ";
    cmill_error *error = self->connection->call->error;
    if (self->guard.is_cancelled) return CMILL_CANCELLED;
    if (self->guard.is_late)
        return FAIL_INPUT(error, "the condition ran past its time limit; make it simpler");
    code &= 0xff;
    if (code == SQLITE_TOOBIG) return cmill_fail_long_value(self->connection);
    if (code != SQLITE_ERROR && code != SQLITE_AUTH)
        return cmill_database_fail(self->connection,
                                   sqlite3_extended_errcode(self->connection->handle));
    const char *reason = sqlite3_errmsg(self->connection->handle);
    if (strncmp(reason, unknown, strlen(unknown)) == 0)
        return FAIL_BECAUSE(error, CMILL_ERROR_INPUT, CMILL_CAUSE_UNKNOWN_KEY,
                            "the condition names %.200s, a key that no document has had%.400s",
                            reason + strlen(unknown), self->clash.message);
    if (strstr(reason, "subqueries prohibited")) reason = "it may have no subquery";
    if (strstr(reason, "parameters prohibited")) reason = "write ? for each value";
    return FAIL_INPUT(error, "the condition " QUOTED_FORMAT " is not valid: %.300s",
                      self->filter->condition, reason);
}

/* Prepares `sql`, which may be NULL for want of memory, and frees it. */
static cmill_status prepare(condition *self, char *sql) {
    if (!sql) return cmill_database_fail(self->connection, SQLITE_NOMEM);
    sqlite3_finalize(self->statement);
    const char *rest = "";
    const int code = sqlite3_prepare_v2(self->connection->handle, sql, -1, &self->statement, &rest);
    const bool has_rest = code == SQLITE_OK && *rest;
    sqlite3_free(sql);
    if (has_rest)
        return FAIL_INPUT(self->connection->call->error,
                          "the condition " QUOTED_FORMAT " is not valid: give one expression",
                          self->filter->condition);
    return code == SQLITE_OK ? CMILL_OK : fail_condition(self, code);
}

static cmill_status bind_parameters(condition *self) {
    const size_t wanted = (size_t)sqlite3_bind_parameter_count(self->statement);
    const size_t given = json_array_size(self->parameters);
    if (wanted != given)
        return FAIL_INPUT(self->connection->call->error,
                          "the condition takes %zu value%s, but was given %zu", wanted,
                          wanted == 1 ? "" : "s", given);
    for (size_t i = 0; i < given; i++)
        TRY(cmill_bind_json(self->connection, self->statement, (int)i + 1,
                            json_array_get(self->parameters, i)));
    return CMILL_OK;
}

static cmill_status select_documents(condition *self, uint64_t *bitmap) {
    TRY(prepare(self, make_query(self)));
    TRY(bind_parameters(self));
    cmill_call_begin_stage(self->connection->call, "filtering", "steps", 1);
    int code;
    while ((code = sqlite3_step(self->statement)) == SQLITE_ROW) {
        const uint64_t number = (uint64_t)sqlite3_column_int64(self->statement, 0);
        uint64_t place;
        if (cmill_view_find_number(self->guard.view, number, &place)) set_bit(bitmap, place);
    }
    return code == SQLITE_DONE ? CMILL_OK : fail_condition(self, code);
}

static cmill_status read_input(condition *self) {
    cmill_error *error = self->connection->call->error;
    const char *text = self->filter->condition;
    if (strlen(text) > CMILL_COLLECTION_MAX_CONDITION_BYTES)
        return FAIL_INPUT(error, "the condition has %zu bytes; give at most %d", strlen(text),
                          CMILL_COLLECTION_MAX_CONDITION_BYTES);
    if (text[strspn(text, " \t\r\n")] == '\0')
        return FAIL_INPUT(error, "the condition is empty; give one such as year > ?");
    if (!self->filter->parameters) return CMILL_OK;
    TRY(cmill_parse_json(self->filter->parameters, JSON_ARRAY, "the parameters", &self->parameters,
                         error));
    if (json_array_size(self->parameters) <= CMILL_COLLECTION_MAX_PARAMETERS) return CMILL_OK;
    return FAIL_INPUT(error, "there are %zu parameters; give at most %d",
                      json_array_size(self->parameters), CMILL_COLLECTION_MAX_PARAMETERS);
}

/* Spaces and lists of parameters do not count in the condition's length, as they add no work. */
static int longest_value(const char *text) {
    uint64_t length = 1;
    for (; *text; text++) length += !strchr("?, \t\r\n", *text);
    return (int)min_u64(MAX_VALUE_BYTES, MAX_ROW_WORK / length);
}

static cmill_status run(condition *self, uint64_t *bitmap) {
    database *connection = self->connection;
    TRY(read_input(self));
    TRY(choose_keys(self));
    TRY(prepare(self, make_check(self)));
    self->guard.deadline = cmill_guard_deadline(self->guard.view);
    const int usual_length = sqlite3_limit(connection->handle, SQLITE_LIMIT_LENGTH,
                                           longest_value(self->filter->condition));
    connection->guard = &self->guard;
    const cmill_status status = select_documents(self, bitmap);
    connection->guard = NULL;
    sqlite3_limit(connection->handle, SQLITE_LIMIT_LENGTH, usual_length);
    return status;
}

cmill_status cmill_condition_run(database *connection, const collection_view *view,
                                 const cmill_filter *filter, uint64_t *bitmap) {
    condition self = {.connection = connection, .filter = filter, .guard.view = view};
    const cmill_status status = run(&self, bitmap);
    sqlite3_finalize(self.statement);
    json_decref(self.parameters);
    json_decref(self.keys);
    sqlite3_free(self.lower_text);
    return status;
}
