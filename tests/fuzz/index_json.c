/* Fuzzes the reader of an index's JSON files, and compares it with Jansson. */
#include "format/json.h"
#include "fuzz.h"

#include <jansson.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    const json_t *list; /* as Jansson read it, or NULL */
    size_t count;
} comparison;

static cmill_status compare_item(void *state, uint64_t count, cmill_error *error) {
    (void)error;
    comparison *self = state;
    const json_t *item = json_array_get(self->list, self->count++);
    expect(!self->list || (json_is_integer(item) && (uint64_t)json_integer_value(item) == count));
    return CMILL_OK;
}

/* Jansson also refuses some things that are well formed: UTF-16, a byte-order mark, and the escape
 * of half a surrogate pair. */
static bool is_malformed(const uint8_t *data, size_t size) {
    if (size == 0 || data[0] >= 0x80 || memchr(data, 0, size)) return false;
    json_error_t error;
    json_t *tree = json_loadb((const char *)data, size, 0, &error);
    json_decref(tree);
    return !tree && json_error_code(&error) == json_error_invalid_syntax &&
           !strstr(error.text, "invalid Unicode");
}

/* Whatever is valid JSON is read as Jansson reads it, and what is malformed is refused. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char path[] = "/tmp/checkmill-fuzz-XXXXXX";
    const int file = mkstemp(path);
    expect(file >= 0 && write(file, data, size) == (ssize_t)size && close(file) == 0);
    json_t *tree = memchr(data, 0, size)
                       ? NULL
                       : json_loadb((const char *)data, size, JSON_REJECT_DUPLICATES, NULL);

    input_file input;
    expect(cmill_input_open(&input, path, NULL) == CMILL_OK);

    comparison items = {tree, 0};
    if (cmill_json_read_counts(&input, compare_item, &items, NULL) == CMILL_OK && tree)
        expect(json_is_array(tree) && items.count == json_array_size(tree));

    json_member member = {"nbits", .is_required = true};
    const cmill_status status = cmill_json_read_members(&input, &member, 1, NULL);
    const json_t *nbits = json_object_get(tree, member.key);
    const json_int_t value = json_integer_value(nbits);
    if (value > 0 && value < 1000) expect(status == CMILL_OK && member.value == (uint64_t)value);
    if (tree && !nbits) expect(status == CMILL_ERROR_INPUT);
    if (is_malformed(data, size))
        expect(cmill_json_read_members(&input, NULL, 0, NULL) == CMILL_ERROR_INPUT);
    json_decref(tree);
    cmill_input_close(&input);
    unlink(path);
    return 0;
}
