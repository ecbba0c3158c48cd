/* The commands `plaid index`, which builds an index from NPY files, and `plaid search`. */
#include "commands/hit_table.h"
#include "commands/id_file.h"
#include "commands/job_commands.h"
#include "commands/token_files.h"
#include "framework/arguments.h"
#include "framework/failure.h"
#include "framework/output.h"
#include "os/memory.h"
#include "os/signals.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DEFAULT_SEED = 42, MAX_ROUNDS = 1000 };

typedef cmill_status token_job(invocation *use, const cmill_plaid_tokens *tokens);

/* Expands the patterns of the vectors and of --lengths, and runs `job` on those files. */
static cmill_status with_tokens(invocation *use, const char *pattern, token_job *job) {
    token_files files;
    cmill_status status = find_token_files(use, pattern, &files);
    if (status == CMILL_OK) status = job(use, &files.tokens);
    free_token_files(&files);
    return status;
}

/* ---- plaid index ---- */

static cmill_status read_recipe(const invocation *use, cmill_plaid_recipe *recipe) {
    *recipe = (cmill_plaid_recipe){sizeof *recipe, .seed = DEFAULT_SEED,
                                   .temp = option_value(use, "--temp"),
                                   .classic = option_value(use, "--classic") != NULL,
                                   .fast_codes = option_value(use, "--fast-codes") != NULL};
    uint64_t rounds = 0;
    TRY(read_nbits(use, &recipe->nbits));
    TRY(read_integer(use, "--rounds", 1, MAX_ROUNDS, &rounds));
    recipe->rounds = (uint32_t)rounds;
    TRY(read_integer(use, "--centroids", 1, UINT64_MAX, &recipe->centroids));
    return read_integer(use, "--seed", 0, UINT64_MAX, &recipe->seed);
}

static cmill_status print_summary(const invocation *use, const cmill_plaid_index_info *info) {
    const double compression = (double)info->input_bytes / (double)info->bytes;
    if (use->json)
        return print_json(
            use,
            with_run_stats(
                use, json_pack("{s:I, s:I, s:I, s:i, s:i, s:I, s:f, s:f}", "documents",
                               (json_int_t)info->documents, "tokens", (json_int_t)info->tokens,
                               "centroids", (json_int_t)info->centroids, "width", (int)info->width,
                               "nbits", (int)info->nbits, "bytes", (json_int_t)info->bytes,
                               "compression", compression, "mean_cosine", info->mean_cosine)));
    print_text("indexed %" PRIu64 " token%s of %" PRIu64 " document%s, with %" PRIu64
               " centroid%s and %u bit%s an element\n",
               info->tokens, plural(info->tokens), info->documents, plural(info->documents),
               info->centroids, plural(info->centroids), info->nbits, plural(info->nbits));
    print_text("size %s, compression %.3gx, mean cosine %.5f\n", cmill_size_text(info->bytes).text,
               compression, info->mean_cosine);
    return CMILL_OK;
}

static cmill_status build_from(invocation *use, const cmill_plaid_tokens *documents) {
    cmill_plaid_recipe recipe;
    const char *folder = NULL;
    TRY(read_recipe(use, &recipe));
    TRY(read_output_path(use, "--out", &folder));
    cmill_plaid_index_info info = {.struct_size = sizeof info};
    defer_stop_signals();
    TRY(cmill_plaid_index_build(use->context, documents, &recipe, folder,
                                option_value(use, "--force") ? CMILL_PLAID_REPLACE : 0, &info,
                                &use->run, use->error));
    note_outputs_written("the index", NULL);
    return print_summary(use, &info);
}

static cmill_status build(invocation *use) {
    return with_tokens(use, use->operands[0], build_from);
}

const command plaid_index_command = {
    .name = "plaid index",
    .summary = "Build a PLAID index of documents' token vectors, which NPY files hold",
    .operands = {"VECTORS"},
    .options =
        (const option[]){
            {"--lengths", "LENGTHS.npy", "each document's number of tokens",
             OPTION_REQUIRED | OPTION_ONCE},
            {"--out", "DIR", "the index's folder: new or empty", OPTION_REQUIRED},
            {"--nbits", "1|2|4|8", "bits for each element of a residual (default: 4)", 0},
            {"--centroids", "K", "(default: the largest power of two up to 16 sqrt(tokens))", 0},
            {"--rounds", "N", "the most rounds of k-means (default: 4)", 0},
            {"--fast-codes", NULL, "build faster: a token may get a near centroid, not the nearest",
             0},
            {"--classic", NULL,
             "build the same arrays as release 0.1, which is slower and less exact", 0},
            {"--seed", "N", "the same seed gives the same index (default: 42)", 0},
            {"--normalize", NULL, "scale the vectors to unit length", 0},
            {"--temp", "DIR", "for what does not fit in memory (default: beside the index)", 0},
            {"--force", NULL, "replace an index that is there, once the new one is whole", 0},
            {0},
        },
    .run = build,
};

