/* Measures the time that each stage of an index build takes. */
#include "os/clock.h"
#include "trials.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DOCUMENT_TOKENS = 100, MAX_STAGES = 48, TOKEN_SEED = 1 };

typedef struct {
    char name[64];
    double seconds;
} stage_time;

typedef struct {
    stage_time stages[MAX_STAGES];
    size_t count, current;
    double last_report;
} stage_times;

/* Adds the time since the last report to the stage that made that report. */
static void add_time(stage_times *times) {
    const double now = monotonic_seconds();
    times->stages[times->current].seconds += now - times->last_report;
    times->last_report = now;
}

/* The rounds of k-means are added up: "k-means round 1 of 4, summing" counts as "summing". */
static bool note_stage(const cmill_progress *progress, void *state) {
    stage_times *times = state;
    add_time(times);
    const char *comma = strchr(progress->stage, ',');
    const char *name = comma ? comma + 2 : progress->stage;
    size_t i = 0;
    while (i < times->count && strcmp(times->stages[i].name, name) != 0) i++;
    require(i < MAX_STAGES, "the build has too many stages");
    if (i == times->count)
        snprintf(times->stages[times->count++].name, sizeof times->stages->name, "%s", name);
    times->current = i;
    return true;
}

void time_index(const char *device, uint64_t tokens, const char *recipe_name, const char *folder) {
    const cmill_plaid_recipe recipe = {.struct_size = sizeof recipe,
                                       .seed = 42,
                                       .classic = strcmp(recipe_name, "classic") == 0,
                                       .fast_codes = strcmp(recipe_name, "fast-codes") == 0};
    require(recipe.classic || recipe.fast_codes || strcmp(recipe_name, "default") == 0,
            "the recipe must be default, fast-codes or classic");
    const cmill_matrix vectors = make_tokens(tokens, CMILL_F16, TOKEN_SEED);
    const uint64_t count = divide_up(tokens, DOCUMENT_TOKENS);
    int64_t *lengths = allocate(count * sizeof *lengths);
    for (uint64_t i = 0; i < count; i++)
        lengths[i] = (int64_t)min_u64(DOCUMENT_TOKENS, tokens - i * DOCUMENT_TOKENS);
    const cmill_plaid_tokens documents = {.struct_size = sizeof documents,
                                          .vectors = &vectors,
                                          .lengths = lengths,
                                          .length_count = count};
    cmill_context *context = open_context(device);

    const double started = monotonic_seconds();
    stage_times times = {.last_report = started};
    cmill_run run = {.struct_size = sizeof run, .progress = note_stage, .user = &times};
    require_ok(
        cmill_plaid_index_build(context, &documents, &recipe, folder, 0, NULL, &run, &last_error));
    add_time(&times);
    const double seconds = times.last_report - started;
    print_figure(seconds, "s", "whole build");
    for (size_t i = 0; i < times.count; i++)
        if (times.stages[i].seconds >= seconds / 100)
            print_figure(times.stages[i].seconds, "s", "%s", times.stages[i].name);

    cmill_context_destroy(context);
    free(lengths);
    free((void *)vectors.data);
}
