/* The first pass over a body. It follows only strings and brackets, and leaves it to Jansson to
 * check the rest of the grammar. It checks the matrices in full, since Jansson never sees those. */
#include "serve/body.h"

#include "base/ascii.h"
#include "format/codec.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* This is about what Jansson takes for one value, besides its text. An object takes the most. */
enum { BYTES_PER_VALUE = 256 };

typedef struct {
    const char *text;
    size_t size;
} span;

typedef struct {
    request_body *body;
    memory_asker *ask;
    void *ask_state;
    cmill_error *error;
    const char *at, *end;
    char *to; /* where the text for Jansson goes; never past `at` */
    size_t depth, values;
    span top_key; /* of the member of the outermost object that is being read */
} scanner;

static cmill_status refuse_memory(const scanner *self) {
    return FAIL(
        self->error, CMILL_ERROR_MEMORY,
        "the server has too little memory to spare for this request; try again, or send less");
}

static void skip_spaces(scanner *self) {
    while (*self->at == ' ' || *self->at == '\n' || *self->at == '\r' || *self->at == '\t')
        self->at++;
}

/* Passes over spaces, and then over `character` if that comes next. Returns whether it did. */
static bool take(scanner *self, char character) {
    skip_spaces(self);
    if (*self->at != character) return false;
    self->at++;
    return true;
}

/* Passes over the string that starts here, and returns it with its quotes. */
static span take_string(scanner *self) {
    const char *start = self->at;
    for (self->at++;; self->at++) {
        const char *quote = memchr(self->at, '"', (size_t)(self->end - self->at));
        self->at = quote ? quote : self->end;
        if (!quote) break;
        size_t backslashes = 0;
        while (quote[-1 - (ptrdiff_t)backslashes] == '\\') backslashes++;
        if (backslashes % 2 != 0) continue;
        self->at++;
        break;
    }
    return (span){start, (size_t)(self->at - start)};
}

static bool is(span string, const char *quoted) {
    return string.size == strlen(quoted) && memcmp(string.text, quoted, string.size) == 0;
}

/* ---- Matrices ---- */

static cmill_status make_room(const scanner *self, size_t more) {
    request_body *body = self->body;
    if (body->float_count + more <= body->float_capacity) return CMILL_OK;
    const size_t capacity = body->float_count + more + body->float_count / 2 + 1024;
    if (!self->ask(self->ask_state, (capacity - body->float_capacity) * sizeof(float)))
        return refuse_memory(self);
    float *floats = realloc(body->floats, capacity * sizeof *floats);
    if (!floats) return refuse_memory(self);
    body->floats = floats;
    body->float_capacity = capacity;
    return CMILL_OK;
}

/* Appends digits to a whole number while it has room, and returns how many it appended. */
static int64_t take_digits(scanner *self, uint64_t *number) {
    int64_t kept = 0;
    for (; is_digit(*self->at); self->at++) {
        if (*number >= UINT64_MAX / 100) continue;
        *number = *number * 10 + (uint64_t)(*self->at - '0');
        kept++;
    }
    return kept;
}

/* Reads a JSON number. It is computed in float64 with an error of a few units in the last place,
 * which is far finer than the float32 that it becomes, and several times as quick as strtof. */
static bool take_number(scanner *self, float *value) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const bool is_negative = take(self, '-');
    const char *start = self->at;
    if (!is_digit(*start) || (*start == '0' && is_digit(start[1]))) return false;
    uint64_t digits = 0, written_exponent = 0;
    const int64_t kept = take_digits(self, &digits);
    int64_t exponent = self->at - start - kept;
    if (*self->at == '.') {
        if (!is_digit(*++self->at)) return false;
        exponent -= take_digits(self, &digits);
    }
    if (*self->at == 'e' || *self->at == 'E') {
        const bool lowers = *++self->at == '-';
        if (lowers || *self->at == '+') self->at++;
        if (!is_digit(*self->at)) return false;
        take_digits(self, &written_exponent);
        exponent += lowers ? -(int64_t)written_exponent : (int64_t)written_exponent;
    }
    double number = (double)digits;
    if (exponent <= 0 && -exponent < (int64_t)COUNT_OF(powers))
        number /= powers[-exponent];
    else if (digits != 0)
        number *= pow(10, (double)exponent);
    *value = (float)(is_negative ? -number : number);
    return true;
}

static cmill_status take_rows(scanner *self, float_run *run) {
    request_body *body = self->body;
    size_t width = 0;
    bool is_sound = take(self, '[');
    if (is_sound && take(self, ']'))
        return FAIL_INPUT(self->error, "a matrix is empty; give it a row");
    do {
        const size_t first = body->float_count;
        is_sound = is_sound && take(self, '[');
        do {
            TRY(make_room(self, 1));
            is_sound = is_sound && take_number(self, &body->floats[body->float_count++]);
        } while (is_sound && take(self, ','));
        is_sound = is_sound && take(self, ']');
        if (run->rows++ == 0) width = body->float_count - first;
        if (is_sound && body->float_count - first != width)
            return FAIL_INPUT(self->error,
                              "row %zu of a matrix has %zu elements, but row 0 has %zu",
                              run->rows - 1, body->float_count - first, width);
    } while (is_sound && take(self, ','));
    if (is_sound && take(self, ']')) return CMILL_OK;
    return FAIL_INPUT(self->error,
                      "a matrix must be a list of rows, each a list of finite numbers");
}

