/* Checks the types and the ranges of a request's members, and gathers its matrices. */
#include "serve/requests.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static json_t *member_of(const json_t *object, const char *key) {
    json_t *value = key ? json_object_get(object, key) : NULL;
    return json_is_null(value) ? NULL : value;
}

cmill_status read_member(const json_t *object, const char *key, json_type type, json_t **value,
                         cmill_error *error) {
    static const char *const names[] = {[JSON_OBJECT] = "an object",
                                        [JSON_ARRAY] = "a list",
                                        [JSON_STRING] = "a string",
                                        [JSON_INTEGER] = "a whole number"};
    json_t *member = member_of(object, key);
    if (!member) return CMILL_OK;
    if (json_typeof(member) != type) return FAIL_INPUT(error, "%s must be %s", key, names[type]);
    *value = member;
    return CMILL_OK;
}

static bool is_plain_text(const json_t *value) {
    return json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value);
}

cmill_status read_text_member(const json_t *object, const char *key, const char **text,
                              cmill_error *error) {
    json_t *value = NULL;
    TRY(read_member(object, key, JSON_STRING, &value, error));
    if (value && !is_plain_text(value)) return FAIL_INPUT(error, "%s holds a NUL character", key);
    if (value) *text = json_string_value(value);
    return CMILL_OK;
}

cmill_status read_count_member(const json_t *object, const char *key, uint64_t max, uint64_t *count,
                               cmill_error *error) {
    json_t *value = NULL;
    TRY(read_member(object, key, JSON_INTEGER, &value, error));
    if (!value) return CMILL_OK;
    const int64_t number = json_integer_value(value);
    if (number < 0 || (uint64_t)number > max)
        return FAIL_INPUT(error, "%s is %" PRId64 "; give 0 to %" PRIu64, key, number, max);
    *count = (uint64_t)number;
    return CMILL_OK;
}

/* ---- Matrices ---- */

static const float_run *run_of(const request_body *body, const json_t *object, const char *key) {
    const json_t *number = json_object_get(object, key);
    const uint64_t place = (uint64_t)json_integer_value(number);
    return json_is_integer(number) && place < body->run_count ? &body->runs[place] : NULL;
}

/* Finds an object's matrix. Base64 with a shape wins over rows. */
static cmill_status find_matrix(const request_body *body, const json_t *object,
                                const char *shape_key, float_run *matrix, cmill_error *error) {
    const float_run *rows = run_of(body, object, ROWS_KEY),
                    *coded = run_of(body, object, BASE64_KEY);
    const json_t *shape = member_of(object, shape_key);
    if (coded && shape) {
        const uint64_t count = (uint64_t)json_integer_value(json_array_get(shape, 0));
        const uint64_t width = (uint64_t)json_integer_value(json_array_get(shape, 1));
        if (json_array_size(shape) != 2 || count == 0 || width == 0 || coded->count % count != 0 ||
            coded->count / count != width)
            return FAIL_INPUT(error, "%s must be [rows, columns] of the %zu numbers in the base64",
                              shape_key, coded->count);
        *matrix = (float_run){coded->first, coded->count, count};
    } else if (rows && rows->rows > 0) {
        *matrix = *rows;
    } else {
        return FAIL_INPUT(error, "give the vectors as rows, or as base64 with %s", shape_key);
    }
    bool are_finite = true;
    for (size_t i = 0; i < matrix->count; i++)
        are_finite &= isfinite(body->floats[matrix->first + i]) != 0;
    return are_finite ? CMILL_OK : FAIL_INPUT(error, "a number is not finite in float32");
}

/* Appends a matrix. The rows are left in the body for as long as they follow one another there. */
static cmill_status append_matrix(const request_body *body, matrix_list *list, float_run matrix,
                                  size_t max_rows, cmill_error *error) {
    const size_t width = matrix.count / matrix.rows, used = list->rows * list->width;
    const float *elements = body->floats + matrix.first;
    if (matrix.rows > max_rows)
        return FAIL_INPUT(error, "there are %zu tokens; give at most %zu", matrix.rows, max_rows);
    if (list->count > 0 && width != list->width)
        return FAIL_INPUT(error, "the width is %zu, but those before have %zu", width, list->width);
    if (used + matrix.count > body->float_count)
        return FAIL_INPUT(error, "a matrix is named twice");
    if (list->count == 0) list->elements = elements;
    if (!list->copy && elements != list->elements + used) {
        list->copy = malloc(body->float_count * sizeof(float));
        if (!list->copy) return FAIL_MEMORY(error, "the vectors");
        list->elements = memcpy(list->copy, list->elements, used * sizeof(float));
    }
    if (list->copy) memcpy(list->copy + used, elements, matrix.count * sizeof(float));
    list->width = width;
    list->rows += matrix.rows;
    list->lengths[list->count++] = (int64_t)matrix.rows;
    return CMILL_OK;
}

