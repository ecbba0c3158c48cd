/* Comparisons of text that ignore the case of ASCII letters. Unlike the C library's, they do not
 * depend on the locale. Any other byte matches only itself. */
#ifndef CMILL_BASE_ASCII_H
#define CMILL_BASE_ASCII_H

#include <stdbool.h>
#include <string.h>

static inline char ascii_lower_case(char c) {
    if (c < 'A' || c > 'Z') return c;
    return (char)(c - 'A' + 'a');
}

/* Returns whether `text` starts with `prefix`. It reads no more of `text` than the length of
 * `prefix`, so `text` needs no terminator if it is at least that long. */
static inline bool ascii_starts_with_ignoring_case(const char *text, const char *prefix) {
    for (size_t i = 0; prefix[i]; i++)
        if (ascii_lower_case(text[i]) != ascii_lower_case(prefix[i])) return false;
    return true;
}

static inline bool ascii_equal_ignoring_case(const char *a, const char *b) {
    return strlen(a) == strlen(b) && ascii_starts_with_ignoring_case(a, b);
}

static inline bool is_digit(char c) {
    return (unsigned char)(c - '0') < 10;
}

#endif
