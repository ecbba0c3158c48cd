/* Opens, commits and releases what a command on a collection works with. */
#include "commands/collection/job.h"

#include "framework/arguments.h"
#include "framework/failure.h"
#include "framework/output.h"
#include "os/signals.h"

#include <inttypes.h>
#include <stdlib.h>

cmill_status run_job(invocation *use, job_steps *steps) {
    collection_job job = {.use = use,
                          .info = {.struct_size = sizeof job.info},
                          .filter = {.struct_size = sizeof job.filter},
                          .found = {.struct_size = sizeof job.found}};
    TRY(read_id_format(use, &job.id_format));
    const cmill_status status = steps(&job);
    close_collection(&job);
    free_token_files(&job.files);
    free_document_ids(&job.ids);
    free_metadata_list(&job.metadata);
    free((void *)job.filter.parameters);
    cmill_free(job.found.items);
    return status;
}

cmill_status open_collection(collection_job *job, const cmill_collection_options *options) {
    invocation *use = job->use;
    expect_mapped_files(use->operands[0], NULL);
    return cmill_collection_open(use->context, use->operands[0], options, &job->collection,
                                 &use->run, use->error);
}

cmill_status begin_transaction(collection_job *job, uint32_t flags) {
    invocation *use = job->use;
    if (!job->collection) TRY(open_collection(job, NULL));
    TRY(cmill_transaction_open(job->collection, flags, &job->transaction, &use->run, use->error));
    return cmill_transaction_describe(job->transaction, &job->info, use->error);
}

cmill_status commit_change(collection_job *job) {
    invocation *use = job->use;
    TRY(cmill_transaction_describe(job->transaction, &job->info, use->error));
    if (pending_stop_signal()) return CMILL_CANCELLED;
    defer_stop_signals();
    cmill_run run = use->run;
    TRY(cmill_transaction_commit(job->transaction, &run, use->error));
    note_outputs_written("the change", NULL);
    return CMILL_OK;
}

void close_collection(collection_job *job) {
    cmill_transaction_destroy(job->transaction);
    cmill_collection_destroy(job->collection);
    job->transaction = NULL;
    job->collection = NULL;
}

uint32_t metadata_flag(const collection_job *job) {
    return option_value(job->use, "--with-metadata") ? CMILL_WITH_METADATA : 0;
}

cmill_status print_change(const collection_job *job, const char *verb, uint64_t count) {
    if (job->use->json)
        return print_json(job->use, json_pack("{s:I, s:I}", verb, (json_int_t)count, "documents",
                                              (json_int_t)job->info.documents));
    print_text("%s %" PRIu64 " document%s; the collection has %" PRIu64 "\n", verb, count,
               plural(count), job->info.documents);
    return CMILL_OK;
}