cmill_status read_matrices(const request_body *body, const char *key, size_t max_rows,
                           matrix_list *list, cmill_error *error) {
    json_t *items = NULL;
    TRY(read_member(body->object, key, JSON_ARRAY, &items, error));
    list->lengths = calloc(json_array_size(items) + 1, sizeof *list->lengths);
    if (!list->lengths) return FAIL_MEMORY(error, "the lengths");
    for (size_t i = 0; i < json_array_size(items); i++) {
        float_run matrix;
        cmill_status status = find_matrix(body, json_array_get(items, i), "shape", &matrix, error);
        if (status == CMILL_OK) status = append_matrix(body, list, matrix, max_rows, error);
        if (status == CMILL_OK) continue;
        cmill_error_reword(error, "%s[%zu]: %s", key, i, error->message);
        return status;
    }
    return CMILL_OK;
}

cmill_status read_lone_query(const request_body *body, matrix_list *list, cmill_error *error) {
    list->lengths = calloc(1, sizeof *list->lengths);
    if (!list->lengths) return FAIL_MEMORY(error, "the lengths");
    float_run matrix;
    cmill_status status = find_matrix(body, body->object, "query_shape", &matrix, error);
    if (status == CMILL_OK) status = append_matrix(body, list, matrix, MAX_QUERY_TOKENS, error);
    return cmill_fail_in(error, status, "query");
}

void release_matrices(matrix_list *list) {
    free(list->lengths);
    free(list->copy);
}

const cmill_plaid_tokens *describe_matrices(library_tokens *to, const matrix_list *list,
                                            bool normalize) {
    to->matrix = (cmill_matrix){.struct_size = sizeof to->matrix,
                                .data = list->elements,
                                .rows = list->rows,
                                .columns = list->width};
    to->tokens = (cmill_plaid_tokens){.struct_size = sizeof to->tokens,
                                      .vectors = &to->matrix,
                                      .lengths = list->lengths,
                                      .length_count = list->count,
                                      .normalize = normalize};
    return &to->tokens;
}

/* ---- Filters ---- */

cmill_status read_filter(const json_t *object, filter_keys keys, request_filter *filter,
                         cmill_error *error) {
    cmill_filter *made = &filter->filter;
    *made = (cmill_filter){.struct_size = sizeof *made, .position_key = POSITION_KEY};
    json_t *positions = NULL, *parameters = NULL;
    TRY(read_member(object, keys.positions, JSON_ARRAY, &positions, error));
    TRY(read_text_member(object, keys.condition, &made->condition, error));
    TRY(read_member(object, keys.parameters, JSON_ARRAY, &parameters, error));
    if (json_array_size(parameters) > 0) {
        made->parameters = filter->parameters = json_dumps(parameters, JSON_COMPACT);
        if (!filter->parameters) return FAIL_MEMORY(error, "the parameters");
    }
    if (!positions) return CMILL_OK;
    made->has_positions = true;
    made->position_count = json_array_size(positions);
    made->positions = filter->positions =
        calloc(made->position_count + 1, sizeof *filter->positions);
    if (!filter->positions) return FAIL_MEMORY(error, "the ids");
    for (size_t i = 0; i < made->position_count; i++) {
        const json_t *position = json_array_get(positions, i);
        if (!json_is_integer(position))
            return FAIL_INPUT(error, "%s must be a list of whole numbers", keys.positions);
        filter->positions[i] = json_integer_value(position);
    }
    return CMILL_OK;
}

void release_filter(request_filter *filter) {
    free(filter->positions);
    free(filter->parameters);
}

/* ---- Searches ---- */

static cmill_status read_search_parameters(const json_t *object, search_request *request,
                                           cmill_error *error) {
    enum { USUAL_PROBES = 8, USUAL_FULL_SCORES = 4096 };
    const double max_effort = 16;
    json_t *parameters = NULL;
    uint64_t probes = USUAL_PROBES, full_scores = USUAL_FULL_SCORES;
    request->top_k = 10;
    TRY(read_member(object, "params", JSON_OBJECT, &parameters, error));
    TRY(read_count_member(parameters, "top_k", MAX_TOP_K, &request->top_k, error));
    TRY(read_count_member(parameters, "n_ivf_probe", INT64_MAX, &probes, error));
    TRY(read_count_member(parameters, "n_full_scores", INT64_MAX, &full_scores, error));
    /* The search chooses its own effort. A client that asks for more than the usual gets more. */
    const double asked = fmax((double)probes / (double)USUAL_PROBES,
                              (double)full_scores / (double)USUAL_FULL_SCORES);
    request->effort = fmin(fmax(asked, 1), max_effort);
    return CMILL_OK;
}

