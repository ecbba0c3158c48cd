/* Keeps the warnings that have been printed, in a JSON array. */
#include "framework/warnings.h"

#include "framework/progress.h"

#include <stdio.h>
#include <string.h>

static json_t *texts;
static bool some_are_lost;

void print_warning(const char *message) {
    for (size_t i = 0; i < json_array_size(texts); i++)
        if (strcmp(json_string_value(json_array_get(texts, i)), message) == 0) return;
    if (!texts) texts = json_array();
    if (json_array_append_new(texts, json_string(message)) != 0) some_are_lost = true;
    clear_progress();
    fprintf(stderr, "checkmill: warning: %s\n", message);
}

json_t *warnings_as_json(void) {
    if (some_are_lost) return NULL;
    return texts ? json_incref(texts) : json_array();
}

void forget_warnings(void) {
    json_decref(texts);
    texts = NULL;
}
