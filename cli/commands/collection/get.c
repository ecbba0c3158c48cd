/* The command `collection get`, which writes documents to files of the kinds that `collection add`
 * reads. */
#include "commands/collection/known_ids.h"
#include "commands/collection/outputs.h"
#include "commands/collection/selection.h"
#include "commands/job_commands.h"
#include "format/npy.h"
#include "framework/arguments.h"
#include "framework/output.h"
#include "os/signals.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    collection_job *job;
    output_set outputs;
    const output_file *vectors, *lengths, *ids, *metadata;
    int64_t *token_counts;
    uint64_t tokens, longest;
    float *decoded; /* one document */
} get_job;

static cmill_status find_documents(const get_job *self) {
    collection_job *job = self->job;
    invocation *use = job->use;
    const uint32_t flags = self->metadata ? CMILL_WITH_METADATA : 0;
    if (!job->filter.has_ids)
        return cmill_transaction_list(job->transaction, &job->filter, flags, &job->found, &use->run,
                                      use->error);
    TRY(require_known_ids(job));
    return cmill_transaction_find(job->transaction, job->ids.items, job->ids.count, flags,
                                  &job->found, &use->run, use->error);
}

static cmill_status write_lengths(get_job *self) {
    const cmill_documents *found = &self->job->found;
    cmill_error *error = self->job->use->error;
    self->token_counts = calloc(found->count + 1, sizeof *self->token_counts);
    if (!self->token_counts) return FAIL_MEMORY(error, "the lengths");
    for (uint64_t i = 0; i < found->count; i++) {
        self->token_counts[i] = (int64_t)found->items[i].tokens;
        self->tokens += found->items[i].tokens;
        self->longest = max_u64(self->longest, found->items[i].tokens);
    }
    char header[NPY_MAX_WRITTEN_HEADER];
    const size_t size = cmill_npy_format_header(header, CMILL_I64, false, 1, &found->count);
    TRY(cmill_output_write(self->lengths, header, size, 0, error));
    return cmill_output_write(self->lengths, self->token_counts,
                              found->count * sizeof *self->token_counts, size, error);
}

static cmill_status write_vectors(get_job *self) {
    const collection_job *job = self->job;
    cmill_error *error = job->use->error;
    const uint64_t width = job->info.width, shape[] = {self->tokens, width};
    self->decoded = calloc(self->longest * width + 1, sizeof *self->decoded);
    if (!self->decoded) return FAIL_MEMORY(error, "a document's vectors");
    char header[NPY_MAX_WRITTEN_HEADER];
    uint64_t offset = cmill_npy_format_header(header, CMILL_F32, false, 2, shape);
    TRY(cmill_output_write(self->vectors, header, offset, 0, error));
    for (uint64_t i = 0; i < job->found.count; i++) {
        if (pending_stop_signal()) return CMILL_CANCELLED;
        const cmill_document *document = &job->found.items[i];
        const uint64_t size = document->tokens * width * sizeof *self->decoded;
        TRY(cmill_transaction_decode(job->transaction, &document->id, 1, self->decoded,
                                     document->tokens, NULL, error));
        TRY(cmill_output_write(self->vectors, self->decoded, size, offset, error));
        offset += size;
    }
    return CMILL_OK;
}

static cmill_status print_result(const get_job *self) {
    const collection_job *job = self->job;
    const uint64_t documents = job->found.count;
    if (job->use->json)
        return print_json(job->use,
                          json_pack("{s:I, s:I, s:i}", "documents", (json_int_t)documents, "tokens",
                                    (json_int_t)self->tokens, "width", (int)job->info.width));
    print_text("wrote %" PRIu64 " token%s of %" PRIu64 " document%s\n", self->tokens,
               plural(self->tokens), documents, plural(documents));
    return CMILL_OK;
}

static cmill_status write_documents(get_job *self) {
    collection_job *job = self->job;
    const invocation *use = job->use;
    if (option_value(use, "--ids") && option_value(use, "--where"))
        return FAIL_INPUT(use->error, "give --ids or --where, but not both");
    TRY(read_selection(job, "--ids"));
    TRY(begin_transaction(job, 0));
    defer_stop_signals();
    TRY(open_output(job, &self->outputs, "--out", &self->vectors));
    TRY(open_output(job, &self->outputs, "--out-lengths", &self->lengths));
    TRY(open_output(job, &self->outputs, "--out-ids", &self->ids));
    TRY(open_output(job, &self->outputs, "--out-metadata", &self->metadata));
    TRY(find_documents(self));
    TRY(write_id_lines(job, self->ids));
    TRY(write_metadata_lines(job, self->metadata));
    TRY(write_lengths(self));
    TRY(write_vectors(self));
    TRY(cmill_outputs_commit(self->outputs.files, self->outputs.count, use->error));
    note_outputs_written("each output file", NULL);
    return print_result(self);
}

static cmill_status get_documents(collection_job *job) {
    get_job self = {.job = job};
    const cmill_status status = write_documents(&self);
    close_outputs(&self.outputs);
    free(self.token_counts);
    free(self.decoded);
    return status;
}

static cmill_status get(invocation *use) {
    return run_job(use, get_documents);
}

const command collection_get_command = {
    .name = "collection get",
    .summary = "Write documents' token vectors, as the collection stores them, to NPY files",
    .operands = {"DIR"},
    .options =
        (const option[]){
            {"--out", "VECTORS.npy", "where to write the vectors, as float32", OPTION_REQUIRED},
            {"--out-lengths", "LENGTHS.npy", "where to write each document's number of tokens",
             OPTION_REQUIRED},
            {"--out-ids", "FILE", "where to write each document's id, one a line", 0},
            {"--out-metadata", "FILE.jsonl", "where to write each document's metadata", 0},
            {"--ids", "FILE", "these documents, in this order (default: all, as they were added)",
             OPTION_ONCE},
            WHERE_OPTION,
            PARAMETER_OPTION,
            ID_FORMAT_OPTION,
            ENCODING_OPTION,
            {0},
        },
    .ignores_device = true,
    .run = get,
};
