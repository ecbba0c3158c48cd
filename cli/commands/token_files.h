/* The NPY files of token vectors and of their lengths, as a command line names them. */
#ifndef CMILL_CLI_COMMANDS_TOKEN_FILES_H
#define CMILL_CLI_COMMANDS_TOKEN_FILES_H

#include "framework/command.h"
#include "framework/patterns.h"

typedef struct {
    path_list vectors, lengths;
    cmill_plaid_tokens tokens; /* to pass to the library */
} token_files;

/* Expands `pattern` and the pattern of --lengths, and reads --normalize. Free `files` even if this
 * fails. */
cmill_status find_token_files(const invocation *use, const char *pattern, token_files *files);

/* It is harmless on a zeroed struct. */
void free_token_files(token_files *files);

/* Reads --nbits, and leaves *nbits unchanged if that was not given. */
cmill_status read_nbits(const invocation *use, uint32_t *nbits);

#endif
