/* The commands that change a collection without reading vectors: `collection delete`,
 * `collection update-metadata` and `collection clear`. */
#include "commands/collection/known_ids.h"
#include "commands/collection/selection.h"
#include "commands/job_commands.h"
#include "framework/arguments.h"

#include <inttypes.h>

/* ---- collection delete ---- */

static cmill_status delete_selected(collection_job *job) {
    invocation *use = job->use;
    TRY(read_selection(job, "--ids"));
    if (!job->filter.has_ids && !job->filter.condition)
        return FAIL_INPUT(use->error, "say which documents to delete; add --ids FILE or --where "
                                      "SQL, or use collection clear for all of them");
    TRY(begin_transaction(job, CMILL_TRANSACTION_WRITE));
    TRY(warn_of_unknown_ids(job));
    uint64_t deleted;
    TRY(cmill_transaction_delete(job->transaction, &job->filter, &deleted, &use->run, use->error));
    TRY(commit_change(job));
    return print_change(job, "deleted", deleted);
}

static cmill_status delete_documents(invocation *use) {
    return run_job(use, delete_selected);
}

const command collection_delete_command = {
    .name = "collection delete",
    .summary = "Delete the documents that have these ids, meet a condition, or both",
    .operands = {"DIR"},
    .options =
        (const option[]){
            {"--ids", "FILE", "the ids, one a line; unknown ones are passed over", OPTION_ONCE},
            WHERE_OPTION,
            PARAMETER_OPTION,
            ID_FORMAT_OPTION,
            ENCODING_OPTION,
            {0},
        },
    .ignores_device = true,
    .run = delete_documents,
};

/* ---- collection update-metadata ---- */

/* If each file has a blank line in place of an item, they still have as many items as each other,
 * but those between the two lines are paired wrongly. */
static cmill_status check_blank_lines(const collection_job *job) {
    const text_source *ids = &job->ids.source, *metadata = &job->metadata.source;
    if (!ids->blank_line || !metadata->blank_line) return CMILL_OK;
    return FAIL_INPUT(job->use->error,
                      PATH_FORMAT ", line %" PRIu64 " and " PATH_FORMAT ", line %" PRIu64
                                  " are blank, so it is unclear which lines go together; remove "
                                  "the blank lines",
                      ids->name, ids->blank_line, metadata->name, metadata->blank_line);
}

static cmill_status update_each(collection_job *job) {
    invocation *use = job->use;
    TRY(read_document_ids(use, "--ids", job->id_format, &job->ids));
    TRY(read_metadata_file(use, &job->ids, &job->metadata));
    TRY(check_blank_lines(job));
    TRY(check_ids_differ(&job->ids, use->error));
    TRY(begin_transaction(job, CMILL_TRANSACTION_WRITE));
    TRY(require_known_ids(job));
    TRY(cmill_transaction_update_metadata(
        job->transaction, job->ids.items, job->metadata.items, job->ids.count,
        option_value(use, "--replace") ? CMILL_REPLACE : 0, &use->run, use->error));
    TRY(commit_change(job));
    return print_change(job, "updated", job->ids.count);
}

static cmill_status update_metadata(invocation *use) {
    return run_job(use, update_each);
}

const command collection_update_metadata_command = {
    .name = "collection update-metadata",
    .summary = "Set keys of some documents' metadata",
    .operands = {"DIR"},
    .options =
        (const option[]){
            {"--ids", "FILE", "each document's id, one a line", OPTION_REQUIRED | OPTION_ONCE},
            {"--metadata", "FILE.jsonl", "each document's keys to set, as one JSON object a line",
             OPTION_REQUIRED | OPTION_ONCE},
            {"--replace", NULL, "also remove the documents' other keys", 0},
            ID_FORMAT_OPTION,
            ENCODING_OPTION,
            {0},
        },
    .ignores_device = true,
    .run = update_metadata,
};

/* ---- collection clear ---- */

static cmill_status clear_all(collection_job *job) {
    invocation *use = job->use;
    uint32_t nbits = 0;
    TRY(read_nbits(use, &nbits));
    TRY(begin_transaction(job, CMILL_TRANSACTION_WRITE));
    const uint64_t deleted = job->info.documents;
    TRY(cmill_transaction_clear(job->transaction, nbits, &use->run, use->error));
    TRY(commit_change(job));
    return print_change(job, "deleted", deleted);
}

static cmill_status clear(invocation *use) {
    return run_job(use, clear_all);
}

const command collection_clear_command = {
    .name = "collection clear",
    .summary = "Delete all of a collection's documents, and forget its width and keys",
    .operands = {"DIR"},
    .options =
        (const option[]){
            {"--nbits", "1|2|4|8", "bits for each element from now on (default: as before)", 0},
            {0},
        },
    .ignores_device = true,
    .run = clear,
};
