#include "format/json.h"

#include "base/error.h"
#include "format/text_stream.h"

#include <stdlib.h>
#include <string.h>

enum { END = -1, WORD_CAPACITY = 64, MOST_DIGITS = 18 };

typedef struct {
    byte_stream bytes;
    text_stream text;
    cmill_status status; /* of reading: after a failure the text seems to end */
    cmill_error *error;
} json_reader;

static int peek(json_reader *self) {
    const text_window *window = &self->text.window;
    while (window->at == window->end && !window->is_last && self->status == CMILL_OK)
        self->status = cmill_text_extend(&self->text, self->error);
    return window->at < window->end ? (uint8_t)*window->at : END;
}

static int next(json_reader *self) {
    const int character = peek(self);
    self->text.window.at += character != END;
    return character;
}

static bool is_among(int character, const char *set) {
    return character > 0 && strchr(set, character);
}

static int peek_past_space(json_reader *self) {
    while (is_among(peek(self), " \t\r\n")) next(self);
    return peek(self);
}

static bool take(json_reader *self, int character) {
    return peek_past_space(self) == character && next(self) == character;
}

/* These two keep as much as fits, and leave escapes as they are. */

static bool take_string(json_reader *self, char word[WORD_CAPACITY]) {
    if (!take(self, '"')) return false;
    size_t length = 0;
    for (int character; (character = next(self)) != '"';) {
        if (character < ' ') return false;
        if (character == '\\') next(self);
        if (length + 1 < WORD_CAPACITY) word[length++] = (char)character;
    }
    word[length] = '\0';
    return true;
}

/* A number, true, false or null. */
static bool take_word(json_reader *self, char word[WORD_CAPACITY]) {
    size_t length = 0;
    for (peek_past_space(self); peek(self) > ' ' && !is_among(peek(self), ",:[]{}\""); next(self))
        if (length + 1 < WORD_CAPACITY) word[length++] = (char)peek(self);
    word[length] = '\0';
    return length > 0;
}

static bool parse_count(const char *word, uint64_t *count) {
    const size_t digits = strspn(word, "0123456789");
    *count = strtoull(word, NULL, 10);
    return digits > 0 && digits <= MOST_DIGITS && !word[digits];
}

static bool skip_value(json_reader *self) {
    char word[WORD_CAPACITY];
    uint64_t depth = 0;
    do {
        const int character = peek_past_space(self);
        if (is_among(character, depth ? "[{}],:" : "[{")) {
            depth += is_among(character, "[{");
            depth -= is_among(next(self), "]}");
        } else if (!(character == '"' ? take_string(self, word) : take_word(self, word))) {
            return false;
        }
    } while (depth > 0);
    return true;
}

static cmill_status fail_syntax(json_reader *self, const char *expected) {
    if (peek_past_space(self) == END) return FAIL_INPUT(self->error, "the file is cut short");
    return FAIL_INPUT(self->error, "this is not %s", expected);
}

static cmill_status take_member(json_reader *self, json_member *member) {
    char word[WORD_CAPACITY];
    take_word(self, word);
    member->is_there = strcmp(word, "null") != 0;
    member->value = strcmp(word, "true") == 0;
    if (!member->is_there || member->value || strcmp(word, "false") == 0 ||
        parse_count(word, &member->value))
        return CMILL_OK;
    if (peek(self) == END) return fail_syntax(self, "");
    return FAIL_INPUT(self->error, "\"%s\" is not a whole number of 0 or more", member->key);
}

static cmill_status take_object(json_reader *self, json_member *members, size_t count) {
    const char *expected = "a JSON object";
    if (!take(self, '{')) return fail_syntax(self, expected);
    for (bool is_first = true; !take(self, '}'); is_first = false) {
        char key[WORD_CAPACITY];
        if (!(is_first || take(self, ',')) || !take_string(self, key) || !take(self, ':'))
            return fail_syntax(self, expected);
        size_t i = 0;
        while (i < count && strcmp(members[i].key, key) != 0) i++;
        if (i < count)
            TRY(take_member(self, &members[i]));
        else if (!skip_value(self))
            return fail_syntax(self, expected);
    }
    for (size_t i = 0; i < count; i++)
        if (members[i].is_required && !members[i].is_there)
            return FAIL_INPUT(self->error, "\"%s\" is missing", members[i].key);
    return CMILL_OK;
}

static cmill_status take_list(json_reader *self, count_taker *take_count, void *state) {
    const char *expected = "a JSON list of whole numbers of 0 or more";
    if (!take(self, '[')) return fail_syntax(self, expected);
    for (bool is_first = true; !take(self, ']'); is_first = false) {
        char word[WORD_CAPACITY];
        uint64_t count;
        if (!(is_first || take(self, ',')) || !take_word(self, word) || !parse_count(word, &count))
            return fail_syntax(self, expected);
        TRY(take_count(state, count, self->error));
    }
    return CMILL_OK;
}

static cmill_status open_reader(json_reader *self, const char *path, cmill_error *error) {
    *self = (json_reader){.error = error};
    /* A stream would wait on a pipe. */
    TRY(cmill_input_open(&self->bytes.file, path, error));
    cmill_input_close(&self->bytes.file);
    TRY(cmill_stream_open(&self->bytes, path, (pipe_waiter){0}, error));
    TRY(cmill_stream_blame(&self->bytes, cmill_text_open(&self->text, &self->bytes, error), error));
    text_window *window = &self->text.window;
    window->at = cmill_text_trim((text_span){window->at, (size_t)(window->end - window->at)}).text;
    return CMILL_OK;
}

/* `status` is that of parsing the file's one value. */
static cmill_status finish(json_reader *self, cmill_status status) {
    if (status == CMILL_OK && peek_past_space(self) != END)
        status = FAIL_INPUT(self->error, "more text follows the JSON");
    if (self->status != CMILL_OK) status = FAIL(self->error, self->status, "reading it failed");
    return cmill_fail_in(self->error, status, self->bytes.file.path);
}

static cmill_status close_reader(json_reader *self, cmill_status status) {
    cmill_text_close(&self->text);
    cmill_stream_close(&self->bytes);
    return status;
}

cmill_status cmill_json_read_members(const char *path, json_member *members, size_t count,
                                     cmill_error *error) {
    json_reader self;
    cmill_status status = open_reader(&self, path, error);
    if (status == CMILL_OK) status = finish(&self, take_object(&self, members, count));
    return close_reader(&self, status);
}

cmill_status cmill_json_read_counts(const char *path, count_taker *take_count, void *state,
                                    cmill_error *error) {
    json_reader self;
    cmill_status status = open_reader(&self, path, error);
    if (status == CMILL_OK) status = finish(&self, take_list(&self, take_count, state));
    return close_reader(&self, status);
}
