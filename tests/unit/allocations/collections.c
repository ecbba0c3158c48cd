/* The tours of collections. There are several short ones, since a tour's time grows with the square
 * of its length. */
#define _GNU_SOURCE /* nftw */
#include "tours.h"

#include <ftw.h>
#include <sqlite3.h>
#include <sys/stat.h>

enum { WIDTH = 2, ROWS = 5 };

static const float rows[ROWS][WIDTH] = {{1, 0}, {0, 1}, {0.6F, 0.8F}, {-1, 0}, {0, -1}};
static cmill_error *const error = &last_error;
static const cmill_document_id ids[] = {{"a", 1, 0}, {.number = 7}};
static const char *const metadata[] = {"{\"n\": 1, \"tags\": [1]}", "{\"n\": 2}"};
static const cmill_matrix few_rows = {sizeof few_rows, rows, ROWS, .columns = WIDTH};
static const cmill_plaid_tokens few_tokens = {
    sizeof few_tokens, &few_rows, .lengths = (const int64_t[]){4, 1}, .length_count = 2};
static const cmill_new_documents few = {sizeof few, &few_tokens, 2, ids, metadata};

/* ---- The folder ---- */

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts;
    (void)kind;
    return place->level > 0 ? remove(path) : 0;
}

/* Makes a folder, or removes all that is in it. */
static void empty_folder(const char *path) {
    mkdir(path, 0777);
    assert_int_equal(nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

/* No tour cuts the power, and waiting for the disk would take most of their time. */
int fsync(int descriptor), fdatasync(int descriptor);

int fsync(int descriptor) {
    (void)descriptor;
    return 0;
}

int fdatasync(int descriptor) {
    return fsync(descriptor);
}

/* ---- Steps ---- */

static cmill_collection *open_collection(cmill_context *context, const char *folder) {
    const cmill_collection_options options = {sizeof options, .create = true};
    cmill_collection *collection;
    MUST(cmill_collection_open(context, folder, &options, &collection, NULL, error));
    return collection;
}

typedef cmill_status change(cmill_transaction *transaction);

/* A failure may end a transaction, so a change is repeated in a new one. */
static cmill_status make_change(cmill_collection *collection, change *make) {
    cmill_transaction *transaction;
    cmill_status status =
        cmill_transaction_open(collection, CMILL_TRANSACTION_WRITE, &transaction, NULL, error);
    if (status == CMILL_OK) status = make(transaction);
    if (status == CMILL_OK) status = cmill_transaction_commit(transaction, NULL, error);
    cmill_transaction_destroy(transaction);
    return status;
}

static cmill_status add_few(cmill_transaction *transaction) {
    return cmill_transaction_add(transaction, &few, CMILL_REPLACE, NULL, error);
}

static cmill_status set_property(cmill_transaction *transaction) {
    return cmill_transaction_set_property(transaction, "a", "b", error);
}

static cmill_status index_keywords(cmill_transaction *transaction) {
    return cmill_transaction_index_keywords(transaction, "unicode61", NULL, error);
}

static cmill_status edit(cmill_transaction *transaction) {
    const cmill_filter filter = {sizeof filter, .condition = "n = ?", .parameters = "[1]"};
    cmill_status status = cmill_transaction_delete(transaction, &filter, NULL, NULL, error);
    if (status == CMILL_OK)
        status =
            cmill_transaction_update_metadata(transaction, ids + 1, metadata, 1, 0, NULL, error);
    return status == CMILL_OK ? set_property(transaction) : status;
}

static cmill_status clear(cmill_transaction *transaction) {
    return cmill_transaction_clear(transaction, 0, NULL, error);
}

static void note_documents(cmill_documents *documents) {
    for (uint64_t i = 0; i < documents->count; i++) {
        const cmill_document *each = &documents->items[i];
        note((double[]){(double)each->id.number, (double)each->tokens, each->score},
             3 * sizeof(double));
        note(each->metadata, strlen(each->metadata));
    }
    cmill_free(documents->items);
}

static cmill_status list_all(cmill_transaction *transaction) {
    cmill_documents all = {.struct_size = sizeof all};
    const cmill_status status =
        cmill_transaction_list(transaction, NULL, CMILL_WITH_METADATA, &all, NULL, error);
    note_documents(&all);
    return status;
}

/* ---- Tours ---- */

void tour_collection_changes(cmill_context *context) {
    empty_folder("collections");
    cmill_collection *collection = open_collection(context, "collections/c");
    MUST(make_change(collection, add_few));
    MUST(make_change(collection, index_keywords));
    MUST(make_change(collection, edit));
    MUST(cmill_collection_compact(collection, NULL, error));
    MUST(cmill_collection_verify(collection, NULL, error));
    MUST(make_change(collection, list_all));
    MUST(make_change(collection, clear));
    assert_true(cmill_collection_abandon(NULL));
    cmill_collection_destroy(collection);
}

static void read_everything(cmill_transaction *t) {
    const cmill_document_id read_ids[] = {{"x", 1, 0}, ids[0]};
    const cmill_filter filter = {sizeof filter, read_ids, 2, .condition = "n IS NOT ?",
                                 .parameters = "[[2]]"};
    const cmill_collection_search_options options = {sizeof options, .filter = &filter};
    const uint32_t flags = CMILL_WITH_METADATA;
    cmill_documents found = {.struct_size = sizeof found};
    MUST(cmill_transaction_search(t, &few_tokens, &options, flags, &found, NULL, error));
    note_documents(&found);
    MUST(cmill_transaction_rerank(t, &few_tokens, read_ids, 2, flags, &found, NULL, error));
    note_documents(&found);
    MUST(cmill_transaction_find(t, read_ids, 2, flags, &found, NULL, error));
    note_documents(&found);
    MUST(cmill_transaction_search_keywords(t, "x", &options, flags, &found, NULL, error));
    assert_int_equal(found.count, 1);
    note_documents(&found);
    char *keys;
    MUST(cmill_transaction_list_keys(t, &keys, error));
    note(keys, strlen(keys));
    cmill_free(keys);
    float vectors[8][WIDTH];
    MUST(cmill_transaction_decode(t, read_ids, 2, vectors[0], COUNT_OF(vectors), NULL, error));
    note(vectors, sizeof vectors);
    cmill_token_match matches[ROWS];
    MUST(cmill_transaction_match(t, &few_tokens, ids, matches, COUNT_OF(matches), NULL, error));
    note(matches, sizeof matches);
    cmill_collection_info info = {.struct_size = sizeof info};
    MUST(cmill_transaction_describe(t, &info, error));
    note(&info.tokens, sizeof info.tokens);
}

/* Makes the folder of a PyLate index with metadata and the ids "x" and "y". It does so only the
 * first time that a tour is taken, when no allocation is refused. */
static void write_source(void) {
    static bool is_written;
    static const char pickle[] = "\x80\x04}(K\x00\x8c\x01xK\x01\x8c\x01yu.";
    if (is_written) return;
    is_written = true;
    empty_folder("pylate");
    cmill_context *context = make_context(1, 0);
    assert_ok(cmill_plaid_index_build(context, &few_tokens, NULL, "pylate/fast_plaid_index", 0,
                                      NULL, NULL, error));
    cmill_context_destroy(context);
    FILE *file = fopen("pylate/plaid_ids_to_documents_ids.pkl", "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(pickle, sizeof pickle - 1, 1, file), 1);
    fclose(file);
    sqlite3 *database;
    assert_int_equal(sqlite3_open("pylate/fast_plaid_index/metadata.db", &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database,
                                  "CREATE TABLE METADATA(_subset_, n);"
                                  "INSERT INTO METADATA VALUES (0, 'x'), (1, 3)",
                                  NULL, NULL, NULL),
                     SQLITE_OK);
    sqlite3_close(database);
}

static cmill_status delete_second(cmill_transaction *transaction) {
    const cmill_filter filter = {sizeof filter, .positions = &(int64_t){1}, 1};
    return cmill_transaction_delete(transaction, &filter, NULL, NULL, error);
}

void tour_collection_import(cmill_context *context) {
    empty_folder("collections");
    write_source();
    MUST(cmill_collection_import(context, "pylate", "collections/c", NULL, error));
    cmill_collection *collection = open_collection(context, "collections/c");
    MUST(make_change(collection, delete_second));
    MUST(cmill_collection_compact(collection, NULL, error));
    MUST(make_change(collection, list_all));
    cmill_collection_destroy(collection);
}

/* Makes a collection with an encoded segment and a raw one, the first time that it is called. */
static void write_stored_collection(void) {
    static bool is_written;
    if (is_written) return;
    is_written = true;
    write_source();
    empty_folder("stored");
    cmill_context *context = make_context(1, 0);
    assert_ok(cmill_collection_import(context, "pylate", "stored", NULL, error));
    cmill_collection *collection = open_collection(context, "stored");
    assert_ok(make_change(collection, add_few));
    assert_ok(make_change(collection, set_property));
    assert_ok(make_change(collection, index_keywords));
    cmill_collection_destroy(collection);
    cmill_context_destroy(context);
}

/* Exporting encodes the raw tokens, with all the allocations that a large add makes. */
void tour_collection_reads(cmill_context *context) {
    empty_folder("collections");
    write_stored_collection();
    cmill_collection *collection = open_collection(context, "stored");
    cmill_transaction *transaction;
    MUST(cmill_transaction_open(collection, 0, &transaction, NULL, error));
    read_everything(transaction);
    char *value;
    MUST(cmill_transaction_get_property(transaction, "a", &value, error));
    assert_string_equal(value, "b");
    cmill_free(value);
    MUST(cmill_transaction_export(transaction, "collections/index", 0, NULL, error));
    note_file("collections/index/0.codes.npy");
    cmill_transaction_destroy(transaction);
    cmill_collection_destroy(collection);
}
