/* The command `collection list`, which prints the ids of documents, and their metadata if asked. */
#include "commands/collection/known_ids.h"
#include "commands/collection/selection.h"
#include "commands/escaped_text.h"
#include "commands/job_commands.h"
#include "framework/output.h"
#include "framework/progress.h"

#include <inttypes.h>

static cmill_status print_as_json(const collection_job *job) {
    print_text("{\"results\": [");
    for (uint64_t i = 0; i < job->found.count; i++) {
        const cmill_document *document = &job->found.items[i];
        print_text("%s{\"id\": ", i > 0 ? ", " : "");
        write_id(stdout, &document->id, ID_IN_JSON);
        print_text(", \"tokens\": %" PRIu64, document->tokens);
        if (document->metadata) {
            print_text(", \"metadata\": ");
            write_json_text(stdout, document->metadata);
        }
        print_text("}");
    }
    print_text("], ");
    return print_json_rest(job->use, json_object());
}

/* There is no heading, so that another command can read the lines as its --ids. */
static void print_as_lines(const collection_job *job) {
    const id_place place = job->id_format == IDS_AS_JSON ? ID_IN_JSON : ID_IN_TABLE;
    bool has_quoted = false;
    clear_progress();
    for (uint64_t i = 0; i < job->found.count; i++) {
        const cmill_document *document = &job->found.items[i];
        has_quoted |= id_needs_quotes(&document->id, place);
        write_id(stdout, &document->id, place);
        if (document->metadata) {
            print_text("\t");
            write_json_text(stdout, document->metadata);
        }
        print_text("\n");
    }
    if (has_quoted && place != ID_IN_JSON)
        print_warning("some ids are not plain text, and are written as JSON strings; give "
                      "--id-format json for a list that can be read back");
}

static cmill_status list_selected(collection_job *job) {
    invocation *use = job->use;
    TRY(read_selection(job, "--ids"));
    TRY(begin_transaction(job, 0));
    TRY(warn_of_unknown_ids(job));
    TRY(cmill_transaction_list(job->transaction, &job->filter, metadata_flag(job), &job->found,
                               &use->run, use->error));
    close_collection(job);
    if (use->json) return print_as_json(job);
    print_as_lines(job);
    return CMILL_OK;
}

static cmill_status list(invocation *use) {
    return run_job(use, list_selected);
}

const command collection_list_command = {
    .name = "collection list",
    .summary = "Print the ids of a collection's documents, in the order of adding",
    .operands = {"DIR"},
    .options =
        (const option[]){
            {"--ids", "FILE", "list only the documents with these ids, one a line", OPTION_ONCE},
            WHERE_OPTION,
            PARAMETER_OPTION,
            {"--with-metadata", NULL, "also print each document's metadata, after a tab", 0},
            ID_FORMAT_OPTION,
            ENCODING_OPTION,
            {0},
        },
    .ignores_device = true,
    .run = list,
};
