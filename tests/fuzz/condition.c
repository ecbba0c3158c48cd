/* Fuzzes a collection's conditions. The fuzzer cannot follow the branches of SQLite's parser, so
 * each byte above 127 stands for a whole piece of SQL. */
#include "base/util.h"
#include "checkmill.h"
#include "fuzz.h"

#include <glob.h>
#include <sqlite3.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_INPUT = 64, MAX_PIECE = 32, MAX_VALUES = 3 };

/* clang-format off */
static const char *const PIECES[] = {
    "?", "?1", "0", "1", " NULL ", "'x'", "a", "B", "\"q?\"", "place", "(", ")", ",", ";", "--\n",
    "/*", "*/", " AND ", " OR ", " NOT ", " IS ", " IN ", "=", "||", " LIKE ", " GLOB ", " ESCAPE ",
    " BETWEEN ", " CASE WHEN ", " THEN ", " END ", " EXISTS ", " UNION ", " SELECT ", " FROM ",
    " WHERE ", " CHECK ", " fields ", "(SELECT 1)", "(SELECT c1 FROM fields)", "contains(",
    "instr(", "max(", "iif(", "json_extract(", "$v("};
/* clang-format on */

static char folder[] = "/tmp/checkmill-fuzz-XXXXXX";
static cmill_context *context;
static cmill_collection *collection;
static sqlite3 *plain; /* It has the same names, and no guard. */
static int selects;

static int count_selects(void *state, int action, const char *first, const char *second,
                         const char *schema, const char *trigger) {
    (void)state, (void)first, (void)second, (void)schema, (void)trigger;
    selects += action == SQLITE_SELECT;
    return SQLITE_OK;
}

static void remove_collection(void) {
    cmill_collection_destroy(collection);
    cmill_context_destroy(context);
    char pattern[sizeof folder + 2];
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    glob_t files;
    expect(glob(pattern, 0, NULL, &files) == 0);
    for (size_t i = 0; i < files.gl_pathc; i++) unlink(files.gl_pathv[i]);
    globfree(&files);
    rmdir(folder);
}

static void make_collection(void) {
    const cmill_options on_cpu = {sizeof on_cpu, "cpu", .threads = 1};
    const cmill_collection_options options = {sizeof options, .create = true};
    const cmill_matrix matrix = {sizeof matrix, (float[]){1, 0, 0, 1}, 2, .columns = 2};
    const cmill_plaid_tokens tokens = {sizeof tokens, &matrix, .lengths = (int64_t[]){1, 1},
                                       .length_count = 2};
    const char *const metadata[] = {"{\"a\": 1, \"b\": [1, \"x\"]}", "{\"B\": \"x\", \"q?\": 0.5}"};
    const cmill_new_documents documents = {sizeof documents, &tokens, 2, .metadata = metadata};
    cmill_transaction *writer;
    expect(mkdtemp(folder) && cmill_context_create(&on_cpu, &context, NULL) == CMILL_OK);
    expect(cmill_collection_open(context, folder, &options, &collection, NULL, NULL) == CMILL_OK);
    cmill_transaction_open(collection, CMILL_TRANSACTION_WRITE, &writer, NULL, NULL);
    expect(cmill_transaction_add(writer, &documents, 0, NULL, NULL) == CMILL_OK);
    expect(cmill_transaction_commit(writer, NULL, NULL) == CMILL_OK);
    cmill_transaction_destroy(writer);
    atexit(remove_collection);
    expect(sqlite3_open(":memory:", &plain) == SQLITE_OK);
    expect(sqlite3_exec(plain, "CREATE TABLE t(a, b, \"q?\", place); CREATE TABLE fields(c1)", NULL,
                        NULL, NULL) == SQLITE_OK);
    sqlite3_set_authorizer(plain, count_selects, NULL);
}

/* Checks that a condition that was accepted is one expression, in which no subquery runs. */
static void check_accepted(const char *condition) {
    char *sql = sqlite3_mprintf("SELECT 1 FROM t WHERE CASE WHEN\n%s\nTHEN 1 END", condition);
    sqlite3_stmt *statement;
    const char *rest;
    selects = 0;
    if (sqlite3_prepare_v2(plain, sql, -1, &statement, &rest) == SQLITE_OK)
        expect(selects == 1 && !*rest);
    else
        expect(strstr(sqlite3_errmsg(plain), "no such function")); /* It lacks our own. */
    sqlite3_finalize(statement);
    sqlite3_free(sql);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const values[MAX_VALUES] = {"[]", "[1]", "[1, \"x\"]"};
    if (!collection) make_collection();
    char condition[MAX_INPUT * MAX_PIECE + 1] = "";
    for (size_t i = 0; i < min_u64(size, MAX_INPUT); i++)
        strncat(condition,
                data[i] > 127 ? PIECES[(data[i] - 128U) % COUNT_OF(PIECES)]
                              : (char[]){(char)data[i], 0},
                MAX_PIECE);
    cmill_transaction *reader;
    expect(cmill_transaction_open(collection, 0, &reader, NULL, NULL) == CMILL_OK);
    for (size_t count = 0; count < MAX_VALUES; count++) {
        const cmill_filter filter = {sizeof filter, .condition = condition,
                                     .parameters = values[count], .position_key = "place"};
        cmill_documents found = {.struct_size = sizeof found};
        cmill_error error;
        const cmill_status status =
            cmill_transaction_list(reader, &filter, 0, &found, NULL, &error);
        cmill_free(found.items);
        if (status == CMILL_OK) check_accepted(condition);
        if (status == CMILL_OK) break;
        const cmill_cause cause = cmill_error_cause(&error);
        expect(cause == CMILL_CAUSE_ARGUMENT || cause == CMILL_CAUSE_UNKNOWN_KEY);
        if (!strstr(error.message, "but was given")) break;
    }
    cmill_transaction_destroy(reader);
    return 0;
}
