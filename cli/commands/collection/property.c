/* The command `collection property`, which reads, sets or removes one of a collection's named
 * texts. */
#include "commands/collection/job.h"
#include "commands/escaped_text.h"
#include "commands/job_commands.h"
#include "framework/arguments.h"
#include "framework/output.h"

#include <string.h>

/* `value` is NULL if the property is not set. It is written as an id would be. */
static cmill_status print_value(const invocation *use, const char *value) {
    const cmill_document_id text = {.text = value, .size = value ? strlen(value) : 0};
    if (use->json) print_text("{\"value\": %s", value ? "" : "null");
    if (value) write_id(stdout, &text, use->json ? ID_IN_JSON : ID_IN_TABLE);
    if (!use->json) {
        if (value) print_text("\n");
        return CMILL_OK;
    }
    print_text(", ");
    return print_json_rest(use, json_object());
}

static cmill_status set_value(collection_job *job, const char *value) {
    const invocation *use = job->use;
    TRY(begin_transaction(job, CMILL_TRANSACTION_WRITE));
    TRY(cmill_transaction_set_property(job->transaction, use->operands[1], value, use->error));
    TRY(commit_change(job));
    return print_value(use, value);
}

static cmill_status get_or_set(collection_job *job) {
    invocation *use = job->use;
    const char *wanted = option_value(use, "--set");
    const bool unsets = option_value(use, "--unset");
    if (wanted && unsets) return FAIL_INPUT(use->error, "give --set or --unset, but not both");
    if (wanted || unsets) return set_value(job, wanted);
    TRY(begin_transaction(job, 0));
    char *value;
    TRY(cmill_transaction_get_property(job->transaction, use->operands[1], &value, use->error));
    close_collection(job);
    use->answer_is_no = !value;
    const cmill_status status = print_value(use, value);
    cmill_free(value);
    return status;
}

static cmill_status property(invocation *use) {
    return run_job(use, get_or_set);
}

const command collection_property_command = {
    .name = "collection property",
    .summary = "Show or set a text that is kept with a collection, such as its model's name",
    .operands = {"DIR", "NAME"},
    .options =
        (const option[]){
            {"--set", "TEXT", "give the property this value", OPTION_ONCE},
            {"--unset", NULL, "remove the property", 0},
            {0},
        },
    .ignores_device = true,
    .run = property,
};
