/* Collections through the public interface alone: misuse, cancellation, SQLite's want of memory,
 * and threads. */
#define _GNU_SOURCE /* nftw */
#include "support.h"

#include <ftw.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <unistd.h>

enum { WIDTH = 8, ROWS = 16500 /* enough to be encoded */, READERS = 3, CHANGES = 40 };

static cmill_context *context;
static cmill_collection *collection;
static cmill_error *const error = &last_error;
static char scratch[] = "collection-XXXXXX";

/* Row i lies along axis i % WIDTH. So few different tokens take almost no time to train on. */
static float rows[ROWS][WIDTH];

/* This holds up to two documents of one length. It points into itself, so it must not be copied. */
typedef struct {
    cmill_matrix matrix;
    int64_t lengths[2];
    cmill_plaid_tokens tokens;
    cmill_document_id ids[2];
    const char *metadata[2];
    cmill_new_documents documents;
} batch;

static void fill_batch(batch *self, int64_t first_id, uint64_t count, uint64_t length,
                       const char *metadata) {
    *self = (batch){
        {sizeof self->matrix, rows, count * length, .columns = WIDTH},
        {(int64_t)length, (int64_t)length},
        {sizeof self->tokens, &self->matrix, .lengths = self->lengths, .length_count = count},
        {{.number = first_id}, {.number = first_id + 1}},
        {metadata, metadata},
        {sizeof self->documents, &self->tokens, count, self->ids, self->metadata}};
}

static cmill_transaction *begin(uint32_t flags) {
    cmill_transaction *transaction;
    assert_ok(cmill_transaction_open(collection, flags, &transaction, NULL, error));
    return transaction;
}

static void commit(cmill_transaction *transaction) {
    assert_ok(cmill_transaction_commit(transaction, NULL, error));
    cmill_transaction_destroy(transaction);
}

static void put_pair(int64_t first_id, uint64_t length, const char *metadata) {
    batch pair;
    fill_batch(&pair, first_id, 2, length, metadata);
    cmill_transaction *transaction = begin(CMILL_TRANSACTION_WRITE);
    assert_ok(cmill_transaction_add(transaction, &pair.documents, CMILL_REPLACE, NULL, error));
    commit(transaction);
}

/* Each test starts with the documents 0 and 1, in the folder "c" of an empty current folder. */
static int set_up(void **state) {
    (void)state;
    const cmill_collection_options options = {sizeof options, .create = true};
    assert_ok(cmill_collection_open(context, "c", &options, &collection, NULL, error));
    put_pair(0, 3, "{\"n\": 0}");
    return 0;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts;
    if (place->level == 0) return 0;
    return kind == FTW_DP ? rmdir(path) : unlink(path);
}

