/* Matches wildcards and finds the user's folders, on Windows. Windows' own matching has no sets in
 * brackets, and also matches a file by its short name, so that *.npy would take x.npyold. */
#include "os/file_lookup.h"

#include "os/environment.h"
#include "os/windows/win32.h"

#include <wchar.h>

/* Returns the character at *text in upper case, and moves past it. */
static uint32_t take_character(const wchar_t **text) {
    const wchar_t unit = *(*text)++;
    if (IS_SURROGATE_PAIR(unit, **text))
        return 0x10000 + ((uint32_t)(unit & 0x3ff) << 10 | (*(*text)++ & 0x3ff));
    wchar_t upper = unit;
    LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_UPPERCASE, &unit, 1, &upper, 1, NULL, NULL, 0);
    return upper;
}

/* Returns whether the item at *pattern, which is not a star, matches a character, and moves past
 * it. A bracket that nothing closes stands for itself. */
static bool take_item(const wchar_t **pattern, uint32_t character) {
    const uint32_t first = take_character(pattern);
    const bool is_negated = **pattern == L'!' || **pattern == L'^';
    const wchar_t *at = *pattern + is_negated;
    const wchar_t *end = first == L'[' && *at ? wcschr(at + 1, L']') : NULL;
    if (!end) return first == L'?' || first == character;
    bool is_in_set = false;
    while (at < end) {
        const uint32_t low = take_character(&at);
        uint32_t high = low;
        if (*at == L'-' && at + 1 < end) {
            at++;
            high = take_character(&at);
        }
        is_in_set |= low <= character && character <= high;
    }
    *pattern = end + 1;
    return is_in_set != is_negated;
}

/* After a mismatch, the latest star takes one more character and the rest is tried again. */
static bool matches(const wchar_t *pattern, const wchar_t *name) {
    const wchar_t *after_star = NULL, *star_end = NULL;
    while (*name) {
        if (*pattern == L'*') {
            after_star = ++pattern;
            star_end = name;
        } else if (!*pattern || !take_item(&pattern, take_character(&name))) {
            if (!after_star) return false;
            take_character(&star_end);
            pattern = after_star;
            name = star_end;
        }
    }
    return pattern[wcsspn(pattern, L"*")] == L'\0';
}

bool name_matches(const char *pattern, const char *name) {
    wchar_t wide_pattern[PATH_CAPACITY], wide_name[NAME_CAPACITY];
    return (*name != '.' || *pattern == '.') &&
           cmill_widen(wide_pattern, COUNT_OF(wide_pattern), pattern) &&
           cmill_widen(wide_name, COUNT_OF(wide_name), name) && matches(wide_pattern, wide_name);
}

const char *home_folder(const char *user) {
    return *user ? NULL : cmill_environment("USERPROFILE");
}

const char *default_state_folder(const char **subfolder) {
    *subfolder = "";
    return cmill_environment("LOCALAPPDATA");
}
