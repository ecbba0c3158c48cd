/* The first pass over the tokens. It refuses a bad row before any long work, and gathers samples.
 */
#ifndef CMILL_INDEX_BUILD_VALIDATE_H
#define CMILL_INDEX_BUILD_VALIDATE_H

#include "index/build/build_context.h"
#include "index/build/draws.h"

/* It refers to itself, so it must not be copied. */
typedef struct {
    draw_plan draws;
    bool is_copied; /* unless it is all of the tokens, and they are quick to read again */
    spill copy;
    row_share own; /* the draws from this process's tokens, readable after the survey */
    draw_purpose purpose;
} token_sample;

/* For DRAW_TRAINING or DRAW_CALIBRATION. Release it with cmill_build_unspill on its copy. */
cmill_status cmill_sample_open(build_context *build_ctx, token_sample *sample,
                               draw_purpose purpose);

#define NO_ROW INT64_MAX

typedef struct {
    const token_input *tokens;
    bool takes_any_length; /* as of queries */
    const token_sample *samples;
    size_t sample_count;
    uint64_t held; /* against the budget */

    /* A row of zeros among tokens that are scaled is warned of, unless one of these is set. */
    bool ignores_zeros;
    uint64_t
        *first_zero; /* gets its number, or NO_ROW. It ends the survey, the samples unfinished */
} validation_plan;

uint64_t cmill_validation_scratch_size(const row_source *rows);

/* The message names the first bad row. */
cmill_status cmill_validate_rows(api_call *call, validation_plan plan);

#endif
