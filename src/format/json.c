/* A strict JSON parser that reads one character at a time and keeps only what it was asked for.
 *
 * A function whose name starts with `take` consumes one thing from the text. If that thing is not
 * there or is malformed, it says so in its result, and may have consumed a part of it.
 */
#include "format/json.h"

#include "base/error.h"
#include "format/codec.h"
#include "format/text_stream.h"

#include <string.h>

enum {
    END = -1,          /* stands for the end of the text, where a character is expected */
    KEY_CAPACITY = 64, /* the bytes kept of a key, which is more than any wanted key has */
    MAX_DIGITS = 18,   /* of a count */
    MAX_DEPTH = 2048   /* of nested lists and objects */
};

typedef struct {
    byte_stream bytes;
    text_stream text;
    /* After a failure to read, the text seems to the parser to end. The failure is kept here, and
     * is reported in place of the syntax error that follows. */
    cmill_status read_status;
    cmill_error read_error;
    cmill_error *error;
} json_reader;

/* ---- Characters ---- */

/* Returns the next byte without consuming it, or END. */
static int peek(json_reader *self) {
    const text_window *window = &self->text.window;
    while (window->at == window->end && !window->is_last && self->read_status == CMILL_OK)
        self->read_status = cmill_text_extend(&self->text, &self->read_error);
    return window->at < window->end ? (uint8_t)*window->at : END;
}

/* Consumes the next byte and returns it, or returns END. */
static int next(json_reader *self) {
    const int character = peek(self);
    if (character != END) self->text.window.at++;
    return character;
}

static bool is_digit(int character) {
    return character >= '0' && character <= '9';
}

static bool take_any_of(json_reader *self, const char *set) {
    const int character = peek(self);
    if (character <= 0 || !strchr(set, character)) return false;
    next(self);
    return true;
}

static bool is_space(int character) {
    return character == ' ' || character == '\t' || character == '\r' || character == '\n';
}

/* Skips white space, and returns the byte after it without consuming that. */
static int peek_past_space(json_reader *self) {
    while (is_space(peek(self))) next(self);
    return peek(self);
}

/* Skips white space, and takes `character` if it comes next. */
static bool take(json_reader *self, int character) {
    if (peek_past_space(self) != character) return false;
    next(self);
    return true;
}

static bool take_word(json_reader *self, const char *word) {
    while (*word && peek(self) == (uint8_t)*word) {
        next(self);
        word++;
    }
    return !*word;
}

/* ---- Strings ---- */

/* Takes what follows a backslash. Returns the code that it stands for, or END if it is wrong. */
static int take_escape(json_reader *self) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const int letter = peek(self);
    if (take_any_of(self, letters)) return meanings[strchr(letters, letter) - letters];
    if (!take_any_of(self, "u")) return END;
    int code = 0;
    for (int i = 0; i < 4; i++) {
        const int digit = peek(self);
        if (!take_any_of(self, HEX_DIGITS)) return END;
        code = code * 16 + cmill_hex_digit((char)digit);
    }
    return code;
}

/* Takes the rest of a UTF-8 character that starts with `lead`. Returns its code, or END. */
static int take_utf8(json_reader *self, int lead) {
    if (lead < 0xc2 || lead > 0xf4) return END;
    const int more = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
    int code = lead & (0x3f >> more);
    for (int i = 0; i < more; i++) {
        if (peek(self) < 0x80 || peek(self) > 0xbf) return END;
        code = code << 6 | (next(self) & 0x3f);
    }
    /* A lower code is an overlong encoding. */
    static const int min_code[] = {[1] = 0x80, [2] = 0x800, [3] = 0x10000};
    const bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return code < min_code[more] || code > 0x10ffff || is_surrogate ? END : code;
}

/* Takes a string, and keeps as much of it as fits, for comparing with a member's key. A character
 * that no key can have becomes a question mark. */
