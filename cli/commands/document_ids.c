/* Reads ids from lines of text, from JSON or from an NPY array, and finds those that repeat. */
#include "commands/document_ids.h"

#include "commands/id_file.h"
#include "commands/json_lines.h"
#include "framework/arguments.h"
#include "framework/warnings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

cmill_error name_id(const cmill_document_id *id) {
    cmill_error name;
    if (id->text)
        cmill_error_format(&name, QUOTED_FORMAT, id->text);
    else
        cmill_error_format(&name, "%" PRId64, id->number);
    return name;
}

bool parse_integer_id(const char *text, size_t size, int64_t *number) {
    const size_t sign = *text == '-' || *text == '+';
    if (size == sign || sign + strspn(text + sign, "0123456789") != size) return false;
    errno = 0;
    *number = strtoll(text, NULL, 10);
    return errno == 0;
}

/* Appends an id, with a copy of its text. */
static cmill_status append_id(document_ids *ids, cmill_document_id id, uint64_t line,
                              cmill_error *error) {
    if (id.size > CMILL_COLLECTION_MAX_ID_BYTES)
        return FAIL_INPUT(error,
                          "the id has %" PRIu64 " bytes; give one id a line, of at most %d bytes",
                          id.size, CMILL_COLLECTION_MAX_ID_BYTES);
    if (ids->count == ids->capacity) {
        const uint64_t capacity = max_u64(64, 2 * ids->capacity);
        cmill_document_id *items = realloc(ids->items, capacity * sizeof *items);
        if (items) ids->items = items;
        uint64_t *lines = realloc(ids->lines, capacity * sizeof *lines);
        if (lines) ids->lines = lines;
        if (!items || !lines) return FAIL_MEMORY(error, "the ids");
        ids->capacity = capacity;
    }
    if (id.text) {
        char *copy = calloc(id.size + 1, 1);
        if (!copy) return FAIL_MEMORY(error, "the ids");
        id.text = memcpy(copy, id.text, id.size);
    }
    ids->items[ids->count] = id;
    ids->lines[ids->count++] = line;
    return CMILL_OK;
}

/* ---- Lines of text ---- */

/* Takes a line that is not blank. The byte after it, which has been read already, becomes a NUL. */
static cmill_status take_line(document_ids *ids, id_format format, char *text, size_t size,
                              uint64_t line, cmill_error *error) {
    text[size] = '\0';
    cmill_document_id id = {0};
    if (format == IDS_AS_TEXT)
        id = (cmill_document_id){.text = text, .size = size};
    else if (!parse_integer_id(text, size, &id.number))
        return FAIL_INPUT(error,
                          QUOTED_FORMAT " is not a whole number that fits in 64 bits; give only "
                                        "digits, or leave out --id-format for ids that are text",
                          text);
    return append_id(ids, id, line, error);
}

static bool is_json_array(const text_file *file) {
    if (file->text[strspn(file->text, " \t\n")] != '[') return false;
    json_t *array = json_loadb(file->text, file->size, JSON_ALLOW_NUL, NULL);
    const bool is_array = array != NULL;
    json_decref(array);
    return is_array;
}

static bool are_all_quoted(const document_ids *ids) {
    for (const cmill_document_id *id = ids->items; id < ids->items + ids->count; id++)
        if (id->size < 2 || id->text[0] != '"' || id->text[id->size - 1] != '"') return false;
    return true;
}

static void warn_of_spaces(const document_ids *ids, uint64_t line) {
    cmill_error warning;
    cmill_error_format(&warning,
                       PATH_FORMAT ": the spaces around ids, first in line %" PRIu64
                                   ", are not taken as part of them",
                       ids->source.name, line);
    print_warning(warning.message);
}

/* An id may have any character, but a separator in each of several lines suggests a table. */
static void warn_of_columns(const document_ids *ids, char separator, const char *name) {
    if (ids->count < 2) return;
    for (uint64_t i = 0; i < ids->count; i++)
        if (!strchr(ids->items[i].text, separator)) return;
    cmill_error warning;
    cmill_error_format(&warning,
                       PATH_FORMAT ": every line has a %s, and the whole line is taken as the id; "
                                   "if this is a table, give only its column of ids",
                       ids->source.name, name);
    print_warning(warning.message);
}

/* `advice` ends a message about ids that only JSON can spell. */
static cmill_status take_lines(document_ids *ids, id_format format, text_file *file,
                               const char *advice, cmill_error *error) {
    if (is_json_array(file))
        return FAIL_INPUT(error, PATH_FORMAT " is a JSON array; give one id a line%s",
                          ids->source.name, advice);
    uint64_t line = 1, first_trimmed = 0;
    for (char *at = file->text, *next; at < file->text + file->size; at = next, line++) {
        const size_t size = strcspn(at, "\n");
        next = at + size + 1;
        const text_span id = cmill_text_trim((text_span){at, size});
        if (id.size == 0) continue;
        if (id.size < size && !first_trimmed) first_trimmed = line;
        const cmill_status status =
            take_line(ids, format, at + (id.text - at), id.size, line, error);
        if (status != CMILL_OK) return fail_at_line(&ids->source, line, status, error);
    }
    if (format != IDS_AS_TEXT || ids->count == 0) return CMILL_OK;
    if (are_all_quoted(ids))
        return FAIL_INPUT(error,
                          PATH_FORMAT ": every id is in quotes, which would become part of it; "
                                      "remove them%s",
                          ids->source.name, advice);
    if (first_trimmed) warn_of_spaces(ids, first_trimmed);
    warn_of_columns(ids, ',', "comma");
    warn_of_columns(ids, ';', "semicolon");
    warn_of_columns(ids, '\t', "tab");
    return CMILL_OK;
}

