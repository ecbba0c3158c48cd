/* Splitting a command line, and reading its values. */
#ifndef CMILL_CLI_FRAMEWORK_ARGUMENTS_H
#define CMILL_CLI_FRAMEWORK_ARGUMENTS_H

#include "framework/command.h"

/* Sorts the words after the command's name into options and operands. With --help it stops there
 * and asks for nothing more. */
cmill_status split_arguments(invocation *use, char *const *words);

cmill_status check_required(const invocation *use);

/* The option whose name is the first `length` characters of `word`, or NULL. */
const option *find_option(const command *cmd, const char *word, size_t length);

/* The last of a repeat counts, unless the option's flags say otherwise. */
cmill_status note_option(invocation *use, given_option given);

/* NULL if the option was not given; "" for a switch. */
const char *option_value(const invocation *use, const char *name);

/* The path of an output, or NULL. "-" is refused. So is the file that standard error goes to, and
 * that of standard output if a JSON result will be printed. */
cmill_status read_output_path(const invocation *use, const char *name, const char **path);

/* Fails if the option names the file that standard error goes to, or that of standard output when
 * the command `prints_result`. What is printed there would be lost once the file is replaced. */
cmill_status check_not_standard_stream(const invocation *use, const char *name, bool prints_result);

/* Each of these leaves its output alone if the option was not given. */

/* Decimal, or hex after 0x. */
cmill_status read_integer(const invocation *use, const char *name, uint64_t least, uint64_t most,
                          uint64_t *value);
/* The same from 1 to 2^256 - 1, as big-endian bytes. */
cmill_status read_wide_integer(const invocation *use, const char *name, uint8_t value[32]);
cmill_status read_hex_integer(const invocation *use, const char *name, uint64_t *value);
cmill_status read_hex_32_bytes(const invocation *use, const char *name, uint8_t bytes[32]);
/* Bytes, with an optional K, M, G or T for powers of 1024. */
cmill_status read_size(const invocation *use, const char *name, uint64_t *bytes);
/* Finite and not zero. */
cmill_status read_real(const invocation *use, const char *name, double *value);
cmill_status read_seconds(const invocation *use, const char *name, double *seconds);
/* The position of the value among `choices`, which end with NULL. */
cmill_status read_choice(const invocation *use, const char *name, const char *const *choices,
                         size_t *index);

#endif
