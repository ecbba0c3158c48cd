#include "table/column_name.h"

#include <stdlib.h>
#include <string.h>
#include <wctype.h>

locale_t cmill_unicode_locale(void) {
    const locale_t plain = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    return plain ? plain : newlocale(LC_CTYPE_MASK, "en_US.UTF-8", (locale_t)0);
}

typedef struct {
    const uint8_t *at, *end;
    bool is_utf8;
    uint32_t accent; /* due after the letter that it was part of */
} name_reader;

/* The size of the UTF-8 character at `at`, or 0 if there is none. */
static size_t utf8_size(const uint8_t *at, const uint8_t *end) {
    if (*at < 0x80) return 1;
    const size_t size = *at < 0xc2 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : *at < 0xf5 ? 4 : 0;
    for (size_t i = 1; i < size; i++)
        if (at + i == end || (at[i] & 0xc0) != 0x80) return 0;
    return size;
}

static name_reader open_name(text_span name) {
    const uint8_t *start = (const uint8_t *)name.text, *end = start + name.size, *at = start;
    while (at < end && utf8_size(at, end)) at += utf8_size(at, end);
    return (name_reader){start, end, .is_utf8 = at == end};
}

static uint32_t next_code(name_reader *name) {
    /* Windows-1252 is Latin-1 but for these, from 0x80 on. */
    static const uint16_t windows[32] = {
        0x20ac, 0x81,   0x201a, 0x192,  0x201e, 0x2026, 0x2020, 0x2021, 0x2c6,  0x2030, 0x160,
        0x2039, 0x152,  0x8d,   0x17d,  0x8f,   0x90,   0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x2dc,  0x2122, 0x161,  0x203a, 0x153,  0x9d,   0x17e,  0x178};
    const size_t size = name->is_utf8 ? utf8_size(name->at, name->end) : 1;
    uint32_t code = *name->at++;
    if (code == '"' && name->at < name->end && *name->at == '"') name->at++;
    if (size == 1) return code >= 0x80 && code < 0xa0 ? windows[code - 0x80] : code;
    code &= 0x7fU >> size;
    for (size_t i = 1; i < size; i++) code = code << 6 | (*name->at++ & 0x3fU);
    return code;
}

/* The next letter or accent, or UINT32_MAX at the end. */
static uint32_t next_symbol(name_reader *name) {
    /* Latin-1's letters from 0xc0 on, in either case, and their accents from U+0300 on. */
    static const char letters[] = "AAAAAA-CEEEEIIII-NOOOOO--UUUUY--";
    static const uint8_t accents[32] = {0, 1, 2, 3, 8, 0xa, 0, 0x27, 0, 1, 2, 8, 0, 1, 2,
                                        8, 0, 3, 0, 1, 2,   3, 8,    0, 0, 0, 1, 2, 8, 1};
    const uint32_t accent = name->accent;
    name->accent = 0;
    if (accent) return accent;
    if (name->at == name->end) return UINT32_MAX;
    const uint32_t code = next_code(name);
    if (code == 0xa0 || code == '\t' || code == '\n') return ' ';
    if (code < 0xc0 || code > 0xff || letters[code % 32] == '-') return code;
    name->accent = 0x300U + accents[code % 32];
    return (uint32_t)letters[code % 32] | (code & 0x20);
}

/* By way of upper case, so that the micro sign meets mu. */
static uint32_t fold_case(uint32_t symbol, locale_t unicode) {
    if (symbol < 0x80) return symbol >= 'A' && symbol <= 'Z' ? symbol | 0x20 : symbol;
    return unicode ? (uint32_t)towlower_l(towupper_l((wint_t)symbol, unicode), unicode) : symbol;
}

static bool compare(text_span a, text_span b, bool any_case, locale_t unicode) {
    for (name_reader left = open_name(a), right = open_name(b);;) {
        const uint32_t one = next_symbol(&left), other = next_symbol(&right);
        if (one == UINT32_MAX || other == UINT32_MAX) return one == other;
        if (one != other && (!any_case || fold_case(one, unicode) != fold_case(other, unicode)))
            return false;
    }
}

bool cmill_names_equal(text_span a, text_span b) {
    return compare(a, b, false, (locale_t)0);
}

bool cmill_names_equal_in_any_case(text_span a, text_span b, locale_t unicode) {
    return compare(a, b, true, unicode);
}

shown_text cmill_text_shown(text_span text) {
    shown_text shown = {0};
    char *to = shown.text;
    name_reader name = open_name(text);
    while (name.at < name.end && to < shown.text + sizeof shown.text - 8) {
        const uint32_t code = next_code(&name);
        to = cmill_text_put_utf8(to, code ? code : 0x2400); /* the symbol for NUL */
    }
    if (name.at < name.end) memcpy(to, "...", sizeof "...");
    return shown;
}

uint64_t cmill_column_number(const char *choice) {
    choice += *choice == '#';
    const size_t digits = strspn(choice, "0123456789");
    return digits > 0 && digits < 19 && !choice[digits] ? strtoull(choice, NULL, 10) : 0;
}
