/* Reads the members of a parsed body, by next-plaid's names. A member that is null counts as
 * absent, and unknown ones are ignored. Like body.h, this can be fuzzed. */
#ifndef CMILL_CLI_SERVE_REQUESTS_H
#define CMILL_CLI_SERVE_REQUESTS_H

#include "checkmill.h"
#include "serve/body.h"

enum {
    MAX_QUERIES = 1024,
    MAX_QUERY_TOKENS = 8192,
    MAX_TOP_K = 10000,
    MAX_HITS = 1000000, /* top_k times the number of queries */
};

/* Each of these three leaves its output alone if the member is absent. Text may hold no NUL. */
cmill_status read_text_member(const json_t *object, const char *key, const char **text,
                              cmill_error *error);
cmill_status read_count_member(const json_t *object, const char *key, uint64_t max, uint64_t *count,
                               cmill_error *error);
/* The value must be of this type. */
cmill_status read_member(const json_t *object, const char *key, json_type type, json_t **value,
                         cmill_error *error);

/* These are some matrices of one width, whose rows follow one another. */
typedef struct {
    size_t count, rows, width;
    int64_t *lengths;
    const float *elements; /* They lie in the body, or else in `copy`. */
    float *copy;
} matrix_list;

/* Reads the list "documents" or "queries", which may be absent. `max_rows` is for each matrix.
 * Release `list`, which starts as zeros, even if this fails. */
cmill_status read_matrices(const request_body *body, const char *key, size_t max_rows,
                           matrix_list *list, cmill_error *error);

/* Reads the body's own "query" in the same way, as a list of one. */
cmill_status read_lone_query(const request_body *body, matrix_list *list, cmill_error *error);

void release_matrices(matrix_list *list);

/* This describes a list to the library. It points into itself, so the struct must not be copied. */
typedef struct {
    cmill_matrix matrix;
    cmill_plaid_tokens tokens;
} library_tokens;

const cmill_plaid_tokens *describe_matrices(library_tokens *to, const matrix_list *list,
                                            bool normalize);

/* This owns a filter's arrays. A request knows a document by its position, as `_subset_`. */
typedef struct {
    cmill_filter filter;
    int64_t *positions;
    char *parameters;
} request_filter;

#define POSITION_KEY "_subset_"

/* These are the keys under which a route has its filter's parts. Any may be NULL. */
typedef struct {
    const char *positions, *condition, *parameters;
} filter_keys;

/* Release `filter`, which starts as zeros, even if this fails. */
cmill_status read_filter(const json_t *object, filter_keys keys, request_filter *filter,
                         cmill_error *error);

void release_filter(request_filter *filter);

typedef struct {
    matrix_list queries;
    json_t *texts; /* an array of strings with no NUL, or NULL */
    request_filter filter;
    uint64_t top_k;
    double effort;
    double alpha;       /* the vectors' share in a hybrid search */
    bool fuses_by_rank; /* If not, it fuses by relative score. */
} search_request;

/* Release `request`, which starts as zeros, even if this fails. */
cmill_status read_search_request(const request_body *body, search_request *request,
                                 cmill_error *error);

void release_search_request(search_request *request);

typedef struct {
    matrix_list documents;
    char **metadata; /* JSON for each document, or NULL */
} add_request;

/* Release `request`, which starts as zeros, even if this fails. */
cmill_status read_add_request(const request_body *body, add_request *request, cmill_error *error);

void release_add_request(add_request *request);

#endif
