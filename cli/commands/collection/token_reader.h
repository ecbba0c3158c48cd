/* Reads the NPY files of some documents or queries, for the calls that take them one at a time. */
#ifndef CMILL_CLI_COMMANDS_COLLECTION_TOKEN_READER_H
#define CMILL_CLI_COMMANDS_COLLECTION_TOKEN_READER_H

#include "checkmill.h"
#include "format/npy_rows.h"

typedef struct {
    npy_rows vectors, lengths;
    uint64_t *starts; /* each one's first row, and then the number of rows */
    /* These describe the one that was read last. */
    cmill_plaid_tokens one;
    cmill_matrix matrix;
    int64_t length;
    float *rows;
} token_reader;

/* Opens the files and reads their headers. Close the reader even if this fails. It must not be
 * moved afterwards. */
cmill_status open_token_reader(token_reader *reader, const cmill_plaid_tokens *files,
                               cmill_error *error);

/* Reads the lengths, and fills in reader->starts. */
cmill_status read_token_starts(token_reader *reader, cmill_error *error);

/* Reads the vectors of one document or query into reader->one. It needs the starts. */
cmill_status read_tokens_of(token_reader *reader, uint64_t number, cmill_error *error);

/* It is harmless on a zeroed struct. */
void close_token_reader(token_reader *reader);

#endif
