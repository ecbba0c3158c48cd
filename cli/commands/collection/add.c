/* The command `collection add`. If there is no collection yet, it checks all of its input before it
 * makes one. */
#include "commands/collection/job.h"
#include "commands/collection/known_ids.h"
#include "commands/collection/token_reader.h"
#include "commands/job_commands.h"
#include "framework/arguments.h"
#include "framework/output.h"
#include "os/signals.h"

#include <inttypes.h>

enum { DEFAULT_BITS = 4 };

static cmill_status read_ids_and_metadata(collection_job *job, uint64_t documents) {
    const invocation *use = job->use;
    document_ids *ids = &job->ids;
    TRY(read_document_ids(use, "--ids", job->id_format, ids));
    TRY(check_one_for_each(&ids->source, (counted){ids->count, "ids"},
                           (counted){documents, "documents"}, "", use->error));
    TRY(check_ids_differ(ids, use->error));
    if (!option_value(use, "--metadata")) return CMILL_OK;
    return read_metadata_file(use, ids, &job->metadata);
}

/* Puts the document and the token before a message about one row, as an addition does. */
static void name_bad_row(const collection_job *job, token_reader *reader) {
    cmill_error *error = job->use->error;
    const int64_t row = cmill_error_row(error);
    if (row < 0 || read_token_starts(reader, NULL) != CMILL_OK) return;
    const size_t document = last_at_most(reader->starts, job->ids.count, (uint64_t)row);
    cmill_error_reword(error, "document %.500s, token %" PRIu64 ": %s",
                       name_id(&job->ids.items[document]).message,
                       (uint64_t)row - reader->starts[document], error->message);
}

/* Checks the vectors without a collection. k-means has the same rules for its input as an addition,
 * and with one centroid it does little more than check them. */
static cmill_status check_vectors(collection_job *job, token_reader *reader, uint32_t nbits) {
    invocation *use = job->use;
    if (reader->vectors.rows == 0) return read_token_starts(reader, use->error);
    if (reader->vectors.columns * nbits % 8 != 0)
        return FAIL_INPUT(use->error,
                          "rows of width %" PRIu64 " do not fill whole bytes with nbits %u; give "
                          "--nbits 8, or pad the rows with zeros",
                          reader->vectors.columns, nbits);
    const cmill_plaid_recipe recipe = {sizeof recipe, .centroids = 1, .rounds = 1};
    cmill_plaid_centroids centroids = {.struct_size = sizeof centroids};
    const cmill_status status = cmill_plaid_kmeans(use->context, &job->files.tokens, &recipe,
                                                   &centroids, &use->run, use->error);
    cmill_free(centroids.rows);
    if (status != CMILL_OK) name_bad_row(job, reader);
    return status;
}

static cmill_status open_or_create(collection_job *job, token_reader *reader, uint32_t nbits) {
    const cmill_status status = open_collection(job, NULL);
    if (status == CMILL_OK || cmill_error_cause(job->use->error) != CMILL_CAUSE_MISSING)
        return status;
    TRY(check_vectors(job, reader, nbits));
    const cmill_collection_options options = {sizeof options, .nbits = nbits, .create = true};
    return open_collection(job, &options);
}

static void warn_of_other_nbits(const collection_job *job, uint32_t nbits) {
    if (!option_value(job->use, "--nbits") || nbits == job->info.nbits) return;
    cmill_error warning;
    cmill_error_format(&warning, "--nbits is only for a new collection, and this one keeps its %u",
                       job->info.nbits);
    print_warning(warning.message);
}

static cmill_status print_result(const collection_job *job, uint64_t documents_before) {
    const invocation *use = job->use;
    const uint64_t added = job->ids.count;
    const uint64_t replaced = documents_before + added - job->info.documents;
    if (use->json)
        return print_json(
            use, with_run_stats(use, json_pack("{s:I, s:I, s:I}", "added", (json_int_t)added,
                                               "replaced", (json_int_t)replaced, "documents",
                                               (json_int_t)job->info.documents)));
    if (replaced > 0) print_text("replaced %" PRIu64 " document%s\n", replaced, plural(replaced));
    return print_change(job, "added", added);
}

static cmill_status add_from(collection_job *job, token_reader *reader) {
    invocation *use = job->use;
    uint32_t nbits = DEFAULT_BITS;
    TRY(read_nbits(use, &nbits));
    TRY(find_token_files(use, use->operands[1], &job->files));
    TRY(open_token_reader(reader, &job->files.tokens, use->error));
    TRY(read_ids_and_metadata(job, reader->lengths.rows));
    TRY(open_or_create(job, reader, nbits));
    TRY(begin_transaction(job, CMILL_TRANSACTION_WRITE));
    const uint64_t documents_before = job->info.documents;
    warn_of_other_nbits(job, nbits);
    TRY(warn_of_similar_ids(job));
    const cmill_new_documents documents = {.struct_size = sizeof documents,
                                           .tokens = &job->files.tokens,
                                           .count = job->ids.count,
                                           .ids = job->ids.items,
                                           .metadata = job->metadata.items};
    defer_stop_signals();
    TRY(cmill_transaction_add(job->transaction, &documents,
                              option_value(use, "--replace") ? CMILL_REPLACE : 0, &use->run,
                              use->error));
    TRY(commit_change(job));
    return print_result(job, documents_before);
}

static cmill_status add_documents(collection_job *job) {
    token_reader reader = {0};
    const cmill_status status = add_from(job, &reader);
    close_token_reader(&reader);
    return status;
}

static cmill_status add(invocation *use) {
    return run_job(use, add_documents);
}

const command collection_add_command = {
    .name = "collection add",
    .summary = "Add documents to a collection, which is made if it is not there",
    .operands = {"DIR", "VECTORS"},
    .options =
        (const option[]){
            {"--lengths", "LENGTHS.npy", "each document's number of tokens",
             OPTION_REQUIRED | OPTION_ONCE},
            {"--ids", "FILE", "each document's id, one a line", OPTION_REQUIRED | OPTION_ONCE},
            {"--metadata", "FILE.jsonl", "each document's JSON object, one a line", OPTION_ONCE},
            {"--replace", NULL, "replace the documents that have these ids already", 0},
            {"--normalize", NULL, "scale the vectors to unit length", 0},
            {"--nbits", "1|2|4|8", "of a new collection: bits for each element (default: 4)", 0},
            ID_FORMAT_OPTION,
            ENCODING_OPTION,
            {0},
        },
    .run = add,
};