static int tear_down(void **state) {
    (void)state;
    cmill_collection_destroy(collection);
    return nftw(".", remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Returns the ids that a filter selects, as the bits of a number. */
static uint64_t selected(cmill_transaction *transaction, const cmill_filter *filter) {
    cmill_documents found = {.struct_size = sizeof found};
    assert_ok(cmill_transaction_list(transaction, filter, 0, &found, NULL, error));
    uint64_t bits = 0;
    for (uint64_t i = 0; i < found.count; i++) bits |= (uint64_t)1 << found.items[i].id.number;
    cmill_free(found.items);
    return bits;
}

/* ---- Misuse ---- */

#define assert_null_refused(call) assert_refused(call, "NULL")

TEST(a_null_handle_is_refused) {
    cmill_collection *opened = collection;
    cmill_transaction *begun = (void *)collection;
    cmill_documents found = {sizeof found, .count = 1, .items = (void *)collection};
    char *value = scratch;
    uint64_t deleted = 1;
    assert_null_refused(cmill_collection_open(NULL, "c", NULL, &opened, NULL, error));
    assert_null_refused(cmill_collection_import(NULL, "a", "b", NULL, error));
    assert_null_refused(cmill_collection_compact(NULL, NULL, error));
    assert_null_refused(cmill_collection_verify(NULL, NULL, error));
    assert_null_refused(cmill_transaction_open(NULL, 0, &begun, NULL, error));
    assert_null_refused(cmill_transaction_commit(NULL, NULL, error));
    assert_null_refused(cmill_transaction_describe(NULL, NULL, error));
    assert_null_refused(cmill_transaction_add(NULL, NULL, 0, NULL, error));
    assert_null_refused(cmill_transaction_delete(NULL, NULL, &deleted, NULL, error));
    assert_null_refused(cmill_transaction_update_metadata(NULL, NULL, NULL, 0, 0, NULL, error));
    assert_null_refused(cmill_transaction_clear(NULL, 0, NULL, error));
    assert_null_refused(cmill_transaction_set_property(NULL, "a", "b", error));
    assert_null_refused(cmill_transaction_get_property(NULL, "a", &value, error));
    assert_null_refused(cmill_transaction_list(NULL, NULL, 0, &found, NULL, error));
    assert_null_refused(cmill_transaction_find(NULL, NULL, 0, 0, NULL, NULL, error));
    assert_null_refused(cmill_transaction_decode(NULL, NULL, 0, NULL, 0, NULL, error));
    assert_null_refused(cmill_transaction_search(NULL, NULL, NULL, 0, NULL, NULL, error));
    assert_null_refused(cmill_transaction_rerank(NULL, NULL, NULL, 0, 0, NULL, NULL, error));
    assert_null_refused(cmill_transaction_match(NULL, NULL, NULL, NULL, 0, NULL, error));
    assert_null_refused(cmill_transaction_export(NULL, "a", 0, NULL, error));
    assert_null_refused(cmill_transaction_index_keywords(NULL, NULL, NULL, error));
    assert_null_refused(cmill_transaction_list_keys(NULL, &value, error));
    assert_null_refused(cmill_transaction_search_keywords(NULL, "a", NULL, 0, &found, NULL, error));
    assert_true(!opened && !begun && !found.items && !found.count && !value && !deleted);
    assert_true(cmill_collection_abandon(NULL));
    cmill_transaction_destroy(NULL);
    cmill_collection_destroy(NULL);
}

TEST(a_null_argument_is_refused) {
    cmill_collection *opened;
    assert_null_refused(cmill_collection_open(context, NULL, NULL, &opened, NULL, error));
    assert_null_refused(cmill_collection_open(context, "c", NULL, NULL, NULL, error));
    assert_null_refused(cmill_collection_import(context, NULL, "b", NULL, error));
    assert_null_refused(cmill_collection_import(context, "a", NULL, NULL, error));
    assert_null_refused(cmill_transaction_open(collection, 0, NULL, NULL, error));
    cmill_transaction *t = begin(CMILL_TRANSACTION_WRITE);
    batch one;
    fill_batch(&one, 0, 1, 1, NULL);
    const cmill_new_documents no_tokens = {.struct_size = sizeof no_tokens};
    const cmill_filter no_ids = {sizeof no_ids, .id_count = 1};
    const cmill_filter no_positions = {sizeof no_ids, .position_count = 1};
    cmill_documents found = {.struct_size = sizeof found};
    cmill_token_match match;
    char *value;
    assert_null_refused(cmill_transaction_describe(t, NULL, error));
    assert_null_refused(cmill_transaction_add(t, NULL, 0, NULL, error));
    assert_null_refused(cmill_transaction_add(t, &no_tokens, 0, NULL, error));
    assert_null_refused(cmill_transaction_delete(t, &no_ids, NULL, NULL, error));
    assert_null_refused(cmill_transaction_delete(t, &no_positions, NULL, NULL, error));
    assert_null_refused(
        cmill_transaction_update_metadata(t, NULL, one.metadata, 1, 0, NULL, error));
    assert_null_refused(cmill_transaction_update_metadata(t, one.ids, NULL, 1, 0, NULL, error));
    assert_null_refused(
        cmill_transaction_update_metadata(t, one.ids, one.metadata, 1, 0, NULL, error));
    assert_null_refused(cmill_transaction_set_property(t, NULL, "b", error));
    assert_null_refused(cmill_transaction_get_property(t, NULL, &value, error));
    assert_null_refused(cmill_transaction_get_property(t, "a", NULL, error));
    assert_null_refused(cmill_transaction_list(t, NULL, 0, NULL, NULL, error));
    assert_null_refused(cmill_transaction_find(t, NULL, 1, 0, &found, NULL, error));
    assert_null_refused(cmill_transaction_decode(t, NULL, 1, rows[0], 3, NULL, error));
    assert_null_refused(cmill_transaction_decode(t, one.ids, 1, NULL, 3, NULL, error));
    assert_null_refused(cmill_transaction_search(t, NULL, NULL, 0, &found, NULL, error));
    assert_null_refused(cmill_transaction_rerank(t, NULL, one.ids, 1, 0, &found, NULL, error));
    assert_null_refused(cmill_transaction_rerank(t, &one.tokens, NULL, 1, 0, &found, NULL, error));
    assert_null_refused(cmill_transaction_match(t, NULL, one.ids, &match, 1, NULL, error));
    assert_null_refused(cmill_transaction_match(t, &one.tokens, NULL, &match, 1, NULL, error));
    assert_null_refused(cmill_transaction_match(t, &one.tokens, one.ids, NULL, 1, NULL, error));
    assert_null_refused(cmill_transaction_list_keys(t, NULL, error));
    assert_null_refused(cmill_transaction_search_keywords(t, NULL, NULL, 0, &found, NULL, error));
    assert_null_refused(cmill_transaction_export(t, NULL, 0, NULL, error));
    assert_int_equal(cmill_transaction_add(t, &one.documents, 0, NULL, NULL), CMILL_ERROR_INPUT);
    assert_int_equal(selected(t, NULL), 3);
    commit(t);
}

TEST(wrong_sizes_flags_and_counts_are_refused) {
    cmill_collection *opened;
    cmill_transaction *t;
    assert_refused(
        cmill_collection_open(context, "c", &(cmill_collection_options){0}, &opened, NULL, error),
        "struct_size");
    assert_refused(cmill_transaction_open(collection, 2, &t, NULL, error), "flags");
    t = begin(CMILL_TRANSACTION_WRITE);
    batch one;
    fill_batch(&one, 0, 1, 1, "{}");
    cmill_documents found = {0};
    assert_refused(cmill_transaction_list(t, NULL, 0, &found, NULL, error), "struct_size");
    found.struct_size = sizeof found;
    assert_refused(cmill_transaction_delete(t, &(cmill_filter){0}, NULL, NULL, error),
                   "struct_size");
    assert_refused(cmill_transaction_add(t, &(cmill_new_documents){0}, 0, NULL, error),
                   "struct_size");
    assert_refused(cmill_transaction_search(t, &one.tokens, &(cmill_collection_search_options){0},
                                            0, &found, NULL, error),
                   "struct_size");
    const struct {
        cmill_filter known;
        uint64_t unknown;
    } later = {{.struct_size = sizeof later}, 1};
    assert_refused(cmill_transaction_delete(t, &later.known, NULL, NULL, error), "upgrade");
    cmill_collection_info earlier = {offsetof(cmill_collection_info, tokens), .tokens = 99};
    assert_ok(cmill_transaction_describe(t, &earlier, error));
    assert_true(earlier.documents == 2 && earlier.tokens == 99);

    assert_refused(cmill_transaction_add(t, &one.documents, 2, NULL, error), "flags");
    assert_refused(cmill_transaction_update_metadata(t, one.ids, one.metadata, 1, 2, NULL, error),
                   "flags");
    assert_refused(cmill_transaction_list(t, NULL, 2, &found, NULL, error), "flags");
    assert_refused(cmill_transaction_export(t, "index", 1U << 31, NULL, error), "flags");

    float *vectors = allocate(2 * sizeof *rows);
    assert_refused(cmill_transaction_decode(t, one.ids, 1, vectors, 2, NULL, error), "3 tokens");
    free(vectors);
    assert_refused(cmill_transaction_match(t, &one.tokens, one.ids, NULL, 0, NULL, error), "count");
    commit(t);
}

TEST(text_that_python_never_sends_is_refused) {
    cmill_transaction *t = begin(CMILL_TRANSACTION_WRITE);
    const char *const texts[] = {
        "", "[]", "1", "{", "{} x", "{\"a\":1,\"a\":2}", "{\"a\":\"\xff\"}"};
    batch one;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        fill_batch(&one, 5, 1, 1, texts[i]);
        assert_refused(cmill_transaction_add(t, &one.documents, 0, NULL, error), "document 5: ");
    }
    fill_batch(&one, 5, 1, 1, NULL);
    one.ids[0] = (cmill_document_id){"\xff", 1, 0};
    assert_refused(cmill_transaction_add(t, &one.documents, 0, NULL, error), "not UTF-8");
    const cmill_filter filter = {sizeof filter, .condition = "n = ?", .parameters = "0"};
    assert_refused(cmill_transaction_delete(t, &filter, NULL, NULL, error), "JSON array");
    assert_int_equal(selected(t, NULL), 3);
    commit(t);
}

TEST(a_transaction_writes_only_if_it_may_and_ends_once) {
    cmill_transaction *reader = begin(0), *writer = begin(CMILL_TRANSACTION_WRITE);
    assert_false(cmill_collection_abandon(collection));
    assert_refused(cmill_transaction_clear(reader, 0, NULL, error), "CMILL_TRANSACTION_WRITE");
    assert_ok(cmill_transaction_delete(writer, NULL, NULL, NULL, error));
    assert_ok(cmill_transaction_commit(writer, NULL, error));
    assert_refused(cmill_transaction_commit(writer, NULL, error), "has been committed");
    assert_refused(cmill_transaction_clear(writer, 0, NULL, error), "has been committed");
    put_pair(2, 1, NULL); /* The lock is free before the writer is destroyed. */
    cmill_transaction_destroy(writer);
    assert_int_equal(selected(reader, NULL), 3);
    commit(reader);
}

/* ---- What only C has ---- */

TEST(ids_follow_the_highest_and_positions_follow_deletes) {
    cmill_transaction *t = begin(CMILL_TRANSACTION_WRITE);
    batch pair;
    fill_batch(&pair, 0, 2, 1, "{\"n\": 1}");
    pair.documents.ids = NULL;
    for (int i = 0; i < 2; i++)
        assert_ok(cmill_transaction_add(t, &pair.documents, 0, NULL, error));
    assert_int_equal(selected(t, NULL), 0x3f);
    cmill_filter filter = {sizeof filter, .has_positions = true};
    assert_int_equal(selected(t, &filter), 0);
    filter = (cmill_filter){sizeof filter, .has_ids = true};
    assert_int_equal(selected(t, &filter), 0);
    filter = (cmill_filter){sizeof filter, .positions = (int64_t[]){1, -1, 6, 1, 3}, 5};
    uint64_t deleted;
    assert_ok(cmill_transaction_delete(t, &filter, &deleted, NULL, error));
    assert_int_equal(deleted, 2);
    assert_int_equal(selected(t, &filter), 1 << 2 | 1 << 5);
    filter.condition = "_Place_ > ? AND n = 1";
    filter.parameters = "[2]";
    filter.position_key = "_place_";
    assert_int_equal(selected(t, &filter), 1 << 5);

    pair.ids[0].number = INT64_MAX;
    pair.ids[1] = (cmill_document_id){"text", 4, 0};
    pair.documents.ids = pair.ids;
    assert_ok(cmill_transaction_add(t, &pair.documents, 0, NULL, error));
    pair.documents.ids = NULL;
    assert_refused(cmill_transaction_add(t, &pair.documents, 0, NULL, error), "give ids");
    commit(t);
}

/* ---- Cancellation ---- */

static uint64_t fingerprint;

static int count_file(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts;
    (void)kind;
    (void)place;
    fingerprint += cmill_quin_hash(path, strlen(path));
    return 0;
}

/* Returns a digest of the documents, their metadata, the generation and the files' names. */
static uint64_t take_fingerprint(void) {
    cmill_transaction *transaction = begin(0);
    cmill_collection_info info = {.struct_size = sizeof info};
    cmill_documents all = {.struct_size = sizeof all};
    assert_ok(cmill_transaction_describe(transaction, &info, error));
    assert_ok(cmill_transaction_list(transaction, NULL, CMILL_WITH_METADATA, &all, NULL, error));
    fingerprint = cmill_quin_hash(&info, sizeof info);
    for (const cmill_document *each = all.items; each < all.items + all.count; each++)
        fingerprint = fingerprint * 31 + (uint64_t)each->id.number +
                      cmill_quin_hash(each->metadata, strlen(each->metadata));
    cmill_free(all.items);
    cmill_transaction_destroy(transaction);
    assert_int_equal(nftw(".", count_file, 8, FTW_PHYS), 0);
    return fingerprint;
}

static bool count_down(const cmill_progress *progress, void *reports_left) {
    (void)progress;
    return --*(int *)reports_left != 0;
}

typedef cmill_status change(cmill_transaction *transaction, cmill_run *run);

static cmill_status upsert_rows(cmill_transaction *transaction, uint64_t count, cmill_run *run) {
    batch pair;
    fill_batch(&pair, 1, 2, count / 2, "{\"new\": 1}");
    return cmill_transaction_add(transaction, &pair.documents, CMILL_REPLACE, run, error);
}

static cmill_status upsert_raw(cmill_transaction *transaction, cmill_run *run) {
    return upsert_rows(transaction, 10, run);
}

static cmill_status upsert_encoded(cmill_transaction *transaction, cmill_run *run) {
    return upsert_rows(transaction, ROWS, run);
}

static cmill_status update_first(cmill_transaction *transaction, cmill_run *run) {
    return cmill_transaction_update_metadata(transaction, &(cmill_document_id){0},
                                             (const char *[]){"{\"n\": 5}"}, 1, 0, run, error);
}

static cmill_status delete_new(cmill_transaction *transaction, cmill_run *run) {
    const cmill_filter filter = {sizeof filter, .condition = "new"};
    return cmill_transaction_delete(transaction, &filter, NULL, run, error);
}

static cmill_status export_index(cmill_transaction *transaction, cmill_run *run) {
    return cmill_transaction_export(transaction, "index", 0, run, error);
}

static cmill_status import_index(cmill_transaction *transaction, cmill_run *run) {
    (void)transaction;
    return cmill_collection_import(context, "index", "imported", run, error);
}

static cmill_status compact_and_verify(cmill_transaction *transaction, cmill_run *run) {
    assert_ok(cmill_transaction_commit(transaction, NULL, error));
    const cmill_status status = cmill_collection_verify(collection, run, error);
    return status == CMILL_OK ? cmill_collection_compact(collection, run, error) : status;
}

/* Cancels a change and its commit at each progress report in turn, and returns how often it did. */
static int cancel_at_each_report(change *make) {
    const uint64_t before = take_fingerprint();
    for (int report = 1;; report++) {
        int left = report;
        cmill_run run = {sizeof run, .progress = count_down, .user = &left};
        cmill_transaction *transaction = begin(CMILL_TRANSACTION_WRITE);
        cmill_status status = make(transaction, &run);
        /* A transaction goes on after a call that was cancelled, so it is committed even then. */
        if (make != compact_and_verify && status == CMILL_OK)
            status = cmill_transaction_commit(transaction, &run, error);
        else if (make != compact_and_verify)
            assert_ok(cmill_transaction_commit(transaction, NULL, error));
        cmill_transaction_destroy(transaction);
        assert_int_equal(status, left > 0 ? CMILL_OK : CMILL_CANCELLED);
        assert_int_equal(take_fingerprint() == before, left <= 0);
        if (left > 0) return report - 1;
    }
}

TEST(a_call_that_is_cancelled_at_any_report_changes_nothing) {
    change *const changes[] = {upsert_raw,   upsert_encoded, update_first,
                               delete_new,   upsert_raw,     upsert_raw,
                               export_index, import_index,   compact_and_verify};
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        assert_true(cancel_at_each_report(changes[i]) > 0);
    assert_ok(cmill_collection_verify(collection, NULL, error));
}

/* ---- Memory ---- */

/* The tours of allocations/ cannot reach SQLite's allocations, so these are refused here. */
static sqlite3_mem_methods usual_memory;
static atomic_long allocations_left; /* The one that brings this to 0 is refused. */

static void *scarce_malloc(int size) {
    return --allocations_left == 0 ? NULL : usual_memory.xMalloc(size);
}

static void *scarce_realloc(void *block, int size) {
    return --allocations_left == 0 ? NULL : usual_memory.xRealloc(block, size);
}

static bool make_memory_scarce(void) {
    if (sqlite3_config(SQLITE_CONFIG_GETMALLOC, &usual_memory) != SQLITE_OK) return false;
    sqlite3_mem_methods scarce = usual_memory;
    scarce.xMalloc = scarce_malloc;
    scarce.xRealloc = scarce_realloc;
    return sqlite3_config(SQLITE_CONFIG_MALLOC, &scarce) == SQLITE_OK;
}

/* Replaces document 1, changes 0, and then deletes the one of them that a condition selects. */
static cmill_status change_in_every_way(cmill_transaction *transaction) {
    batch one;
    fill_batch(&one, 1, 1, 0, "{\"tags\": [\"x\"]}");
    const cmill_filter filter = {sizeof filter, .condition = "contains(tags, ?) OR n LIKE 'x'",
                                 .parameters = "[\"x\"]"};
    uint64_t deleted;
    cmill_status status =
        cmill_transaction_add(transaction, &one.documents, CMILL_REPLACE, NULL, error);
    if (status == CMILL_OK) status = update_first(transaction, NULL);
    if (status == CMILL_OK)
        status = cmill_transaction_delete(transaction, &filter, &deleted, NULL, error);
    if (status == CMILL_OK) assert_int_equal(deleted, 1);
    return status;
}

TEST(a_change_for_which_sqlite_has_no_memory_is_undone) {
    const uint64_t before = take_fingerprint();
    for (long number = 1;; number++) {
        cmill_transaction *transaction = begin(CMILL_TRANSACTION_WRITE);
        allocations_left = number;
        const cmill_status status = change_in_every_way(transaction);
        const bool was_refused = atomic_exchange(&allocations_left, 0) <= 0;
        if (status != CMILL_OK) assert_fails(status, CMILL_ERROR_MEMORY, "out of memory");
        /* SQLite may have undone the whole transaction, which must then say so. */
        cmill_collection_info info = {.struct_size = sizeof info};
        if (cmill_transaction_describe(transaction, &info, error) == CMILL_OK)
            assert_int_equal(info.documents, status == CMILL_OK ? 1 : 2);
        else
            assert_refused(cmill_transaction_commit(transaction, NULL, error), "undone");
        cmill_transaction_destroy(transaction);
        assert_int_equal(take_fingerprint(), before);
        if (was_refused) continue;
        assert_true(number > 100);
        return;
    }
}

/* ---- Threads ---- */

static atomic_bool is_writing;
static atomic_int reads, wrong_reads;

/* Each change replaces the documents 0 and 1 by two of one length, and with the same metadata. */
static bool reads_one_change(cmill_transaction *transaction) {
    batch query;
    fill_batch(&query, 0, 1, 1, NULL);
    const cmill_filter filter = {sizeof filter, .condition = "n >= 0"};
    const cmill_collection_search_options options = {sizeof options, .filter = &filter};
    cmill_documents hits = {.struct_size = sizeof hits};
    cmill_transaction_search(transaction, &query.tokens, &options, CMILL_WITH_METADATA, &hits, NULL,
                             NULL);
    const bool is_whole = hits.count == 2 && hits.items[0].score > 0.99 &&
                          hits.items[0].tokens == hits.items[1].tokens &&
                          strcmp(hits.items[0].metadata, hits.items[1].metadata) == 0;
    cmill_free(hits.items);
    return is_whole;
}

static void *keep_reading(void *verifies) {
    while (is_writing) {
        cmill_transaction *transaction;
        cmill_transaction_open(collection, 0, &transaction, NULL, NULL);
        wrong_reads += !reads_one_change(transaction);
        cmill_transaction_destroy(transaction);
        if (verifies) wrong_reads += cmill_collection_verify(collection, NULL, NULL) != CMILL_OK;
        reads++;
        usleep(100);
    }
    return NULL;
}

TEST(readers_beside_a_writer_see_whole_changes) {
    pthread_t threads[READERS];
    is_writing = true;
    for (size_t i = 0; i < READERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, keep_reading, i ? NULL : threads), 0);
    for (int number = 1; number <= CHANGES; number++) {
        char metadata[32];
        snprintf(metadata, sizeof metadata, "{\"n\": %d}", number);
        put_pair(0, number % 10 ? (uint64_t)number : ROWS / 2, metadata);
        if (number % 15 == 0) assert_ok(cmill_collection_compact(collection, NULL, error));
        for (const int before = reads; reads == before;) usleep(100);
    }
    is_writing = false;
    for (size_t i = 0; i < READERS; i++) pthread_join(threads[i], NULL);
    assert_int_equal(wrong_reads, 0);
}

#define IN_COLLECTION(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    if (!mkdtemp(scratch) || chdir(scratch) != 0 || !make_memory_scarce()) return 1;
    for (size_t row = 0; row < ROWS; row++) rows[row][row % WIDTH] = 1;
    context = make_context(2, 0);
    const struct CMUnitTest tests[] = {
        IN_COLLECTION(a_null_handle_is_refused),
        IN_COLLECTION(a_null_argument_is_refused),
        IN_COLLECTION(wrong_sizes_flags_and_counts_are_refused),
        IN_COLLECTION(text_that_python_never_sends_is_refused),
        IN_COLLECTION(a_transaction_writes_only_if_it_may_and_ends_once),
        IN_COLLECTION(ids_follow_the_highest_and_positions_follow_deletes),
        IN_COLLECTION(a_call_that_is_cancelled_at_any_report_changes_nothing),
        IN_COLLECTION(a_change_for_which_sqlite_has_no_memory_is_undone),
        IN_COLLECTION(readers_beside_a_writer_see_whole_changes),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cmill_context_destroy(context);
    if (chdir("..") == 0) rmdir(scratch);
    return failures;
}
