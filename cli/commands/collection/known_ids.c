/* Looks up each id, and for one that is missing also its twin: the number that a text spells, or
 * the text of a number. */
#include "commands/collection/known_ids.h"

#include "framework/output.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    uint64_t unknown; /* how many of the ids are not there */
    uint64_t example; /* the first of those that has a twin, or else the first of all */
    bool has_twin;
} id_survey;

static cmill_status look_up(const collection_job *job, const cmill_document_id *id,
                            bool *is_there) {
    cmill_error *error = job->use->error;
    cmill_documents found = {.struct_size = sizeof found};
    const cmill_status status =
        cmill_transaction_find(job->transaction, id, 1, 0, &found, NULL, error);
    cmill_free(found.items);
    *is_there = status == CMILL_OK;
    return *is_there || cmill_error_cause(error) == CMILL_CAUSE_UNKNOWN_ID ? CMILL_OK : status;
}

static cmill_status look_up_twin(const collection_job *job, const cmill_document_id *id,
                                 bool *is_there) {
    char digits[sizeof "-9223372036854775808"];
    cmill_document_id twin = {0};
    if (!id->text) {
        twin.size = (uint64_t)snprintf(digits, sizeof digits, "%" PRId64, id->number);
        twin.text = digits;
    } else if (!parse_integer_id(id->text, id->size, &twin.number)) {
        return CMILL_OK;
    }
    return look_up(job, &twin, is_there);
}

static cmill_status survey_ids(const collection_job *job, id_survey *survey) {
    *survey = (id_survey){0};
    for (uint64_t i = 0; i < job->ids.count; i++) {
        bool is_there;
        TRY(look_up(job, &job->ids.items[i], &is_there));
        if (is_there) continue;
        survey->unknown++;
        if (survey->has_twin) continue;
        TRY(look_up_twin(job, &job->ids.items[i], &survey->has_twin));
        if (survey->has_twin || survey->unknown == 1) survey->example = i;
    }
    return CMILL_OK;
}

/* Describes the survey's example in `error`, and returns that error's status. */
static cmill_status describe_example(const collection_job *job, const id_survey *survey,
                                     cmill_error *error) {
    const cmill_document_id *id = &job->ids.items[survey->example];
    const bool is_json = job->id_format == IDS_AS_JSON || job->id_format == IDS_IN_LISTS;
    const char *hint = "";
    if (survey->has_twin && id->text)
        hint = is_json ? ", but it has that number, which is written without quotes"
                       : ", but it has that number, which needs --id-format integer";
    else if (survey->has_twin)
        hint = is_json ? ", but it has that text, which is written in quotes"
                       : ", but it has that text, which needs lines in --id-format text";
    const cmill_status status =
        FAIL_BECAUSE(error, CMILL_ERROR_INPUT, CMILL_CAUSE_UNKNOWN_ID,
                     "the collection has no document %.500s%s", name_id(id).message, hint);
    return fail_at_line(&job->ids.source, job->ids.lines[survey->example], status, error);
}

cmill_status require_known_ids(const collection_job *job) {
    id_survey survey;
    TRY(survey_ids(job, &survey));
    return survey.unknown ? describe_example(job, &survey, job->use->error) : CMILL_OK;
}

cmill_status warn_of_unknown_ids(const collection_job *job) {
    id_survey survey;
    TRY(survey_ids(job, &survey));
    if (survey.unknown == 0) return CMILL_OK;
    cmill_error warning;
    describe_example(job, &survey, &warning);
    cmill_error_format(&warning, "%.900s; passed over %" PRIu64 " unknown id%s", warning.message,
                       survey.unknown, plural(survey.unknown));
    print_warning(warning.message);
    return CMILL_OK;
}

cmill_status warn_of_similar_ids(const collection_job *job) {
    if (job->info.documents == 0) return CMILL_OK;
    id_survey survey;
    TRY(survey_ids(job, &survey));
    if (!survey.has_twin) return CMILL_OK;
    cmill_error warning;
    describe_example(job, &survey, &warning);
    cmill_error_format(&warning, "%.900s; the two are different documents", warning.message);
    print_warning(warning.message);
    return CMILL_OK;
}
