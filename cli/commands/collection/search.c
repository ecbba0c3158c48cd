/* The commands `collection search` and `collection rerank`. */
#include "commands/collection/hits.h"
#include "commands/collection/known_ids.h"
#include "commands/collection/selection.h"
#include "commands/collection/token_reader.h"
#include "commands/job_commands.h"
#include "framework/arguments.h"

#include <stdlib.h>

typedef struct {
    collection_job *job;
    bool reranks;
    cmill_collection_search_options options;
    hit_table table;
    token_reader reader;
    query_hits *queries;
    uint64_t query_count;
    double seconds;
} search_job;

static cmill_status read_input(search_job *self) {
    collection_job *job = self->job;
    const invocation *use = job->use;
    const char *ids_option = self->reranks ? "--ids" : "--subset";
    TRY(read_integer(use, "--top-k", 1, UINT64_MAX, &self->options.top_k));
    TRY(read_real(use, "--effort", &self->options.effort));
    if (option_value(use, "--trec") && (metadata_flag(job) || option_value(use, "--with-matches")))
        return FAIL_INPUT(use->error, "a TREC run has no place for metadata or matches; leave out "
                                      "--trec to get them");
    if (option_value(use, "--per-query")) {
        if (!option_value(use, ids_option))
            return FAIL_INPUT(use->error, "--per-query describes a file; add --subset FILE");
        job->id_format = IDS_IN_LISTS;
    }
    TRY(find_token_files(use, use->operands[1], &job->files));
    TRY(open_hit_table(use, &job->files.tokens, &self->table));
    return read_selection(job, ids_option);
}

/* Searches or reranks for some queries. `filter` is the job's, or has other ids. */
static cmill_status find_hits(search_job *self, const cmill_plaid_tokens *queries,
                              const cmill_filter *filter, cmill_documents *hits) {
    const collection_job *job = self->job;
    invocation *use = job->use;
    cmill_collection_search_options options = self->options;
    options.filter = filter;
    if (self->reranks)
        TRY(cmill_transaction_rerank(job->transaction, queries, filter->ids, filter->id_count,
                                     metadata_flag(job), hits, &use->run, use->error));
    else
        TRY(cmill_transaction_search(job->transaction, queries, &options, metadata_flag(job), hits,
                                     &use->run, use->error));
    self->seconds += use->run.seconds;
    return CMILL_OK;
}

/* Runs all the queries in one call. If each has ids of its own, the call is given none, and serves
 * to check the queries while their files' names are known. */
static cmill_status run_together(search_job *self) {
    collection_job *job = self->job;
    cmill_filter filter = job->filter;
    if (job->id_format == IDS_IN_LISTS) filter.id_count = 0;
    TRY(find_hits(self, &job->files.tokens, &filter, &job->found));
    self->queries = calloc(job->found.queries + 1, sizeof *self->queries);
    if (!self->queries) return FAIL_MEMORY(job->use->error, "the hits");
    self->query_count = job->found.queries;
    for (uint64_t i = 0; i < job->found.count; i++) {
        query_hits *query = &self->queries[job->found.items[i].query];
        if (query->count++ == 0) query->items = &job->found.items[i];
    }
    return CMILL_OK;
}

static cmill_status open_reader(search_job *self) {
    cmill_error *error = self->job->use->error;
    TRY(open_token_reader(&self->reader, &self->job->files.tokens, error));
    if (self->reader.lengths.rows != self->query_count)
        return FAIL_CHANGED(error, "the lengths changed while they were read; try again when "
                                   "nothing is writing them");
    return read_token_starts(&self->reader, error);
}

static cmill_status run_one_by_one(search_job *self) {
    const collection_job *job = self->job;
    const document_ids *ids = &job->ids;
    cmill_error *error = job->use->error;
    TRY(check_one_for_each(&ids->source, (counted){ids->list_count, "lists"},
                           (counted){self->query_count, "queries"},
                           ", with [] where there are no ids", error));
    for (uint64_t query = 0, first = 0; query < self->query_count; query++) {
        cmill_filter filter = job->filter;
        filter.id_count = ids->list_ends[query] - first;
        if (filter.id_count == 0) continue;
        filter.ids = ids->items + first;
        first = ids->list_ends[query];
        TRY(read_tokens_of(&self->reader, query, error));
        cmill_documents hits = {.struct_size = sizeof hits};
        TRY(find_hits(self, &self->reader.one, &filter, &hits));
        self->queries[query] =
            (query_hits){.items = hits.items, .count = hits.count, .allocation = hits.items};
    }
    return CMILL_OK;
}

