/* Has Jansson parse one value at a time, and checks what lies between the values. */
#include "commands/json_lines.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

typedef struct {
    const char *at, *end;
    uint64_t line;      /* of `at` */
    uint64_t item_line; /* of the value or the mark that is being read, for messages */
    json_line_visitor *visit;
    void *state;
    cmill_error *error;
} json_cursor;

/* Moves past spaces and line ends, and returns whether there was a line end. Files that were joined
 * end to end may have a byte-order mark on any line, and DOS's end-of-file mark. */
static bool skip_blanks(json_cursor *self) {
    static const char *const blanks[] = {"\n", " ", "\t", "\x1a", "\xc2\xa0", BYTE_ORDER_MARK};
    const uint64_t first_line = self->line;
    for (size_t i = 0; i < COUNT_OF(blanks);) {
        if (strncmp(self->at, blanks[i], strlen(blanks[i])) == 0) {
            self->line += *self->at == '\n';
            self->at += strlen(blanks[i]);
            i = 0;
        } else {
            i++;
        }
    }
    return self->line > first_line;
}

static bool take_mark(json_cursor *self, char mark) {
    if (*self->at != mark) return false;
    self->at++;
    return true;
}

static cmill_status fail_parse(const json_cursor *self, const json_error_t *problem) {
    /* Where an allocation fails, Jansson may leave no message. */
    if (!*problem->text || json_error_code(problem) == json_error_out_of_memory)
        return FAIL_MEMORY(self->error, "the JSON");
    if (json_error_code(problem) == json_error_numeric_overflow)
        return FAIL_INPUT(self->error, "a number does not fit in 64 bits; give it as text");
    if (problem->line <= 1)
        return FAIL_DAMAGED(self->error, "this is not valid JSON: %s", problem->text);
    return FAIL_DAMAGED(self->error, "the JSON that starts here is not valid: %s, in line %" PRIu64,
                        problem->text, self->line + (uint64_t)problem->line - 1);
}

static cmill_status take_value(json_cursor *self) {
    json_error_t problem;
    self->item_line = self->line;
    json_t *value = json_loadb(self->at, min_u64((size_t)(self->end - self->at), INT_MAX),
                               JSON_AS_STORED | JSON_DISABLE_EOF_CHECK, &problem);
    if (!value) return fail_parse(self, &problem);
    const json_line item = {value, {self->at, (size_t)problem.position}, self->line};
    for (; self->at < item.text.text + item.text.size; self->at++) self->line += *self->at == '\n';
    const cmill_status status = self->visit(self->state, &item, self->error);
    json_decref(value);
    return status;
}

static cmill_status take_lines(json_cursor *self) {
    while (*self->at) {
        TRY(take_value(self));
        take_mark(self, ',');
        self->item_line = self->line;
        if (!skip_blanks(self) && *self->at)
            return FAIL_DAMAGED(self->error, "more follows the JSON value; give one a line");
    }
    return CMILL_OK;
}

static cmill_status take_array(json_cursor *self) {
    take_mark(self, '[');
    for (skip_blanks(self); !take_mark(self, ']'); skip_blanks(self)) {
        TRY(take_value(self));
        skip_blanks(self);
        if (!take_mark(self, ',') && *self->at != ']')
            return FAIL_DAMAGED(self->error, "a comma or ] must follow this item of the array");
    }
    skip_blanks(self);
    self->item_line = self->line;
    if (!*self->at) return CMILL_OK;
    return FAIL_DAMAGED(self->error, "more follows the array; give one array, or one item a line");
}

static bool is_one_array(json_cursor ahead, bool are_arrays) {
    if (!take_mark(&ahead, '[')) return false;
    skip_blanks(&ahead);
    return !are_arrays || *ahead.at == '[';
}

cmill_status visit_json_lines(const text_file *file, bool are_arrays, json_line_visitor *visit,
                              void *state, cmill_error *error) {
    if (file->is_npy)
        return FAIL_DAMAGED(error, PATH_FORMAT " is an NPY file; give JSON, one value a line",
                            file->source.name);
    json_cursor cursor = {.at = file->text,
                          .end = file->text + file->size,
                          .line = 1,
                          .visit = visit,
                          .state = state,
                          .error = error};
    skip_blanks(&cursor);
    const cmill_status status =
        is_one_array(cursor, are_arrays) ? take_array(&cursor) : take_lines(&cursor);
    return fail_at_line(&file->source, cursor.item_line, status, error);
}
