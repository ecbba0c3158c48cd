/* Joins the values of --parameter into a JSON array, and makes the filter. */
#include "commands/collection/selection.h"

#include "commands/json_lines.h"
#include "framework/arguments.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_parameter(const given_option *given) {
    return strcmp(given->option->name, "--parameter") == 0;
}

/* A bare word is not taken for text, since 2020 and true would then mean something else than the
 * words around them. */
static cmill_status check_parameter(const char *text, cmill_error *error) {
    json_t *value = json_loads(text, JSON_AS_STORED, NULL);
    const bool is_json = value != NULL;
    json_decref(value);
    if (is_json) return CMILL_OK;
    const bool is_plain = strlen(text) <= 100 && !strpbrk(text, "'\"\\");
    return FAIL_INPUT(error,
                      "--parameter " QUOTED_FORMAT " is not JSON; text needs double quotes inside "
                      "the shell's, so write --parameter '\"%s\"'",
                      text, is_plain ? text : "text");
}

static cmill_status join_parameters(collection_job *job) {
    const invocation *use = job->use;
    const given_option *const end = use->given + use->given_count;
    size_t size = sizeof "]";
    for (const given_option *each = use->given; each < end; each++) {
        if (!is_parameter(each)) continue;
        TRY(check_parameter(each->value, use->error));
        size += strlen(",") + strlen(each->value);
    }
    char *array = malloc(size);
    if (!array) return FAIL_MEMORY(use->error, "the parameters");
    size_t used = 0;
    for (const given_option *each = use->given; each < end; each++)
        if (is_parameter(each))
            used +=
                (size_t)snprintf(array + used, size - used, "%c%s", used ? ',' : '[', each->value);
    snprintf(array + used, size - used, "]");
    job->filter.parameters = array;
    return CMILL_OK;
}

cmill_status read_selection(collection_job *job, const char *ids_option) {
    const invocation *use = job->use;
    job->filter.condition = option_value(use, "--where");
    if (option_value(use, "--parameter")) {
        if (!job->filter.condition)
            return FAIL_INPUT(use->error, "--parameter is a value for a condition; add --where, "
                                          "with a ? for it");
        TRY(join_parameters(job));
    }
    if (!option_value(use, ids_option)) return CMILL_OK;
    TRY(read_document_ids(use, ids_option, job->id_format, &job->ids));
    job->filter.has_ids = true;
    job->filter.ids = job->ids.items;
    job->filter.id_count = job->ids.count;
    return CMILL_OK;
}
