/* The public calls that index the words of the metadata, and search them. */
#include "base/sized.h"
#include "collection/metadata/guard.h"
#include "collection/metadata/keywords.h"
#include "collection/results.h"
#include "collection/selection.h"
#include "index/search/search.h"
#include "os/clock.h"

#include <stdlib.h>

static cmill_status index_documents(cmill_transaction *self) {
    database *connection = self->connection;
    sqlite3_stmt *row;
    TRY(cmill_database_query(connection, "SELECT number, ifnull(metadata, '{}') FROM documents",
                             NULL, 0, &row));
    cmill_call_begin_stage(call_of(self), "indexing keywords", "documents",
                           self->view->total.documents);
    for (uint64_t done = 0;; done++) {
        TRY(cmill_call_report(call_of(self), done));
        bool has_row;
        TRY(cmill_database_step(connection, row, &has_row));
        if (!has_row) return CMILL_OK;
        const char *text = (const char *)sqlite3_column_text(row, 1);
        if (!text) return cmill_database_fail(connection, SQLITE_NOMEM);
        json_t *metadata;
        TRY(cmill_parse_metadata(text, &metadata, error_of(self)));
        const cmill_status status =
            cmill_keywords_write(connection, (uint64_t)sqlite3_column_int64(row, 0), metadata);
        json_decref(metadata);
        TRY(status);
    }
}

static cmill_status index_keywords(cmill_transaction *self, const char *tokenizer) {
    if (tokenizer && strcmp(tokenizer, "unicode61") != 0 && strcmp(tokenizer, "trigram") != 0)
        return FAIL_INPUT(error_of(self),
                          "the tokenizer is " QUOTED_FORMAT "; give unicode61 or trigram",
                          tokenizer);
    if (tokenizer && !sqlite3_compileoption_used("ENABLE_FTS5"))
        return FAIL_INPUT(error_of(self), "keywords need an SQLite that was built with FTS5");
    self->has_changed = true;
    cmill_database_reset(self->connection);
    TRY(cmill_database_execute(self->connection, "DROP TABLE IF EXISTS keywords"));
    if (!tokenizer) return CMILL_OK;
    TRY(cmill_database_execute_format(
        self->connection, "CREATE VIRTUAL TABLE keywords USING fts5(text, tokenize = %Q)",
        tokenizer));
    return index_documents(self);
}

cmill_status cmill_transaction_index_keywords(cmill_transaction *transaction, const char *tokenizer,
                                              cmill_run *run, cmill_error *error) {
    operation op;
    TRY(cmill_operation_begin(&op, transaction, true, run, error));
    return cmill_operation_end(&op, index_keywords(transaction, tokenizer));
}

/* ---- Searching ---- */

/* FTS5 cannot be stopped while it scores one document, which takes time in the square of the number
 * of words. For each prefix, it holds all the matches in memory. */
enum { MAX_WORDS = 256, MAX_PREFIXES = 16 };

typedef struct {
    cmill_transaction *transaction;
    uint64_t *selected;
    shortlist best;
    char *quoted;
    condition_guard guard;
    result_list hits;
} keyword_search;

/* Offers every selected document that matches a query. If FTS5 cannot read the query, this sets
 * *is_valid to false instead. */
static cmill_status offer_matches(keyword_search *self, const char *query, bool *is_valid) {
    database *connection = self->transaction->connection;
    sqlite3_stmt *row;
    TRY(cmill_database_query(connection, "SELECT rowid, -bm25(keywords) FROM keywords(?)", NULL, 0,
                             &row));
    sqlite3_bind_text(row, 1, query, -1, SQLITE_STATIC);
    cmill_call_begin_stage(connection->call, "searching keywords", "documents", 0);
    int code;
    for (uint64_t done = 0, place; (code = sqlite3_step(row)) == SQLITE_ROW; done++) {
        TRY(cmill_call_report(connection->call, done));
        self->guard.is_late = monotonic_seconds() > self->guard.deadline;
        if (self->guard.is_late) break;
        const uint64_t number = (uint64_t)sqlite3_column_int64(row, 0);
        if (cmill_view_find_number(self->transaction->view, number, &place) &&
            has_bit(self->selected, place))
            shortlist_offer(&self->best,
                            (scored_id){(float)sqlite3_column_double(row, 1), (uint32_t)place});
    }
    if (self->guard.is_cancelled) return CMILL_CANCELLED;
    if (self->guard.is_late)
        return FAIL_INPUT(
            connection->call->error,
            "the search by keywords ran past its time limit; give fewer or rarer words");
    *is_valid = code != SQLITE_ERROR;
    return code == SQLITE_DONE || !*is_valid ? CMILL_OK : cmill_database_fail(connection, code);
}

