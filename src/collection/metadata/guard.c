/* Says what a condition may use, and stops one that has run out of time. */
#include "collection/metadata/guard.h"

#include "os/clock.h"

#include <jansson.h>

/* A statement may run for this long, and for this much more for each document. */
#define BASE_SECONDS 5.0
#define SECONDS_PER_DOCUMENT 2e-5

/* The guard looks at the clock after this many of SQLite's instructions. */
enum { INSTRUCTIONS_PER_CHECK = 1000 };

/* Matching cannot be stopped, and takes up to the product of the text's and the pattern's lengths.
 * The longest pattern can still be matched with the longest text that a document may have. */
enum { MAX_PATTERN_BYTES = 1000, MAX_MATCHING_WORK = 1 << 30 };

/* A condition may call only these. None has an effect or takes more than linear time, except for
 * those that this file defines. */
static const char *const FUNCTIONS[] = {"->",
                                        "->>",
                                        "abs",
                                        "coalesce",
                                        "contains",
                                        "date",
                                        "datetime",
                                        "glob",
                                        "ifnull",
                                        "iif",
                                        "instr",
                                        "json_array_length",
                                        "json_extract",
                                        "json_type",
                                        "json_valid",
                                        "julianday",
                                        "length",
                                        "like",
                                        "lower",
                                        "max",
                                        "min",
                                        "nullif",
                                        "round",
                                        "strftime",
                                        "substr",
                                        "substring",
                                        "time",
                                        "typeof",
                                        "unixepoch",
                                        "upper",
                                        POSITION_FUNCTION};

static int authorize(void *state, int action, const char *first, const char *second,
                     const char *schema, const char *trigger) {
    (void)schema;
    (void)trigger;
    const database *connection = state;
    if (!connection->guard || connection->guard->only_times || action == SQLITE_SELECT)
        return SQLITE_OK;
    if (action == SQLITE_READ && strcmp(first, "fields") == 0) return SQLITE_OK;
    for (size_t i = 0; action == SQLITE_FUNCTION && i < COUNT_OF(FUNCTIONS); i++)
        if (sqlite3_stricmp(second, FUNCTIONS[i]) == 0) return SQLITE_OK;
    return SQLITE_DENY;
}

double cmill_guard_deadline(const collection_view *view) {
    return monotonic_seconds() + BASE_SECONDS +
           SECONDS_PER_DOCUMENT * (double)view->total.documents;
}

/* This is SQLite's progress handler. It returns whether to stop. */
static int must_stop(void *state) {
    const database *connection = state;
    condition_guard *guard = connection->guard;
    if (!guard) return false;
    guard->is_late = monotonic_seconds() > guard->deadline;
    guard->is_cancelled = !guard->is_late && cmill_call_report(connection->call, 0) != CMILL_OK;
    return guard->is_late || guard->is_cancelled;
}

/* ---- Functions ---- */

/* SQLite calls the progress handler only between rows, so a condition with thousands of slow calls
 * would escape it. The slow functions are therefore our own, and start with this. It gives the text
 * of a value, or returns false if it has set the function's result instead. */
static bool take_text(sqlite3_context *context, sqlite3_value *value, const char **text) {
    enum { SHORT_TEXT = 64 };
    if (sqlite3_value_type(value) == SQLITE_NULL) return false;
    *text = (const char *)sqlite3_value_text(value);
    const int size = sqlite3_value_bytes(value);
    if (!*text)
        sqlite3_result_error_nomem(context);
    else if (size > SHORT_TEXT && must_stop(sqlite3_user_data(context)))
        sqlite3_result_error_code(context, SQLITE_INTERRUPT);
    else
        return true;
    return false;
}

/* Does the same for a pattern and the text in which it is looked for. */
static bool take_pair(sqlite3_context *context, sqlite3_value *pattern_value,
                      sqlite3_value *text_value, const char **pattern, const char **text) {
    if (!take_text(context, pattern_value, pattern) || !take_text(context, text_value, text))
        return false;
    const int64_t size = sqlite3_value_bytes(pattern_value);
    if (size > MAX_PATTERN_BYTES)
        sqlite3_result_error(context, "a pattern may have at most 1000 bytes", -1);
    else if (size * sqlite3_value_bytes(text_value) > MAX_MATCHING_WORK)
        sqlite3_result_error(context, "a text is too long for so long a pattern", -1);
    else
        return true;
    return false;
}