static cmill_status find_matches(search_job *self, uint64_t number) {
    const collection_job *job = self->job;
    cmill_error *error = job->use->error;
    query_hits *query = &self->queries[number];
    TRY(read_tokens_of(&self->reader, number, error));
    query->tokens = self->reader.matrix.rows;
    query->matches = calloc(query->count * query->tokens + 1, sizeof *query->matches);
    if (!query->matches) return FAIL_MEMORY(error, "the matches");
    for (uint64_t i = 0; i < query->count; i++)
        TRY(cmill_transaction_match(job->transaction, &self->reader.one, &query->items[i].id,
                                    query->matches + i * query->tokens, query->tokens, NULL,
                                    error));
    return CMILL_OK;
}

static cmill_status answer_queries(search_job *self) {
    collection_job *job = self->job;
    TRY(read_input(self));
    const bool has_lists = job->id_format == IDS_IN_LISTS;
    const bool wants_matches = option_value(job->use, "--with-matches");
    TRY(begin_transaction(job, 0));
    TRY(self->reranks ? require_known_ids(job) : warn_of_unknown_ids(job));
    TRY(run_together(self));
    if (has_lists || wants_matches) TRY(open_reader(self));
    if (has_lists) TRY(run_one_by_one(self));
    for (uint64_t i = 0; i < self->query_count; i++) {
        query_hits *query = &self->queries[i];
        if (self->options.top_k) query->count = min_u64(query->count, self->options.top_k);
        if (wants_matches) TRY(find_matches(self, i));
    }
    close_collection(job);
    return print_hits(job->use, &self->table, self->queries, self->query_count, self->seconds);
}

static cmill_status search_or_rerank(collection_job *job) {
    search_job self = {.job = job,
                       .reranks = job->use->command == &collection_rerank_command,
                       .options = {.struct_size = sizeof self.options}};
    const cmill_status status = answer_queries(&self);
    for (uint64_t i = 0; i < self.query_count; i++) {
        cmill_free(self.queries[i].allocation);
        free(self.queries[i].matches);
    }
    free(self.queries);
    close_token_reader(&self.reader);
    close_hit_table(&self.table);
    return status;
}

static cmill_status run(invocation *use) {
    return run_job(use, search_or_rerank);
}

/* Both commands end their tables with these rows. */
#define QUERY_OPTIONS                                                                              \
    {"--per-query", NULL, "the file has a JSON array of ids for each query, one a line", 0},       \
        {"--normalize", NULL, "scale the queries' vectors to unit length", 0},                     \
        {"--with-metadata", NULL, "also print each hit's metadata", 0},                            \
        {"--with-matches", NULL, "also print the hit's best token for each of the query's", 0},    \
        TREC_OPTION, QUERY_IDS_OPTION, ID_FORMAT_OPTION, ENCODING_OPTION

const command collection_search_command = {
    .name = "collection search",
    .summary = "Find each query's best documents in a collection, by MaxSim",
    .operands = {"DIR", "QUERIES"},
    .options =
        (const option[]){
            {"--lengths", "LENGTHS.npy", "each query's number of tokens",
             OPTION_REQUIRED | OPTION_ONCE},
            {"--top-k", "N", "documents for each query (default: 10)", 0},
            {"--effort", "X", "scales the effort that the search chooses (default: 1)", 0},
            WHERE_OPTION,
            PARAMETER_OPTION,
            {"--subset", "FILE", "search only the documents with these ids, one a line",
             OPTION_ONCE},
            QUERY_OPTIONS,
            {0},
        },
    .run = run,
};

const command collection_rerank_command = {
    .name = "collection rerank",
    .summary = "Score given documents for each query, and list them best first",
    .operands = {"DIR", "QUERIES"},
    .options =
        (const option[]){
            {"--lengths", "LENGTHS.npy", "each query's number of tokens",
             OPTION_REQUIRED | OPTION_ONCE},
            {"--top-k", "N", "documents to print for each query (default: all)", 0},
            {"--ids", "FILE", "the documents' ids, one a line", OPTION_REQUIRED | OPTION_ONCE},
            QUERY_OPTIONS,
            {0},
        },
    .run = run,
};
