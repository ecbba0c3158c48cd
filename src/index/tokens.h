/* Reads a caller's cmill_plaid_tokens: the token vectors, one to a row, and the lengths of the
 * documents or queries that they make up. */
#ifndef CMILL_INDEX_TOKENS_H
#define CMILL_INDEX_TOKENS_H

#include "assign/kernel.h"
#include "call/call.h"
#include "checkmill/plaid_index.h"
#include "index/kept_rows.h"

/* An input points into itself, so the struct must not be copied. */
typedef struct {
    row_source stored;  /* the rows as the caller gave them */
    row_source widened; /* the same rows, read faster if they are float16 */
    row_source scaled;  /* the same rows, at unit length if `normalizes` is set */
    kept_rows kept;     /* which of those are kept; zeroed unless rows of zeros are left out */
    row_source rows;    /* the tokens: the scaled rows that are kept */
    row_share own;      /* this rank's share of the tokens */
    const assign_kernel *kernel;
    npy_rows vector_files, length_files;
    bool normalizes, has_lengths;
    uint64_t stored_size;   /* of the stored rows, in bytes */
    const int64_t *lengths; /* NULL if they are in files */
    uint64_t document_count;
    const char *lengths_name; /* for messages */
} token_input;

/* Opens the vectors and the lengths, and checks the files' headers and the width. Close the input
 * even if this fails. */
cmill_status cmill_tokens_open(api_call *call, token_input *input,
                               const cmill_plaid_tokens *tokens);

void cmill_tokens_close(token_input *input);

/* Makes the tokens and the lengths skip the rows that are not in `kept`, which must be complete. */
void cmill_tokens_use_kept_rows(const api_call *call, token_input *input);

static inline bool leaves_rows_out(const token_input *input) {
    return input->kept.all != NULL;
}

/* Names a stored row for the start of a message, as in "emb_2.npy: row 5 (105 of all the files)".
 */
cmill_error cmill_name_stored_row(const token_input *input, uint64_t row);

#define VECTORS_CHANGED                                                                            \
    "the vectors changed while they were read; try again when nothing is writing them"

/* Fails unless there are lengths, none is negative, and they sum to the number of rows. */
cmill_status cmill_tokens_check_lengths(api_call *call, const token_input *input);

/* Returns a row's Euclidean length. It sums in float64, in an order that is the same on any CPU. */
double cmill_row_length(const float *row, size_t width);

enum { LENGTHS_PER_READ = 2048 };

/* Reads the documents' lengths in order. Set `input`, and leave the other members at zero. */
typedef struct {
    const token_input *input;
    uint64_t documents, tokens; /* how many have been passed so far */
    uint64_t stored_rows;       /* the same as `tokens`, but with the rows that are left out */
    double lengths[LENGTHS_PER_READ]; /* the last batch that was read from the files */
    bitmap_block block;
} length_reader;

/* Reads the next document's number of tokens, not counting rows that are left out. The lengths must
 * have passed cmill_tokens_check_lengths. It fails if their total no longer matches the number of
 * rows, which means that a file has changed. */
cmill_status cmill_next_length(length_reader *reader, uint64_t *length, cmill_error *error);

#endif