static cmill_status read_fusion(const json_t *object, search_request *request, cmill_error *error) {
    const json_t *alpha = member_of(object, "alpha");
    request->alpha = alpha ? json_number_value(alpha) : 0.75;
    if ((alpha && !json_is_number(alpha)) || request->alpha < 0 || request->alpha > 1)
        return FAIL_INPUT(error, "alpha must be a number from 0 to 1");
    const char *fusion = "relative_score";
    TRY(read_text_member(object, "fusion", &fusion, error));
    request->fuses_by_rank = strcmp(fusion, "rrf") == 0;
    if (request->fuses_by_rank || strcmp(fusion, "relative_score") == 0) return CMILL_OK;
    return FAIL_INPUT(error, "fusion is " QUOTED_FORMAT "; give rrf or relative_score", fusion);
}

cmill_status read_search_request(const request_body *body, search_request *request,
                                 cmill_error *error) {
    const json_t *object = body->object;
    TRY(read_search_parameters(object, request, error));
    TRY(read_fusion(object, request, error));
    TRY(read_matrices(body, "queries", MAX_QUERY_TOKENS, &request->queries, error));
    TRY(read_member(object, "text_query", JSON_ARRAY, &request->texts, error));
    const size_t vectors = request->queries.count, texts = json_array_size(request->texts);
    for (size_t i = 0; i < texts; i++)
        if (!is_plain_text(json_array_get(request->texts, i)))
            return FAIL_INPUT(error, "text_query must be a list of strings");
    if (vectors + texts == 0) return FAIL_INPUT(error, "give queries, text_query, or both");
    if (vectors > 0 && texts > 0 && vectors + texts > 2)
        return FAIL_INPUT(error, "a hybrid search takes one query and one text, not %zu and %zu",
                          vectors, texts);
    const size_t count = max_u64(vectors, texts);
    if (count > MAX_QUERIES || count * request->top_k > MAX_HITS)
        return FAIL_INPUT(error,
                          "a request may have at most %d queries, and ask for %d hits in all",
                          MAX_QUERIES, MAX_HITS);
    return read_filter(object, (filter_keys){"subset", "filter_condition", "filter_parameters"},
                       &request->filter, error);
}

void release_search_request(search_request *request) {
    release_matrices(&request->queries);
    release_filter(&request->filter);
}

/* ---- Documents ---- */

cmill_status read_add_request(const request_body *body, add_request *request, cmill_error *error) {
    json_t *items = NULL;
    TRY(read_matrices(body, "documents", SIZE_MAX, &request->documents, error));
    TRY(read_member(body->object, "metadata", JSON_ARRAY, &items, error));
    const size_t count = request->documents.count;
    if (count == 0) return FAIL_INPUT(error, "there are no documents; give at least one");
    if (items && json_array_size(items) != count)
        return FAIL_INPUT(error, "there are %zu documents, but metadata for %zu", count,
                          json_array_size(items));
    request->metadata = calloc(count, sizeof *request->metadata);
    if (!request->metadata) return FAIL_MEMORY(error, "the metadata");
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);
        if (json_is_null(item)) continue;
        if (!json_is_object(item)) return FAIL_INPUT(error, "metadata[%zu] must be an object", i);
        /* A row that was read from a server has the position that its document had there. */
        json_object_del(item, POSITION_KEY);
        request->metadata[i] = json_dumps(item, JSON_COMPACT);
        if (!request->metadata[i]) return FAIL_MEMORY(error, "the metadata");
        if (strlen(request->metadata[i]) > CMILL_COLLECTION_MAX_METADATA_BYTES)
            return FAIL_INPUT(error, "metadata[%zu] takes %zu bytes; give at most %d", i,
                              strlen(request->metadata[i]), CMILL_COLLECTION_MAX_METADATA_BYTES);
    }
    return CMILL_OK;
}

void release_add_request(add_request *request) {
    for (size_t i = 0; request->metadata && i < request->documents.count; i++)
        free(request->metadata[i]);
    free(request->metadata);
    release_matrices(&request->documents);
}
