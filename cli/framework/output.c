/* Writes results to standard output, helps to build them as JSON, and formats their numbers. */
#include "framework/output.h"

#include "format/codec.h"
#include "framework/progress.h"
#include "os/signals.h"
#include "os/streams.h"
#include "os/system_error.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* This is the errno of the first write to standard output that failed, or 0. */
static int write_failure;

static void note_write_failure(void) {
    if (!write_failure) write_failure = errno_of_write();
    if (write_failure == EPIPE) end_by_broken_pipe();
}

void print_text(const char *format, ...) {
    clear_progress();
    va_list arguments;
    va_start(arguments, format);
    if (vprintf(format, arguments) < 0) note_write_failure();
    va_end(arguments);
}

cmill_status flush_result(const invocation *use) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return CMILL_OK;
    note_write_failure();
    cmill_fail_errno(use->error, write_failure, "write", "the result to standard output");
    return CMILL_ERROR_IO;
}

/* Prints all but the first `skipped` characters of a value, and releases it. */
static cmill_status print_value(const invocation *use, json_t *value, size_t skipped) {
    char *text = value ? json_dumps(value, JSON_ENCODE_ANY) : NULL;
    json_decref(value);
    if (!text) return FAIL_MEMORY(use->error, "the result");
    print_text("%s", text + skipped);
    free(text);
    return CMILL_OK;
}

cmill_status print_json(const invocation *use, json_t *object) {
    TRY(print_value(use, with_member(object, "warnings", warnings_as_json()), 0));
    print_text("\n");
    return CMILL_OK;
}

cmill_status print_json_with_list(const invocation *use, json_t *object, const char *key,
                                  const void *items, size_t count, json_item_maker *make_item) {
    if (!object) return FAIL_MEMORY(use->error, "the result");
    print_text("{\"%s\": [", key);
    for (size_t i = 0; i < count; i++) {
        if (i > 0) print_text(", ");
        const cmill_status status = print_value(use, make_item(items, i), 0);
        if (status != CMILL_OK) {
            json_decref(object);
            return status;
        }
    }
    print_text("], ");
    return print_json_rest(use, object);
}

cmill_status print_json_rest(const invocation *use, json_t *object) {
    TRY(print_value(use, with_member(object, "warnings", warnings_as_json()), strlen("{")));
    print_text("\n");
    return CMILL_OK;
}

json_t *with_member(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0) return object;
    json_decref(object);
    return NULL;
}

json_t *with_item(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0) return array;
    json_decref(array);
    return NULL;
}

json_t *with_validity(json_t *object, const bool *valid) {
    return valid ? with_member(object, "valid", json_boolean(*valid)) : object;
}

const char *validity_text(const bool *valid) {
    if (!valid) return "";
    return *valid ? "  valid" : "  invalid";
}

cmill_device_info describe_device(const invocation *use, uint32_t device) {
    cmill_device_info info = {.struct_size = sizeof info};
    /* This fails only for a device that does not exist. */
    cmill_device_describe(use->context, device, &info, NULL);
    return info;
}

/* Returns the ids of the devices that did the command's work. */
static json_t *used_devices_as_json(const invocation *use) {
    json_t *ids = json_array();
    if (*use->rank_devices) {
        const char *id = use->rank_devices;
        while (*id) {
            const size_t length = strcspn(id, ",");
            ids = with_item(ids, json_stringn(id, length));
            id += length + 1;
        }
        return ids;
    }
    /* The loop does not ask for cmill_device_count, which would load every GPU runtime. */
    for (uint32_t device = 0; device < 8 * sizeof use->run.devices; device++)
        if (use->run.devices >> device & 1)
            ids = with_item(ids, json_string(describe_device(use, device).id));
    return ids;
}

json_t *with_run_stats(const invocation *use, json_t *object) {
    static const char *const checked[] = {[CMILL_CHECKED_NONE] = "none",
                                          [CMILL_CHECKED_SAMPLE] = "sample",
                                          [CMILL_CHECKED_ALL] = "all"};
    object = with_member(object, "devices", used_devices_as_json(use));
    return with_member(object, "checked", json_string(checked[use->run.checked]));
}

short_text format_hex_32_bytes(const uint8_t bytes[32]) {
    short_text hex;
    cmill_hex_encode(hex.text, bytes, 32);
    return hex;
}

short_text format_nonce(uint64_t nonce) {
    short_text hex;
    snprintf(hex.text, sizeof hex.text, "%016" PRIx64, nonce);
    return hex;
}

short_text format_whole(uint64_t number) {
    short_text decimal;
    snprintf(decimal.text, sizeof decimal.text, "%" PRIu64, number);
    return decimal;
}

short_text format_double(double value) {
    if (isnan(value)) return (short_text){"nan"};
    if (isinf(value)) return value > 0 ? (short_text){"inf"} : (short_text){"-inf"};
    /* Add digits until the text reads back as the value. A normal double can start at 15 digits: if
     * fewer would do, the rest come out as zeros, which are dropped below. */
    short_text number;
    int decimals = isnormal(value) ? 14 : 0;
    snprintf(number.text, sizeof number.text, "%.*e", decimals, value);
    while (decimals < 16 && strtod(number.text, NULL) != value) {
        decimals++;
        snprintf(number.text, sizeof number.text, "%.*e", decimals, value);
    }
    const int tried = decimals;
    for (const char *digit = strchr(number.text, 'e') - 1; decimals > 0 && *digit == '0'; digit--)
        decimals--;
    if (decimals < tried) snprintf(number.text, sizeof number.text, "%.*e", decimals, value);
    /* A number of moderate size is written without an exponent. */
    const int exponent = (int)strtol(strchr(number.text, 'e') + 1, NULL, 10);
    if (exponent >= -4 && exponent < 16)
        snprintf(number.text, sizeof number.text, "%.*f",
                 decimals > exponent ? decimals - exponent : 0, value);
    return number;
}

short_text format_json_double(double value) {
    const short_text plain = format_double(value);
    short_text json;
    if (isfinite(value))
        snprintf(json.text, sizeof json.text, "%.32s%s", plain.text,
                 strpbrk(plain.text, ".e") ? "" : ".0");
    else
        snprintf(json.text, sizeof json.text, "\"%.32s\"", plain.text);
    return json;
}

char *format_event(const char *name, const char *time, json_t *fields, const char *message) {
    json_t *event = json_pack("{s:s, s:s}", "event", name, "time", time);
    if (fields) json_object_update(event, fields);
    event = with_member(event, "message", json_string(message));
    char *text = json_dumps(event, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
    json_decref(event);
    return text;
}

json_t *json_escaped(const char *text) {
    cmill_error escaped;
    cmill_error_format(&escaped, "%s", text);
    return json_string(escaped.message);
}
