/* Checks each document's metadata while its line's number is known, and keeps its text as the file
 * spells it. */
#include "commands/collection/metadata_file.h"

#include "base/text_copy.h"
#include "commands/json_lines.h"
#include "framework/arguments.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    metadata_list *list;
    json_t *keys; /* an object with every key that has been seen */
} metadata_reader;

static cmill_status check_object(metadata_reader *self, const json_line *item, cmill_error *error) {
    if (!json_is_object(item->value))
        return FAIL_INPUT(error, "a document's metadata must be a JSON object, such as "
                                 "{\"year\": 2020}, or {} for none");
    if (item->text.size > CMILL_COLLECTION_MAX_METADATA_BYTES)
        return FAIL_INPUT(error, "the metadata takes %zu bytes; give at most %d", item->text.size,
                          CMILL_COLLECTION_MAX_METADATA_BYTES);
    if (json_object_update_missing(self->keys, item->value) != 0)
        return FAIL_MEMORY(error, "the metadata");
    if (json_object_size(self->keys) <= CMILL_COLLECTION_MAX_KEYS) return CMILL_OK;
    return FAIL_INPUT(error,
                      "this makes more than the %d different keys that a collection may have; put "
                      "rare keys in an object under one key",
                      CMILL_COLLECTION_MAX_KEYS);
}

static cmill_status take_object(void *state, const json_line *item, cmill_error *error) {
    metadata_reader *self = state;
    metadata_list *list = self->list;
    const bool is_null = json_is_null(item->value);
    if (!is_null) TRY(check_object(self, item, error));
    if (list->count == list->capacity) {
        const uint64_t capacity = max_u64(64, 2 * list->capacity);
        const char **items = realloc(list->items, capacity * sizeof *items);
        if (!items) return FAIL_MEMORY(error, "the metadata");
        list->items = items;
        list->capacity = capacity;
    }
    const char *text = is_null ? strdup("{}") : copy_of_text(item->text.text, item->text.size);
    if (!text) return FAIL_MEMORY(error, "the metadata");
    list->items[list->count++] = text;
    return CMILL_OK;
}

cmill_status read_metadata_file(const invocation *use, const document_ids *ids,
                                metadata_list *list) {
    *list = (metadata_list){0};
    metadata_reader reader = {list, json_object()};
    if (!reader.keys) return FAIL_MEMORY(use->error, "the metadata");
    text_file file;
    cmill_status status = read_text_file(use, option_value(use, "--metadata"), &file);
    list->source = file.source;
    if (status == CMILL_OK)
        status = visit_json_lines(&file, false, take_object, &reader, use->error);
    free(file.text);
    json_decref(reader.keys);
    TRY(status);
    return check_one_for_each(&list->source, (counted){list->count, "objects"},
                              (counted){ids->count, "ids"}, ", with {} where there is no metadata",
                              use->error);
}

void free_metadata_list(metadata_list *list) {
    for (uint64_t i = 0; i < list->count; i++) free((void *)list->items[i]);
    free(list->items);
}
