/* Fuzzes the server's readers of requests, and compares the first pass with plain Jansson. */
#include "fuzz.h"
#include "serve/requests.h"

#include <math.h>

static bool grant(void *state, uint64_t size) {
    (void)state;
    return size < 64 * MIB;
}

static void expect_consistent(const matrix_list *list) {
    size_t rows = 0;
    for (size_t i = 0; i < list->count; i++) rows += (size_t)list->lengths[i];
    expect(rows == list->rows);
    for (size_t i = 0; i < rows * list->width; i++) expect(isfinite(list->elements[i]));
}

/* Compares the documents that came as rows with Jansson's reading of them. */
static void expect_same_rows(const matrix_list *list, const json_t *items) {
    const float *element = list->elements;
    expect(json_array_size(items) == list->count);
    for (size_t i = 0; i < list->count; i++) {
        const json_t *item = json_array_get(items, i), *rows = json_object_get(item, "embeddings");
        const size_t count = (size_t)list->lengths[i] * list->width;
        const bool is_plain = json_is_array(rows) && json_object_size(item) == 1;
        for (size_t at = 0; is_plain && at < count; at++) {
            const json_t *number =
                json_array_get(json_array_get(rows, at / list->width), at % list->width);
            const double value = json_number_value(number);
            expect(number && fabs((double)element[at] - value) <= 1e-7 * fabs(value) + 2e-45);
        }
        element += count;
    }
}

static void read_as_each_request(const request_body *body, json_t *plain) {
    cmill_error error;
    add_request addition = {0};
    if (read_add_request(body, &addition, &error) == CMILL_OK) {
        expect_consistent(&addition.documents);
        if (plain) expect_same_rows(&addition.documents, json_object_get(plain, "documents"));
    }
    release_add_request(&addition);
    search_request search = {0};
    if (read_search_request(body, &search, &error) == CMILL_OK) {
        expect_consistent(&search.queries);
        expect(search.top_k <= MAX_TOP_K && search.alpha >= 0 && search.alpha <= 1);
    }
    release_search_request(&search);
    matrix_list query = {0};
    if (read_lone_query(body, &query, &error) == CMILL_OK) expect_consistent(&query);
    release_matrices(&query);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = calloc(size + 1, 1);
    expect(text);
    memcpy(text, data, size);
    json_t *plain = json_loadb(text, size, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
    request_body body = {0};
    cmill_error error;
    if (parse_body(&body, text, size, grant, NULL, &error) == CMILL_OK) {
        const json_t *metadata = json_object_get(plain, "metadata");
        expect(!metadata || json_equal(metadata, json_object_get(body.object, "metadata")));
        read_as_each_request(&body, plain);
    }
    release_body(&body);
    json_decref(plain);
    free(text);
    return 0;
}