static void match_like(sqlite3_context *context, int count, sqlite3_value **values) {
    const char *pattern, *text, *escape = "";
    if (!take_pair(context, values[0], values[1], &pattern, &text) ||
        (count == 3 && !take_text(context, values[2], &escape)))
        return;
    if (count == 3 && strlen(escape) != 1)
        sqlite3_result_error(context, "ESCAPE takes one ASCII character", -1);
    else
        sqlite3_result_int(context, sqlite3_strlike(pattern, text, (uint8_t)*escape) == 0);
}

static void match_glob(sqlite3_context *context, int count, sqlite3_value **values) {
    (void)count;
    const char *pattern, *text;
    if (take_pair(context, values[0], values[1], &pattern, &text))
        sqlite3_result_int(context, sqlite3_strglob(pattern, text) == 0);
}

/* Gives the number, from 1, of the character at which a text first has a part, or else 0. */
static void instr(sqlite3_context *context, int count, sqlite3_value **values) {
    (void)count;
    const char *text, *part;
    if (!take_pair(context, values[1], values[0], &part, &text)) return;
    const char *found = strstr(text, part);
    int number = found != NULL;
    for (; found && text < found; text++) number += (*text & 0xc0) != 0x80;
    sqlite3_result_int(context, number);
}

static bool is_equal(const json_t *item, sqlite3_value *value) {
    switch (sqlite3_value_type(value)) {
    case SQLITE_TEXT:
        return json_is_string(item) && sqlite3_value_text(value) &&
               json_string_length(item) == (size_t)sqlite3_value_bytes(value) &&
               memcmp(json_string_value(item), sqlite3_value_text(value),
                      json_string_length(item)) == 0;
    case SQLITE_INTEGER:
        if (json_is_integer(item)) return json_integer_value(item) == sqlite3_value_int64(value);
        if (json_is_boolean(item)) return json_is_true(item) == sqlite3_value_int64(value);
        return json_is_real(item) && json_real_value(item) == sqlite3_value_double(value);
    case SQLITE_FLOAT:
        return json_is_number(item) && json_number_value(item) == sqlite3_value_double(value);
    default: return false;
    }
}

/* Gives whether the first value is a JSON array, of which the second is an item. */
static void contains(sqlite3_context *context, int count, sqlite3_value **values) {
    (void)count;
    const char *text;
    if (!take_text(context, values[0], &text)) return;
    json_error_t problem;
    json_t *array = json_loads(text, JSON_ALLOW_NUL, &problem);
    bool is_found = false;
    for (size_t i = 0; i < json_array_size(array) && !is_found; i++)
        is_found = is_equal(json_array_get(array, i), values[1]);
    if (!array && (!*problem.text || json_error_code(&problem) == json_error_out_of_memory))
        sqlite3_result_error_nomem(context);
    else
        sqlite3_result_int(context, is_found);
    json_decref(array);
}

static void position(sqlite3_context *context, int count, sqlite3_value **values) {
    (void)count;
    const condition_guard *guard = ((const database *)sqlite3_user_data(context))->guard;
    uint64_t place;
    if (guard &&
        cmill_view_find_number(guard->view, (uint64_t)sqlite3_value_int64(*values), &place))
        sqlite3_result_int64(context, (int64_t)position_at(guard->view, place));
}

cmill_status cmill_guard_attach(database *connection) {
    static const struct {
        const char *name;
        int count;
        void (*function)(sqlite3_context *, int, sqlite3_value **);
    } functions[] = {{"like", 2, match_like},   {"like", 3, match_like},
                     {"glob", 2, match_glob},   {"instr", 2, instr},
                     {"contains", 2, contains}, {POSITION_FUNCTION, 1, position}};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        const int code = sqlite3_create_function(connection->handle, functions[i].name,
                                                 functions[i].count, SQLITE_UTF8 | SQLITE_INNOCUOUS,
                                                 connection, functions[i].function, NULL, NULL);
        if (code != SQLITE_OK) return cmill_database_fail(connection, code);
    }
    /* Setting an authorizer discards the prepared statements, so this one stays for good. */
    sqlite3_set_authorizer(connection->handle, authorize, connection);
    sqlite3_progress_handler(connection->handle, INSTRUCTIONS_PER_CHECK, must_stop, connection);
    return CMILL_OK;
}
