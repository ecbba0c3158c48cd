/* Fuzzes the reader of the JSON that servers send, and compares it with plain Jansson. */
#include "fuzz.h"
#include "net/json_reader.h"

/* NOLINTNEXTLINE(misc-no-recursion) */
static void expect_alike(json_t *ours, json_t *plain) {
    if (json_is_number(plain)) {
        number_buffer buffer;
        const char *text = json_number_text(ours, &buffer);
        expect(text && strtod(text, NULL) == json_number_value(plain));
    } else if (json_is_array(plain)) {
        expect(json_is_array(ours) && json_array_size(ours) == json_array_size(plain));
        for (size_t i = 0; i < json_array_size(plain); i++)
            expect_alike(json_array_get(ours, i), json_array_get(plain, i));
    } else if (json_is_object(plain)) {
        expect(json_is_object(ours) && json_object_size(ours) == json_object_size(plain));
        for (void *at = json_object_iter(plain); at; at = json_object_iter_next(plain, at))
            expect_alike(json_object_get(ours, json_object_iter_key(at)),
                         json_object_iter_value(at));
    } else {
        expect(json_equal(ours, plain));
    }
}

/* Quoting numbers must change neither what is JSON nor what it says. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    json_t *ours;
    cmill_error error;
    json_error_t complaint;
    const cmill_status status = parse_server_json((const char *)data, size, &ours, &error);
    json_t *plain = json_loadb((const char *)data, size, JSON_DECODE_INT_AS_REAL, &complaint);
    /* Jansson lets a zero byte after a number pass. */
    if (plain && !memchr(data, 0, size) && (status == CMILL_OK || !strstr(error.message, "nested")))
        expect_alike(ours, plain);
    if (!plain) expect(!ours || json_error_code(&complaint) == json_error_numeric_overflow);
    json_decref(ours);
    json_decref(plain);
    return 0;
}