static bool take_string(json_reader *self, char text[KEY_CAPACITY]) {
    if (!take(self, '"')) return false;
    size_t length = 0;
    while (peek(self) >= ' ' && peek(self) != '"') {
        int code = next(self);
        if (code == '\\')
            code = take_escape(self);
        else if (code >= 0x80)
            code = take_utf8(self, code);
        if (code == END) return false;
        if (length + 1 < KEY_CAPACITY)
            text[length++] = (char)(code > 0 && code < 0x80 ? code : '?');
    }
    text[length] = '\0';
    return take_any_of(self, "\"");
}

static bool take_key(json_reader *self, char key[KEY_CAPACITY]) {
    return take_string(self, key) && take(self, ':');
}

/* ---- Values ---- */

/* Takes a run of digits, and returns how many there were. *value means nothing if there were more
 * than MAX_DIGITS. */
static uint64_t take_digits(json_reader *self, uint64_t *value) {
    uint64_t count = 0;
    *value = 0;
    while (is_digit(peek(self))) {
        const int digit = next(self) - '0';
        *value = *value * 10 + (uint64_t)digit;
        count++;
    }
    return count;
}

/* A count is a whole number from 0 to 10^18 - 1, and a flag is true or false. */
typedef enum { MALFORMED, COUNT, FLAG, NULL_VALUE, OTHER_VALUE } value_kind;

static value_kind take_number(json_reader *self, uint64_t *count) {
    const bool is_negative = peek(self) == '-';
    if (is_negative) next(self);
    const bool starts_with_zero = peek(self) == '0';
    const uint64_t digits = take_digits(self, count);
    if (digits == 0 || (starts_with_zero && digits > 1)) return MALFORMED;
    value_kind kind = is_negative || digits > MAX_DIGITS ? OTHER_VALUE : COUNT;
    uint64_t unused;
    if (peek(self) == '.') {
        next(self);
        if (take_digits(self, &unused) == 0) return MALFORMED;
        kind = OTHER_VALUE;
    }
    if (peek(self) == 'e' || peek(self) == 'E') {
        next(self);
        take_any_of(self, "+-");
        if (take_digits(self, &unused) == 0) return MALFORMED;
        kind = OTHER_VALUE;
    }
    return kind;
}

/* Takes a value that is not a list or an object. For a count or a flag, *value gets its value. */
static value_kind take_scalar(json_reader *self, uint64_t *value) {
    char unused[KEY_CAPACITY];
    const int first = peek_past_space(self);
    *value = first == 't' ? 1 : 0;
    switch (first) {
    case '"': return take_string(self, unused) ? OTHER_VALUE : MALFORMED;
    case 't': return take_word(self, "true") ? FLAG : MALFORMED;
    case 'f': return take_word(self, "false") ? FLAG : MALFORMED;
    case 'n': return take_word(self, "null") ? NULL_VALUE : MALFORMED;
    default: return take_number(self, value);
    }
}

/* Takes any value, and returns whether it is well formed. It keeps a stack of its own instead of
 * recursing, so that deep nesting cannot overflow the thread's stack. */
static bool skip_value(json_reader *self) {
    char closers[MAX_DEPTH]; /* the closing brackets that are still to come, outermost first */
    char key[KEY_CAPACITY];
    size_t depth = 0;
    do {
        if (depth > 0 && closers[depth - 1] == '}' && !take_key(self, key)) return false;
        const int first = peek_past_space(self);
        uint64_t unused;
        if (first == '[' || first == '{') {
            if (depth == MAX_DEPTH) return false;
            next(self);
            closers[depth] = first == '[' ? ']' : '}';
            if (!take(self, closers[depth])) {
                depth++;
                continue;
            }
        } else if (take_scalar(self, &unused) == MALFORMED) {
            return false;
        }
        /* A value has ended. Either another follows, or what holds it ends too. */
        while (depth > 0 && !take(self, ',')) {
            depth--;
            if (!take(self, closers[depth])) return false;
        }
    } while (depth > 0);
    return true;
}

/* ---- Files ---- */

