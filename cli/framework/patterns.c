/* Expands a pattern one part at a time, where a part is the text between two separators. Each part
 * is matched in every folder that the parts before it have matched. */
#include "framework/patterns.h"

#include "base/error.h"
#include "os/file_lookup.h"
#include "os/path.h"
#include "os/system_error.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* Compares two names like strcmp, except that runs of digits compare as numbers of any length. */
static int compare_naturally(const char *a, const char *b) {
    while (*a && *b) {
        size_t length = 1;
        if (strchr(DIGITS, *a) && strchr(DIGITS, *b)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            length = strspn(a, DIGITS);
            if (length != strspn(b, DIGITS)) return length < strspn(b, DIGITS) ? -1 : 1;
        }
        const int order = strncmp(a, b, length);
        if (order) return order;
        a += length;
        b += length;
    }
    return strcmp(a, b);
}

static int by_natural_order(const void *left, const void *right) {
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    const int order = compare_naturally(a, b);
    return order ? order : strcmp(a, b);
}

static cmill_status join(char path[PATH_CAPACITY], const char *start, const char *name,
                         const char *end, cmill_error *error) {
    if (snprintf(path, PATH_CAPACITY, "%s%s%s", start, name, end) < PATH_CAPACITY) return CMILL_OK;
    return cmill_fail_errno(error, ENAMETOOLONG, "open", path);
}

static cmill_status add_path(path_list *list, const char *start, const char *name, const char *end,
                             cmill_error *error) {
    char path[PATH_CAPACITY];
    TRY(join(path, start, name, end, error));
    if (list->count == list->capacity) {
        const size_t capacity = 2 * list->capacity + 16;
        const char **grown = realloc(list->paths, capacity * sizeof *grown);
        if (!grown) return FAIL_MEMORY(error, "the list of files");
        list->paths = grown;
        list->capacity = capacity;
    }
    list->paths[list->count] = strdup(path);
    if (!list->paths[list->count]) return FAIL_MEMORY(error, "the list of files");
    list->count++;
    return CMILL_OK;
}

void free_path_list(path_list *list) {
    for (size_t i = 0; i < list->count; i++) free((void *)list->paths[i]);
    free(list->paths);
    *list = (path_list){0};
}

/* One part of a pattern, and the paths that have matched it so far. */
typedef struct {
    char text[PATH_CAPACITY];
    bool is_last;
    path_list matches; /* folders, each ending with a slash, unless this is the last part */
    cmill_error *error;
} pattern_part;

/* Adds a name to the part's matches, if it exists and is a folder where one is needed. `folder` is
 * empty or ends with a slash. The last part accepts a dangling link, so that the user gets an error
 * when it is opened. */
static cmill_status take_name(pattern_part *part, const char *folder, const char *name) {
    char path[PATH_CAPACITY];
    TRY(join(path, folder, name, "", part->error));
    file_kind kind;
    int code = examine_name(path, &kind);
    if (code == ENOENT) return CMILL_OK;
    if (code) return cmill_fail_errno(part->error, code, "look at", path);
    if (part->is_last) return add_path(&part->matches, path, "", "", part->error);
    if (kind == FILE_KIND_LINK) code = examine_target(path, &kind);
    if (code) return cmill_fail_errno(part->error, code, "follow the link", path);
    if (kind != FILE_KIND_FOLDER) return CMILL_OK;
    return add_path(&part->matches, path, "", "/", part->error);
}

typedef struct {
    pattern_part *part;
    const char *folder;
} folder_search;

static cmill_status take_listed_name(void *state, const char *name) {
    const folder_search *search = state;
    return take_name(search->part, search->folder, name);
}

static cmill_status take_matching_names(pattern_part *part, const char *folder, const char *text) {
    return visit_matching_names(*folder ? folder : ".", text, take_listed_name,
                                &(folder_search){part, folder}, part->error);
}

/* Copies a pattern so that its brackets match themselves. `to` must have three times the room of
 * `from`. */
static void escape_brackets(char *to, const char *from) {
    for (; *from; from++) {
        const bool is_bracket = *from == '[';
        if (is_bracket) *to++ = '[';
        if (*from == '\\' && from[1]) *to++ = *from++;
        *to++ = *from;
        if (is_bracket) *to++ = ']';
    }
    *to = '\0';
}

/* Matches a part in one folder. It tries the part as a plain name, then with only its brackets
 * taken literally, and then as a full pattern. It stops at the first of these that matches. */
static cmill_status match_in_folder(pattern_part *part, const char *folder) {
    const size_t before = part->matches.count;
    if (!strpbrk(part->text, "*?[\\")) return take_name(part, folder, part->text);
    /* The last part is not tried as a plain name, since a stray file with a star in its name must
     * not hide the files that the star stands for. */
    if (!part->is_last && strlen(part->text) < NAME_CAPACITY)
        TRY(take_name(part, folder, part->text));
    if (part->matches.count == before && strchr(part->text, '[')) {
        char escaped[3 * PATH_CAPACITY];
        escape_brackets(escaped, part->text);
        TRY(take_matching_names(part, folder, escaped));
    }
    return part->matches.count == before ? take_matching_names(part, folder, part->text) : CMILL_OK;
}

/* Adds the folder that a pattern starts in, and moves *pattern past its root, ~ or ~USER. The
 * last two are expanded here because the quotes around a pattern keep the shell from doing it. */
static cmill_status add_first_folder(path_list *list, const char **pattern, cmill_error *error) {
    if (**pattern != '~') {
        char root[PATH_CAPACITY];
        *pattern += snprintf(root, sizeof root, "%.*s", (int)cmill_root_length(*pattern), *pattern);
        return add_path(list, root, "", "", error);
    }
    const size_t length = strcspn(*pattern, PATH_SEPARATORS);
    char user[PATH_CAPACITY];
    snprintf(user, sizeof user, "%.*s", (int)length - 1, *pattern + 1);
    const char *home = home_folder(user);
    if (!home) return add_path(list, "", "", "", error);
    *pattern += length;
    return add_path(list, home, "", "/", error);
}

cmill_status expand_pattern(path_list *list, const char *pattern, cmill_error *error) {
    *list = (path_list){0};
    file_kind kind;
    if (!strpbrk(pattern + cmill_root_length(pattern), "*?[") || examine_name(pattern, &kind) == 0)
        return add_path(list, pattern, "", "", error);
    if (strlen(pattern) >= PATH_CAPACITY)
        return cmill_fail_errno(error, ENAMETOOLONG, "open", pattern);

    const char *rest = pattern;
    TRY(add_first_folder(list, &rest, error));
    for (rest += strspn(rest, PATH_SEPARATORS); *rest; rest += strspn(rest, PATH_SEPARATORS)) {
        const size_t length = strcspn(rest, PATH_SEPARATORS);
        pattern_part part = {.is_last = rest[length] == '\0', .error = error};
        memcpy(part.text, rest, length);
        rest += length;
        cmill_status status = CMILL_OK;
        for (size_t i = 0; i < list->count && status == CMILL_OK; i++)
            status = match_in_folder(&part, list->paths[i]);
        free_path_list(list);
        *list = part.matches;
        TRY(cmill_fail_in(error, status, pattern));
    }
    if (list->count == 0)
        return FAIL_BECAUSE(error, CMILL_ERROR_INPUT, CMILL_CAUSE_MISSING,
                            "no file matches " PATH_FORMAT "; check the pattern", pattern);
    qsort(list->paths, list->count, sizeof *list->paths, by_natural_order);
    return CMILL_OK;
}
