/* The first pass over the token vectors of documents or queries. It checks the length of every row,
 * so that a bad one is refused before any long work begins. */
#ifndef CMILL_INDEX_VALIDATE_H
#define CMILL_INDEX_VALIDATE_H

#include "index/row_buffers.h"
#include "index/tokens.h"

/* Stands for "none" where a row's number is expected. It is larger than any row's number. */
#define NO_ROW INT64_MAX

/* Lets the caller see the rows as they pass, which saves it a pass of its own. */
typedef struct {
    /* Is called from any thread with `count` checked rows in `buffers->rows`, of which the first is
     * token number `first`. It may overwrite `buffers->workspace`. */
    cmill_status (*visit)(const void *state, const row_buffers *buffers, uint64_t first,
                          size_t count, cmill_error *error);
    const void *state;
} batch_visitor;

typedef struct {
    const token_input *tokens;
    bool takes_any_length; /* true for queries; the rows of documents must have unit length */
    batch_visitor visitor; /* optional */
    uint64_t held;         /* bytes that the caller already holds against the budget */

    /* If the tokens are being normalized, a row of zeros is not an error. It draws a warning,
     * unless one of these two members is set. With `first_zero`, the pass stops at the first such
     * row, so the visitor does not see every row, and *first_zero gets its number or NO_ROW. */
    bool ignores_zeros;
    uint64_t *first_zero;
} validation_plan;

/* Returns the bytes of scratch that one thread needs to check these rows. */
uint64_t cmill_validation_scratch_size(const row_source *rows);

/* Checks this rank's share of the tokens. If any row is bad, the message names the first. */
cmill_status cmill_validate_rows(api_call *call, validation_plan plan);

#endif
