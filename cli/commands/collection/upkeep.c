/* The commands that look after a whole collection: `collection info`, `collection compact` and
 * `collection verify`. */
#include "base/size_text.h"
#include "commands/collection/job.h"
#include "commands/job_commands.h"
#include "framework/output.h"
#include "os/signals.h"

#include <inttypes.h>

/* ---- collection info ---- */

static cmill_status describe(collection_job *job) {
    TRY(begin_transaction(job, 0));
    const cmill_collection_info *info = &job->info;
    const struct {
        const char *name;
        uint64_t value;
    } facts[] = {
        {"documents", info->documents},   {"tokens", info->tokens},
        {"bytes", info->bytes},           {"width", info->width},
        {"nbits", info->nbits},           {"centroids", info->centroids},
        {"segments", info->segments},     {"raw_tokens", info->raw_tokens},
        {"deleted", info->deleted},       {"keys", info->keys},
        {"generation", info->generation},
    };
    if (!job->use->json) {
        for (size_t i = 0; i < COUNT_OF(facts); i++)
            print_text("%-10s  %" PRIu64 "\n", facts[i].name, facts[i].value);
        return CMILL_OK;
    }
    json_t *object = json_object();
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        object = with_member(object, facts[i].name, json_integer((json_int_t)facts[i].value));
    return print_json(job->use, object);
}

static cmill_status info(invocation *use) {
    return run_job(use, describe);
}

const command collection_info_command = {
    .name = "collection info",
    .summary = "Show a collection's numbers of documents and tokens, and its size",
    .operands = {"DIR"},
    .ignores_device = true,
    .run = info,
};

/* ---- collection compact ---- */

static cmill_status compact_and_measure(collection_job *job) {
    invocation *use = job->use;
    TRY(begin_transaction(job, 0));
    const uint64_t before = job->info.bytes;
    /* A reader that stayed would keep the database's log from being emptied. */
    close_collection(job);
    TRY(open_collection(job, NULL));
    defer_stop_signals();
    TRY(cmill_collection_compact(job->collection, &use->run, use->error));
    note_outputs_written("the change", NULL);
    stop_deferring_signals();
    TRY(begin_transaction(job, 0));
    const cmill_collection_info *after = &job->info;
    if (use->json)
        return print_json(
            use, json_pack("{s:I, s:I, s:I}", "documents", (json_int_t)after->documents, "bytes",
                           (json_int_t)after->bytes, "bytes_before", (json_int_t)before));
    print_text("compacted %" PRIu64 " document%s from %s to %s\n", after->documents,
               plural(after->documents), cmill_size_text(before).text,
               cmill_size_text(after->bytes).text);
    return CMILL_OK;
}

static cmill_status compact(invocation *use) {
    return run_job(use, compact_and_measure);
}

const command collection_compact_command = {
    .name = "collection compact",
    .summary = "Merge a collection's segments, and free the space of deleted documents",
    .operands = {"DIR"},
    .ignores_device = true,
    .run = compact,
};

/* ---- collection verify ---- */

/* Damage is the answer no, as an invalid proof is for the other commands that verify. */
static cmill_status check_all(collection_job *job) {
    invocation *use = job->use;
    cmill_status status = open_collection(job, NULL);
    if (status == CMILL_OK)
        status = cmill_collection_verify(job->collection, &use->run, use->error);
    const bool valid = status == CMILL_OK;
    if (!valid && cmill_error_cause(use->error) != CMILL_CAUSE_DAMAGED) return status;
    use->answer_is_no = !valid;
    const char *reason = valid ? NULL : use->error->message;
    if (use->json)
        return print_json(use, json_pack("{s:b, s:s*}", "valid", valid, "reason", reason));
    if (valid)
        print_text("valid\n");
    else
        print_text("invalid: %s\n", reason);
    return CMILL_OK;
}

static cmill_status verify(invocation *use) {
    return run_job(use, check_all);
}

const command collection_verify_command = {
    .name = "collection verify",
    .summary = "Check all of a collection against its checksums",
    .operands = {"DIR"},
    .ignores_device = true,
    .run = verify,
};