static cmill_status fail_syntax(json_reader *self, const char *expected) {
    if (peek_past_space(self) == END) return FAIL_DAMAGED(self->error, "the file is cut short");
    return FAIL_DAMAGED(self->error, "this is not %s", expected);
}

/* Takes the value of a wanted member, whose key has just been taken. */
static cmill_status take_member(json_reader *self, json_member *member) {
    if (member->is_named) return FAIL_DAMAGED(self->error, "\"%s\" is there twice", member->key);
    const value_kind kind = take_scalar(self, &member->value);
    member->is_named = true;
    member->has_value = kind != NULL_VALUE;
    if (kind == NULL_VALUE || kind == (member->is_flag ? FLAG : COUNT)) return CMILL_OK;
    if (peek(self) == END) return fail_syntax(self, "");
    return FAIL_DAMAGED(self->error, "\"%s\" is not %s", member->key,
                        member->is_flag ? "true or false" : "a whole number of 0 or more");
}

static cmill_status take_object(json_reader *self, json_member *members, size_t count) {
    const char *expected = "a well-formed JSON object";
    if (!take(self, '{')) return fail_syntax(self, expected);
    for (bool is_first = true; !take(self, '}'); is_first = false) {
        char key[KEY_CAPACITY];
        if (!is_first && !take(self, ',')) return fail_syntax(self, expected);
        if (!take_key(self, key)) return fail_syntax(self, expected);
        size_t i = 0;
        while (i < count && strcmp(members[i].key, key) != 0) i++;
        if (i < count)
            TRY(take_member(self, &members[i]));
        else if (!skip_value(self))
            return fail_syntax(self, expected);
    }
    for (size_t i = 0; i < count; i++)
        if (members[i].is_required && !members[i].has_value)
            return FAIL_DAMAGED(self->error, "\"%s\" is missing", members[i].key);
    return CMILL_OK;
}

static cmill_status take_list(json_reader *self, count_taker *take_count, void *state) {
    const char *expected = "a JSON list of whole numbers of 0 or more";
    if (!take(self, '[')) return fail_syntax(self, expected);
    for (bool is_first = true; !take(self, ']'); is_first = false) {
        uint64_t count;
        if (!is_first && !take(self, ',')) return fail_syntax(self, expected);
        if (take_scalar(self, &count) != COUNT) return fail_syntax(self, expected);
        TRY(take_count(state, count, self->error));
    }
    return CMILL_OK;
}

static cmill_status open_reader(json_reader *self, const input_file *file, cmill_error *error) {
    *self = (json_reader){.error = error};
    TRY(cmill_stream_borrow(&self->bytes, file, error));
    TRY(cmill_text_open(&self->text, &self->bytes, error));
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    text_window *window = &self->text.window;
    if (strncmp(window->at, byte_order_mark, strlen(byte_order_mark)) == 0)
        window->at += strlen(byte_order_mark);
    return CMILL_OK;
}

/* Checks that nothing follows the file's one value, whose parsing gave `status`, and returns the
 * result for the whole file. */
static cmill_status finish(json_reader *self, cmill_status status) {
    if (status == CMILL_OK && peek_past_space(self) != END)
        status = FAIL_DAMAGED(self->error, "more text follows the JSON");
    if (self->read_status == CMILL_OK)
        return cmill_fail_in(self->error, status, self->bytes.file.path);
    if (self->error) *self->error = self->read_error;
    return self->read_status;
}

cmill_status cmill_json_read_members(const input_file *file, json_member *members, size_t count,
                                     cmill_error *error) {
    json_reader self;
    cmill_status status = open_reader(&self, file, error);
    if (status == CMILL_OK) status = finish(&self, take_object(&self, members, count));
    cmill_text_close(&self.text);
    return status;
}

cmill_status cmill_json_read_counts(const input_file *file, count_taker *take_count, void *state,
                                    cmill_error *error) {
    json_reader self;
    cmill_status status = open_reader(&self, file, error);
    if (status == CMILL_OK) status = finish(&self, take_list(&self, take_count, state));
    cmill_text_close(&self.text);
    return status;
}
