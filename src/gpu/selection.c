/* Parses the user's list of devices. */
#include "gpu/selection.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Parses "cpu", a back end's name, or such a name with a colon and a number. */
static bool parse_name(device_name *name, const char *word) {
    *name = (device_name){CPU_BACKEND, EVERY_ORDINAL};
    if (strcmp(word, "cpu") == 0) return true;
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        const size_t length = strlen(cmill_gpu_backends[i]->name);
        if (strncmp(word, cmill_gpu_backends[i]->name, length) != 0) continue;
        name->backend = i;
        if (!word[length]) return true;
        const char *ordinal = word + length + 1;
        const size_t digits = strspn(ordinal, "0123456789");
        if (word[length] != ':' || digits == 0 || digits > 9 || ordinal[digits]) return false;
        name->ordinal = (int32_t)strtol(ordinal, NULL, 10);
        return true;
    }
    return false;
}

static bool overlap(device_name a, device_name b) {
    return a.backend == b.backend &&
           (a.ordinal == b.ordinal || a.ordinal == EVERY_ORDINAL || b.ordinal == EVERY_ORDINAL);
}

cmill_status cmill_selection_parse(device_selection *selection, const char *list,
                                   cmill_error *error) {
    selection->count = 0;
    if (strcmp(list, "auto") == 0) return CMILL_OK;
    for (;;) {
        list += strspn(list, " ");
        const size_t length = strcspn(list, ",");
        char word[32];
        snprintf(word, sizeof word, "%.*s", (int)min_u64(length, sizeof word), list);
        list += length;

        device_name name;
        if (!parse_name(&name, word))
            return FAIL_INPUT(
                error,
                "unknown device '%s'; give auto alone, or a list of cpu, back ends (cuda, "
                "opencl, webgpu, metal) and ids such as cuda:0",
                word);
        for (size_t i = 0; i < selection->count; i++)
            if (overlap(name, selection->names[i]))
                return FAIL_INPUT(error, "device '%s' is named twice; name each device once", word);
        if (selection->count == MAX_DEVICES)
            return FAIL_INPUT(error, "too many devices; name at most %d", MAX_DEVICES);
        selection->names[selection->count++] = name;
        if (!*list) return CMILL_OK;
        list++; /* Skip the comma. */
    }
}