/* ---- plaid search ---- */

static json_t *make_hits(const void *items, size_t query) {
    const cmill_plaid_results *results = items;
    const cmill_plaid_hit *hits = results->hits + query * results->hits_per_query;
    json_t *list = json_array();
    for (size_t i = 0; i < results->hits_per_query && hits[i].id >= 0; i++)
        list = with_item(
            list, json_pack("{s:I, s:f}", "id", (json_int_t)hits[i].id, "score", hits[i].score));
    return list;
}

static cmill_status print_results(const invocation *use, hit_table *table,
                                  const cmill_plaid_results *results) {
    if (use->json)
        return print_json_with_list(
            use, with_run_stats(use, json_pack("{s:f}", "search_seconds", use->run.seconds)),
            "results", results, results->queries, make_hits);
    if (!table->run_name) {
        print_hit_heading();
        print_text("\n");
    }
    for (uint64_t at = 0; at < results->queries * results->hits_per_query; at++) {
        if (results->hits[at].id < 0) continue;
        print_hit(table, at / results->hits_per_query, at % results->hits_per_query + 1,
                  &(cmill_document_id){.number = results->hits[at].id}, results->hits[at].score);
        print_text("\n");
    }
    return CMILL_OK;
}

static cmill_status search_index(invocation *use, const cmill_plaid_tokens *queries,
                                 const cmill_plaid_search_options *options, hit_table *table) {
    expect_mapped_files(use->operands[0], NULL);
    cmill_plaid_index *index;
    TRY(cmill_plaid_index_open(use->context, use->operands[0], CMILL_PLAID_MAP, &index, &use->run,
                               use->error));
    cmill_plaid_results results = {.struct_size = sizeof results};
    cmill_status status =
        cmill_plaid_index_search(index, queries, options, &results, &use->run, use->error);
    cmill_plaid_index_destroy(index);
    if (status == CMILL_OK) status = print_results(use, table, &results);
    cmill_free(results.hits);
    return status;
}

static cmill_status search_with(invocation *use, const cmill_plaid_tokens *queries) {
    cmill_plaid_search_options options = {.struct_size = sizeof options};
    TRY(read_integer(use, "--top-k", 1, UINT64_MAX, &options.top_k));
    TRY(read_integer(use, "--probes", 1, UINT64_MAX, &options.probes));
    TRY(read_integer(use, "--candidates", 1, UINT64_MAX, &options.candidates));
    TRY(read_real(use, "--effort", &options.effort));
    const char *subset_path = option_value(use, "--subset");
    id_list subset = {0};
    cmill_status status = subset_path ? read_id_file(subset_path, &subset, use->error) : CMILL_OK;
    options.has_subset = subset_path != NULL;
    options.subset = subset.ids;
    options.subset_count = subset.count;
    hit_table table = {0};
    if (status == CMILL_OK) status = open_hit_table(use, queries, &table);
    if (status == CMILL_OK) status = search_index(use, queries, &options, &table);
    close_hit_table(&table);
    free(subset.ids);
    return status;
}

static cmill_status search(invocation *use) {
    return with_tokens(use, use->operands[1], search_with);
}

const command plaid_search_command = {
    .name = "plaid search",
    .summary = "Find each query's best documents in a PLAID index, by MaxSim",
    .operands = {"DIR", "QUERIES"},
    .options =
        (const option[]){
            {"--lengths", "LENGTHS.npy", "each query's number of tokens",
             OPTION_REQUIRED | OPTION_ONCE},
            {"--top-k", "N", "documents for each query (default: 10)", 0},
            {"--subset", "IDS.npy", "search only the documents with these ids", OPTION_ONCE},
            {"--effort", "X", "scales the effort that the search chooses (default: 1)", 0},
            {"--probes", "N", "fix the effort: centroids looked at for each token (then 8)", 0},
            {"--candidates", "N", "fix the effort: documents scored in full (then 1024)", 0},
            {"--normalize", NULL, "scale the queries' vectors to unit length", 0},
            TREC_OPTION,
            QUERY_IDS_OPTION,
            {0},
        },
    .run = search,
};
