/* Turns the patterns of vectors and of lengths into the tokens that the library takes. */
#include "commands/token_files.h"

#include "framework/arguments.h"

cmill_status find_token_files(const invocation *use, const char *pattern, token_files *files) {
    *files = (token_files){0};
    TRY(expand_pattern(&files->vectors, pattern, use->error));
    TRY(expand_pattern(&files->lengths, option_value(use, "--lengths"), use->error));
    files->tokens = (cmill_plaid_tokens){.struct_size = sizeof files->tokens,
                                         .vector_files = files->vectors.paths,
                                         .vector_file_count = files->vectors.count,
                                         .length_files = files->lengths.paths,
                                         .length_file_count = files->lengths.count,
                                         .normalize = option_value(use, "--normalize") != NULL};
    return CMILL_OK;
}

void free_token_files(token_files *files) {
    free_path_list(&files->vectors);
    free_path_list(&files->lengths);
}

cmill_status read_nbits(const invocation *use, uint32_t *nbits) {
    if (!option_value(use, "--nbits")) return CMILL_OK;
    size_t doublings = 0; /* The place of the value among its choices is its logarithm. */
    TRY(read_choice(use, "--nbits", (const char *[]){"1", "2", "4", "8", NULL}, &doublings));
    *nbits = 1U << doublings;
    return CMILL_OK;
}