/* ---- JSON and NPY ---- */

static cmill_status append_json_id(document_ids *ids, const json_t *value, uint64_t line,
                                   cmill_error *error) {
    if (!json_is_string(value) && !json_is_integer(value))
        return FAIL_INPUT(error, "an id must be a JSON string or a whole number");
    const cmill_document_id id = {.text = json_string_value(value),
                                  .size = json_string_length(value),
                                  .number = json_integer_value(value)};
    return append_id(ids, id, line, error);
}

static cmill_status take_json_id(void *ids, const json_line *item, cmill_error *error) {
    return append_json_id(ids, item->value, item->line, error);
}

static cmill_status take_json_list(void *state, const json_line *item, cmill_error *error) {
    document_ids *ids = state;
    if (!json_is_array(item->value))
        return FAIL_INPUT(error, "--per-query takes a JSON array of ids for each query, such as "
                                 "[\"a\", \"b\"] or []");
    for (size_t i = 0; i < json_array_size(item->value); i++)
        TRY(append_json_id(ids, json_array_get(item->value, i), item->line, error));
    uint64_t *ends = realloc(ids->list_ends, (ids->list_count + 1) * sizeof *ends);
    if (!ends) return FAIL_MEMORY(error, "the ids");
    ids->list_ends = ends;
    ends[ids->list_count++] = ids->count;
    return CMILL_OK;
}

static cmill_status take_npy(document_ids *ids, const char *path, cmill_error *error) {
    if (strcmp(path, "-") == 0)
        return FAIL_INPUT(error, "standard input is an NPY array; name its file instead");
    id_list numbers;
    cmill_status status = read_id_file(path, &numbers, error);
    if (status == CMILL_OK && numbers.has_too_large)
        status = FAIL_INPUT(error, PATH_FORMAT " has an id of 2^63 or more; give such ids as text",
                            path);
    for (uint64_t i = 0; status == CMILL_OK && i < numbers.count; i++)
        status = append_id(ids, (cmill_document_id){.number = numbers.ids[i]}, 0, error);
    free(numbers.ids);
    return status;
}

/* ---- The file ---- */

cmill_status read_id_format(const invocation *use, id_format *format) {
    size_t choice = IDS_AS_TEXT;
    TRY(read_choice(use, "--id-format", (const char *[]){"text", "integer", "json", NULL},
                    &choice));
    *format = (id_format)choice;
    return CMILL_OK;
}

static cmill_status take_file(const invocation *use, const char *name, id_format format,
                              text_file *file, document_ids *ids) {
    ids->source = file->source;
    if (format == IDS_IN_LISTS)
        return visit_json_lines(file, true, take_json_list, ids, use->error);
    if (file->is_npy) return take_npy(ids, option_value(use, name), use->error);
    if (format == IDS_AS_JSON) return visit_json_lines(file, false, take_json_id, ids, use->error);
    const char *advice = strcmp(name, "--query-ids") == 0 ? "" : ", or give --id-format json";
    return take_lines(ids, format, file, advice, use->error);
}

cmill_status read_document_ids(const invocation *use, const char *name, id_format format,
                               document_ids *ids) {
    *ids = (document_ids){0};
    text_file file;
    cmill_status status = read_text_file(use, option_value(use, name), &file);
    if (status == CMILL_OK) status = take_file(use, name, format, &file, ids);
    free(file.text);
    return status;
}

void free_document_ids(document_ids *ids) {
    for (uint64_t i = 0; i < ids->count; i++) free((void *)ids->items[i].text);
    free(ids->items);
    free(ids->lines);
    free(ids->list_ends);
}

/* ---- Repeats ---- */

typedef struct {
    cmill_document_id id;
    uint64_t line;
} placed_id;

static int compare_ids(const cmill_document_id *a, const cmill_document_id *b) {
    if (!a->text != !b->text) return a->text ? 1 : -1;
    if (!a->text) return (a->number > b->number) - (a->number < b->number);
    if (a->size != b->size) return a->size > b->size ? 1 : -1;
    return memcmp(a->text, b->text, a->size);
}

static int compare_placed_ids(const void *first, const void *second) {
    const placed_id *a = first, *b = second;
    const int order = compare_ids(&a->id, &b->id);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

static cmill_status fail_repeat(const document_ids *ids, const placed_id *first,
                                const placed_id *second, cmill_error *error) {
    cmill_error place = {0};
    if (first->line < second->line)
        cmill_error_format(&place, ", first in line %" PRIu64, first->line);
    const cmill_status status = FAIL_INPUT(error, "the id %.500s is given twice%s; give each once",
                                           name_id(&first->id).message, place.message);
    return fail_at_line(&ids->source, second->line, status, error);
}

cmill_status check_ids_differ(const document_ids *ids, cmill_error *error) {
    placed_id *sorted = calloc(ids->count + 1, sizeof *sorted);
    if (!sorted) return FAIL_MEMORY(error, "the ids");
    for (uint64_t i = 0; i < ids->count; i++) sorted[i] = (placed_id){ids->items[i], ids->lines[i]};
    qsort(sorted, ids->count, sizeof *sorted, compare_placed_ids);
    cmill_status status = CMILL_OK;
    for (uint64_t i = 1; status == CMILL_OK && i < ids->count; i++)
        if (compare_ids(&sorted[i - 1].id, &sorted[i].id) == 0)
            status = fail_repeat(ids, &sorted[i - 1], &sorted[i], error);
    free(sorted);
    return status;
}
