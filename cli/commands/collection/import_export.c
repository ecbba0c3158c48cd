/* The commands `collection import` and `collection export`, which turn an index into a collection
 * and back. */
#include "commands/collection/outputs.h"
#include "commands/escaped_text.h"
#include "commands/job_commands.h"
#include "framework/arguments.h"
#include "framework/failure.h"
#include "framework/output.h"
#include "os/signals.h"

#include <inttypes.h>

static json_t *sizes_as_json(const cmill_collection_info *info) {
    return json_pack("{s:I, s:I}", "documents", (json_int_t)info->documents, "tokens",
                     (json_int_t)info->tokens);
}

static cmill_status print_sizes(const char *verb, const cmill_collection_info *info) {
    print_text("%s %" PRIu64 " token%s of %" PRIu64 " document%s\n", verb, info->tokens,
               plural(info->tokens), info->documents, plural(info->documents));
    return CMILL_OK;
}

/* ---- collection import ---- */

static cmill_status import_index(collection_job *job) {
    invocation *use = job->use;
    const char *source = option_value(use, "--from");
    expect_mapped_files(source, NULL);
    defer_stop_signals();
    TRY(cmill_collection_import(use->context, source, use->operands[0], &use->run, use->error));
    note_outputs_written("the collection", NULL);
    stop_deferring_signals();
    TRY(begin_transaction(job, 0));
    return use->json ? print_json(use, sizes_as_json(&job->info))
                     : print_sizes("imported", &job->info);
}

static cmill_status run_import(invocation *use) {
    return run_job(use, import_index);
}

const command collection_import_command = {
    .name = "collection import",
    .summary = "Make a collection from an index, with its ids and metadata",
    .operands = {"DIR"},
    .options =
        (const option[]){
            {"--from", "INDEX_DIR", "an index of checkmill, fast-plaid, next-plaid or PyLate",
             OPTION_REQUIRED | OPTION_ONCE},
            {0},
        },
    .ignores_device = true,
    .run = run_import,
};

/* ---- collection export ---- */

static cmill_status print_export(const collection_job *job) {
    if (!job->use->json) return print_sizes("exported", &job->info);
    print_text("{\"ids\": [");
    for (uint64_t i = 0; i < job->found.count; i++) {
        if (i > 0) print_text(", ");
        write_id(stdout, &job->found.items[i].id, ID_IN_JSON);
    }
    print_text("], ");
    return print_json_rest(job->use, with_run_stats(job->use, sizes_as_json(&job->info)));
}

/* The ids are written first, and committed last, so a fault in either leaves neither. */
static cmill_status write_index(collection_job *job, output_set *outputs) {
    invocation *use = job->use;
    const char *folder;
    const output_file *ids;
    TRY(read_output_path(use, "--out", &folder));
    TRY(begin_transaction(job, 0));
    defer_stop_signals();
    TRY(open_output(job, outputs, "--out-ids", &ids));
    TRY(check_not_in_folder(ids, folder, use->error));
    TRY(cmill_transaction_list(job->transaction, NULL, 0, &job->found, &use->run, use->error));
    TRY(write_id_lines(job, ids));
    TRY(cmill_transaction_export(job->transaction, folder,
                                 option_value(use, "--force") ? CMILL_PLAID_REPLACE : 0, &use->run,
                                 use->error));
    note_outputs_written("the index", NULL);
    TRY(cmill_outputs_commit(outputs->files, outputs->count, use->error));
    note_outputs_written("the index", ids ? ids->path : NULL);
    close_collection(job);
    stop_deferring_signals();
    return print_export(job);
}

static cmill_status export_index(collection_job *job) {
    output_set outputs = {0};
    const cmill_status status = write_index(job, &outputs);
    close_outputs(&outputs);
    return status;
}

static cmill_status run_export(invocation *use) {
    return run_job(use, export_index);
}

const command collection_export_command = {
    .name = "collection export",
    .summary = "Write a collection's documents as a PLAID index, in the order of adding",
    .operands = {"DIR"},
    .options =
        (const option[]){
            {"--out", "INDEX_DIR", "the index's folder: new or empty", OPTION_REQUIRED},
            {"--out-ids", "FILE", "where to write the id of each of the index's documents", 0},
            {"--force", NULL, "replace an index that is there, once the new one is whole", 0},
            ID_FORMAT_OPTION,
            {0},
        },
    .run = run_export,
};
