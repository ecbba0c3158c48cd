/* Compares the names of columns. ASCII is compared here, and utf8proc normalises the rest. */
#include "table/column_name.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

#ifdef HAVE_UTF8PROC
#include <utf8proc.h>
#endif

/* Takes the first byte off a span that is not empty. Both quotes of a doubled one are taken. */
static char take_byte(text_span *text) {
    const char byte = text->text[0];
    const size_t size = byte == '"' && text->size > 1 && text->text[1] == '"' ? 2 : 1;
    text->text += size;
    text->size -= size;
    return byte;
}

static int32_t plain_space(int32_t code) {
    enum { NO_BREAK_SPACE = 0xa0 };
    return code == '\t' || code == '\n' || code == NO_BREAK_SPACE ? ' ' : code;
}

/* Returns the form in which an ASCII character is compared. Any other byte is returned as it is. */
static int32_t normalise_ascii(char byte, case_rule rule) {
    if (rule != SAME_CASE && byte >= 'A' && byte <= 'Z') return byte - 'A' + 'a';
    return (uint8_t)byte < 0x80 ? plain_space(byte) : (uint8_t)byte;
}

static bool match_as_ascii(text_span a, text_span b, case_rule rule) {
    while (a.size > 0 && b.size > 0) {
        const char one = take_byte(&a), other = take_byte(&b);
        if (normalise_ascii(one, rule) != normalise_ascii(other, rule)) return false;
    }
    return a.size == 0 && b.size == 0;
}

static bool is_ascii(text_span text) {
    for (size_t i = 0; i < text.size; i++)
        if ((uint8_t)text.text[i] >= 0x80) return false;
    return true;
}

#ifdef HAVE_UTF8PROC

enum { MAX_NAME_LENGTH = 1024 }; /* in code points; a longer name is compared as ASCII is */

typedef struct {
    utf8proc_int32_t codes[MAX_NAME_LENGTH];
    size_t length;
} normal_name;

/* utf8proc calls this on each code point, before it folds or decomposes it. */
static utf8proc_int32_t map_code(utf8proc_int32_t code, void *rule) {
    if (*(const case_rule *)rule != EITHER_CASE) return plain_space(code);
    /* Going by way of upper case makes the micro sign match the Greek mu. */
    return utf8proc_tolower(utf8proc_toupper(plain_space(code)));
}

/* Puts a name in Unicode's decomposed form, NFD. Returns false if it is too long for that. */
static bool normalise(text_span name, case_rule rule, normal_name *normal) {
    const utf8proc_option_t options =
        rule == FOLDED_CASE ? UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD : UTF8PROC_DECOMPOSE;
    const utf8proc_ssize_t length =
        utf8proc_decompose_custom((const utf8proc_uint8_t *)name.text, (utf8proc_ssize_t)name.size,
                                  normal->codes, MAX_NAME_LENGTH, options, map_code, &rule);
    if (length < 0 || length > MAX_NAME_LENGTH) return false;
    normal->length = 0;
    for (utf8proc_ssize_t i = 0; i < length; i++) {
        if (normal->codes[i] == '"' && i + 1 < length && normal->codes[i + 1] == '"') i++;
        normal->codes[normal->length++] = normal->codes[i];
    }
    return true;
}

bool cmill_names_match(text_span a, text_span b, case_rule rule) {
    if (match_as_ascii(a, b, rule)) return true;
    if (is_ascii(a) && is_ascii(b)) return false;
    normal_name one, other;
    return normalise(a, rule, &one) && normalise(b, rule, &other) && one.length == other.length &&
           memcmp(one.codes, other.codes, one.length * sizeof *one.codes) == 0;
}

const char *cmill_name_caveat(const char *name) {
    (void)name;
    return "";
}

#else

bool cmill_names_match(text_span a, text_span b, case_rule rule) {
    return match_as_ascii(a, b, rule);
}

const char *cmill_name_caveat(const char *name) {
    if (is_ascii((text_span){name, strlen(name)})) return "";
    return " (this build has no utf8proc, so letters beyond ASCII must match byte for byte)";
}

#endif

shown_text cmill_text_shown(text_span text) {
    static const char symbol_for_nul[] = "\xe2\x90\x80";
    shown_text shown = {0};
    /* The room after the limit is for the rest of a character, the three dots and the NUL. */
    const size_t limit = sizeof shown.text - 8;
    size_t used = 0;
    while (text.size > 0 && used < limit) {
        const char byte = take_byte(&text);
        if (byte == '\0') {
            memcpy(shown.text + used, symbol_for_nul, sizeof symbol_for_nul);
            used += strlen(symbol_for_nul);
            continue;
        }
        shown.text[used++] = byte;
        for (int i = 0; i < 3 && text.size > 0 && is_utf8_continuation(*text.text); i++)
            shown.text[used++] = take_byte(&text);
    }
    if (text.size > 0) memcpy(shown.text + used, "...", sizeof "...");
    return shown;
}

uint64_t cmill_column_number(const char *choice) {
    if (*choice == '#') choice++;
    const size_t digits = strspn(choice, "0123456789");
    return digits > 0 && digits < 19 && !choice[digits] ? strtoull(choice, NULL, 10) : 0;
}