/* Returns a query that has each word of the text in quotes, so that no punctuation has a meaning.
 */
static char *quote_words(const char *text) {
    sqlite3_str *query = sqlite3_str_new(NULL);
    sqlite3_str_appendall(query, "\"");
    for (; *text; text++) {
        if (strchr(" \t\r\n", *text))
            sqlite3_str_appendall(query, "\" \"");
        else
            sqlite3_str_appendchar(query, *text == '"' ? 2 : 1, *text);
    }
    sqlite3_str_appendall(query, "\"");
    return sqlite3_str_finish(query);
}

static cmill_status find_matches(keyword_search *self, const char *text) {
    database *connection = self->transaction->connection;
    self->guard = (condition_guard){.deadline = cmill_guard_deadline(self->transaction->view),
                                    .only_times = true};
    connection->guard = &self->guard;
    /* To FTS5, a star at the start asks about the index, and is no search. */
    bool is_valid = false;
    cmill_status status = text[0] == '*' ? CMILL_OK : offer_matches(self, text, &is_valid);
    if (status == CMILL_OK && !is_valid) status = offer_matches(self, self->quoted, &is_valid);
    connection->guard = NULL;
    return status;
}

static bool is_in_word(char letter) {
    return (uint8_t)letter >= 0x80 || (letter >= '0' && letter <= '9') ||
           ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
}

static cmill_status check_input(cmill_transaction *self, const char *text) {
    REQUIRE_POINTER(text, error_of(self));
    if (strlen(text) > CMILL_COLLECTION_MAX_KEYWORD_BYTES)
        return FAIL_INPUT(error_of(self), "the keywords have %zu bytes; give at most %d",
                          strlen(text), CMILL_COLLECTION_MAX_KEYWORD_BYTES);
    size_t words = 0, prefixes = 0;
    for (const char *at = text; *at; at++) {
        words += is_in_word(*at) && !is_in_word(at[1]);
        prefixes += *at == '*';
    }
    if (words > MAX_WORDS || prefixes > MAX_PREFIXES)
        return FAIL_INPUT(error_of(self), "a search may have at most %d keywords, and %d stars",
                          MAX_WORDS, MAX_PREFIXES);
    bool exist;
    TRY(cmill_keywords_exist(self->connection, &exist));
    if (exist) return CMILL_OK;
    return FAIL_BECAUSE(error_of(self), CMILL_ERROR_INPUT, CMILL_CAUSE_MISSING,
                        "the collection has no index of keywords; have it index them first");
}

static cmill_status search(keyword_search *self, const char *text,
                           const cmill_collection_search_options *options) {
    cmill_transaction *transaction = self->transaction;
    cmill_collection_search_options given = {0};
    if (options) TRY(SIZED_READ(&given, options, error_of(transaction)));
    TRY(check_input(transaction, text));
    TRY(cmill_select(transaction, given.filter, &self->selected));
    self->best.capacity =
        min_u64(given.top_k ? given.top_k : DEFAULT_TOP_K, transaction->view->total.documents + 1);
    self->best.items = calloc(self->best.capacity, sizeof *self->best.items);
    self->quoted = quote_words(text);
    if (!self->best.items || !self->quoted)
        return FAIL_MEMORY(error_of(transaction), "the results");
    TRY(find_matches(self, text));
    cmill_sort_best_first(self->best.items, self->best.count);
    self->hits.queries = 1;
    TRY(cmill_results_reserve(&self->hits, self->best.count));
    for (size_t i = 0; i < self->best.count; i++)
        TRY(cmill_results_add(&self->hits, self->best.items[i].id, 0, self->best.items[i].score));
    return CMILL_OK;
}

cmill_status cmill_transaction_search_keywords(cmill_transaction *transaction, const char *text,
                                               const cmill_collection_search_options *options,
                                               uint32_t flags, cmill_documents *hits,
                                               cmill_run *run, cmill_error *error) {
    cmill_results_clear(hits);
    operation op;
    TRY(cmill_operation_begin(&op, transaction, false, run, error));
    keyword_search self = {.transaction = transaction};
    cmill_status status = cmill_results_start(&self.hits, transaction, flags, hits);
    if (status == CMILL_OK) status = search(&self, text, options);
    sqlite3_free(self.quoted);
    free(self.best.items);
    free(self.selected);
    return cmill_operation_end(&op, cmill_results_end(&self.hits, hits, status));
}
