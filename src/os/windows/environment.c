/* Reads environment variables, on Windows. */
#include "os/environment.h"

#include "os/thread.h"
#include "os/windows/win32.h"

#include <stdlib.h>

/* A caller may keep a value for as long as it likes, so each distinct one is kept for good. */
typedef struct kept_value {
    struct kept_value *next;
    char *text;
} kept_value;

/* Takes over `text`, and returns the kept value that equals it, or NULL if memory ran out. */
static const char *keep(char *text) {
    static os_mutex lock = MUTEX_INITIALIZER;
    static kept_value *values;
    mutex_lock(&lock);
    kept_value **link = &values;
    while (*link && strcmp((*link)->text, text) != 0) link = &(*link)->next;
    if (!*link && (*link = malloc(sizeof **link))) **link = (kept_value){.text = text};
    const char *kept = *link ? (*link)->text : NULL;
    mutex_unlock(&lock);
    if (kept != text) free(text);
    return kept;
}

const char *cmill_environment(const char *name) {
    wchar_t wide_name[128];
    if (!cmill_widen(wide_name, COUNT_OF(wide_name), name)) return NULL;
    const DWORD capacity = GetEnvironmentVariableW(wide_name, NULL, 0);
    wchar_t *value = capacity ? calloc(capacity, sizeof *value) : NULL;
    char *text = NULL;
    if (value && GetEnvironmentVariableW(wide_name, value, capacity) > 0)
        text = cmill_narrow_copy(value);
    free(value);
    return text ? keep(text) : NULL;
}