static cmill_status decode_base64(const scanner *self, const char *text, size_t size) {
    request_body *body = self->body;
    const size_t padded = size;
    while (size > 0 && padded - size < 2 && text[size - 1] == '=') size--;
    TRY(make_room(self, size / 4 + 1));
    const size_t bytes = cmill_base64_decode(body->floats + body->float_count, text, size);
    if (bytes != size * 3 / 4 || size % 4 == 1 || bytes % sizeof(float) != 0)
        return FAIL_INPUT(self->error, "a matrix is not standard base64 of float32 numbers");
    body->float_count += bytes / sizeof(float);
    return CMILL_OK;
}

static cmill_status take_base64(scanner *self) {
    const span string = *self->at == '"' ? take_string(self) : (span){0};
    if (string.size < 2) return FAIL_INPUT(self->error, "a matrix in base64 must be a string");
    if (!memchr(string.text, '\\', string.size))
        return decode_base64(self, string.text + 1, string.size - 2);
    /* Some writers of JSON escape the characters /, + and =. */
    if (!self->ask(self->ask_state, 3 * string.size)) return refuse_memory(self);
    json_t *plain = json_loadb(string.text, string.size, JSON_DECODE_ANY, NULL);
    const cmill_status status =
        plain ? decode_base64(self, json_string_value(plain), json_string_length(plain))
              : FAIL_INPUT(self->error, "a matrix in base64 is not a valid JSON string");
    json_decref(plain);
    return status;
}

/* Reads a matrix, and writes the number of its run for Jansson in place of it and its key. That is
 * the shorter text, unless a body repeats "query" thousands of times. */
static cmill_status take_matrix(scanner *self, bool is_base64) {
    request_body *body = self->body;
    if (body->run_count == body->run_capacity) {
        const size_t capacity = 2 * body->run_capacity + 16;
        float_run *runs = realloc(body->runs, capacity * sizeof *runs);
        if (!runs) return refuse_memory(self);
        body->runs = runs;
        body->run_capacity = capacity;
    }
    float_run *run = &body->runs[body->run_count];
    *run = (float_run){.first = body->float_count};
    TRY(is_base64 ? take_base64(self) : take_rows(self, run));
    run->count = body->float_count - run->first;
    char member[32];
    const int size = snprintf(member, sizeof member, "\"%s\":%zu ",
                              is_base64 ? BASE64_KEY : ROWS_KEY, body->run_count++);
    if (size > self->at - self->to)
        return FAIL_INPUT(self->error, "the body repeats a matrix's key");
    memcpy(self->to, member, (size_t)size);
    self->to += size;
    return CMILL_OK;
}

/* ---- Everything else ---- */

static void copy(scanner *self, span text) {
    memmove(self->to, text.text, text.size);
    self->to += text.size;
}

static cmill_status take_string_or_matrix(scanner *self) {
    const span string = take_string(self);
    /* A matrix is either the body's own "query", or an item of its "documents" or "queries". */
    const bool in_item = self->depth == 3 &&
                         (is(self->top_key, "\"documents\"") || is(self->top_key, "\"queries\""));
    const bool is_rows =
        in_item ? is(string, "\"embeddings\"") : self->depth == 1 && is(string, "\"query\"");
    const bool is_base64 = in_item ? is(string, "\"embeddings_b64\"")
                                   : self->depth == 1 && is(string, "\"query_b64\"");
    const bool is_key = take(self, ':');
    skip_spaces(self);
    if (is_key && (is_rows || is_base64) && *self->at != 'n') return take_matrix(self, is_base64);
    if (is_key && self->depth == 1) self->top_key = (span){self->to, string.size};
    copy(self, string);
    if (is_key) *self->to++ = ':';
    return CMILL_OK;
}

static cmill_status scan(scanner *self) {
    while (self->at < self->end) {
        const char character = *self->at;
        if (character == '"') {
            TRY(take_string_or_matrix(self));
            continue;
        }
        const bool opens = character == '[' || character == '{';
        self->depth += opens;
        if ((character == ']' || character == '}') && self->depth > 0) self->depth--;
        self->values += opens || character == ',';
        if (self->depth > MAX_NESTING)
            return FAIL_INPUT(self->error, "the body is nested more than %d deep", MAX_NESTING);
        if (self->values > MAX_JSON_VALUES)
            return FAIL_INPUT(
                self->error,
                "the body has more than %d values besides its vectors; send less at a time",
                MAX_JSON_VALUES);
        *self->to++ = *self->at++;
    }
    return CMILL_OK;
}

cmill_status parse_body(request_body *body, char *text, size_t size, memory_asker *ask, void *state,
                        cmill_error *error) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    scanner self = {.body = body,
                    .ask = ask,
                    .ask_state = state,
                    .error = error,
                    .at = text,
                    .end = text + size,
                    .to = text};
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        self.at += strlen(byte_order_mark);
    TRY(scan(&self));
    /* Jansson holds a string twice while it reads it. */
    const size_t rest = (size_t)(self.to - text);
    if (!ask(state, 3 * rest + self.values * BYTES_PER_VALUE)) return refuse_memory(&self);
    json_error_t problem;
    body->object = json_loadb(text, rest, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &problem);
    if (json_is_object(body->object)) return CMILL_OK;
    if (body->object) return FAIL_INPUT(error, "the body must be a JSON object");
    if (!*problem.text || json_error_code(&problem) == json_error_out_of_memory)
        return refuse_memory(&self);
    return FAIL_INPUT(error, "the body is not valid JSON: %s", problem.text);
}

void release_body(request_body *body) {
    json_decref(body->object);
    free(body->floats);
    free(body->runs);
    *body = (request_body){0};
}
