/* A caller's cmill_plaid_tokens, opened: rows, and the lengths of the documents that they make up.
 */
#ifndef CMILL_INDEX_TOKENS_H
#define CMILL_INDEX_TOKENS_H

#include "call/call.h"
#include "checkmill/plaid_index.h"
#include "index/kept_rows.h"

/* It refers to itself, so it must not be copied. */
typedef struct {
    row_source stored;
    row_source scaled; /* those, scaled if that was asked for */
    kept_rows kept;    /* zeros, unless some of those are left out */
    row_source rows;   /* what is then left: the tokens */
    row_share own;     /* this process's part of the tokens */
    npy_rows vector_files, length_files;
    bool normalizes, has_lengths;
    uint64_t stored_size; /* bytes */
    const int64_t *lengths;
    uint64_t document_count;
    const char *lengths_name;
} token_input;

/* Checks the headers and the width. Close the input even if this fails. */
cmill_status cmill_tokens_open(api_call *call, token_input *input,
                               const cmill_plaid_tokens *tokens);

void cmill_tokens_close(token_input *input);

/* Once `kept` is complete: from now on the tokens and the lengths are without the other rows. */
void cmill_tokens_use_kept_rows(const api_call *call, token_input *input);

static inline bool leaves_rows_out(const token_input *input) {
    return input->kept.all != NULL;
}

/* Such as "emb_2.npy: row 5 (105 of all the files)", as the start of a message. */
cmill_error cmill_name_stored_row(const token_input *input, uint64_t row);

#define VECTORS_CHANGED                                                                            \
    "the vectors changed while they were read; try again when nothing is writing them"

/* Fails unless there are lengths, none is negative, and they sum to the rows. */
cmill_status cmill_tokens_check_lengths(api_call *call, const token_input *input);

/* In float64, in an order that does not depend on the CPU. */
double cmill_row_length(const float *row, size_t width);

enum { LENGTHS_PER_READ = 2048 };

/* Starts as zeros but for `input`. */
typedef struct {
    const token_input *input;
    uint64_t documents, tokens; /* so far */
    uint64_t stored_rows;       /* so far, with those that are left out */
    double lengths[LENGTHS_PER_READ];
    bitmap_block block;
} length_reader;

/* For lengths that have been checked. Those so far never pass the rows, and the last ends on them.
 */
cmill_status cmill_next_length(length_reader *reader, uint64_t *length, cmill_error *error);

#endif
