/* The settings and counters of a stand-in, and the reporting of broken rules. */
#include "rules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

stand_in_state stand_in;

static void read_setting(atomic_long *setting, const char *prefix) {
    const char *list = getenv("STAND_IN");
    const char *found = list ? strstr(list, prefix) : NULL;
    if (found) *setting = strtol(found + strlen(prefix), NULL, 10);
}

#define READ_SETTING(name) read_setting(&stand_in.name, #name "=");

__attribute__((constructor)) static void read_settings(void) {
    STAND_IN_SETTINGS(READ_SETTING)
}

void report_violation(const char *rule) {
    stand_in.last_violation = rule;
    stand_in.violations++;
    fprintf(stderr, "stand-in: a rule was broken: %s\n", rule);
}

bool call_fails(void) {
    return ++stand_in.calls == stand_in.failing_call;
}
