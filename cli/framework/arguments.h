/* Splits a command line into options and operands, and parses the values of the options. */
#ifndef CMILL_CLI_FRAMEWORK_ARGUMENTS_H
#define CMILL_CLI_FRAMEWORK_ARGUMENTS_H

#include "framework/command.h"

/* Sorts the words after the command's name into use->given and use->operands. It stops at --help,
 * and does not look at the words after that. */
cmill_status split_arguments(invocation *use, char *const *words);

/* Fails if a required operand or option is missing. */
cmill_status check_required(const invocation *use);

/* Returns the option whose name or alias is the first `length` characters of `word`, or NULL. */
const option *find_option(const command *cmd, const char *word, size_t length);

/* Adds an option to use->given. A repeat replaces the earlier value, unless the option's flags say
 * otherwise. */
cmill_status note_option(invocation *use, given_option given);

/* Returns an option's value, which is "" for a switch, or NULL if the option was not given. */
const char *option_value(const invocation *use, const char *name);

/* Reads an option that names an output file, and sets *path to NULL if it was not given. It refuses
 * "-" and the file that standard error goes to. If a JSON result will be printed, it also refuses
 * the file that standard output goes to. */
cmill_status read_output_path(const invocation *use, const char *name, const char **path);

/* Fails if the option names the file that standard error goes to, or that of standard output when
 * the command `prints_result`. What is printed there would be lost once the file is replaced. */
cmill_status check_not_standard_stream(const invocation *use, const char *name, bool prints_result);

/* Each function below parses the value of the option `name`. If the option was not given, it
 * succeeds and leaves its output unchanged. */

/* Reads a whole number from `min` to `max`, in decimal or in hex after 0x. */
cmill_status read_integer(const invocation *use, const char *name, uint64_t min, uint64_t max,
                          uint64_t *value);
/* Reads a whole number from 1 to 2^256 - 1, in decimal or in hex after 0x, as big-endian bytes. */
cmill_status read_wide_integer(const invocation *use, const char *name, uint8_t value[32]);
/* Reads a 64-bit number in hex, with or without 0x. */
cmill_status read_hex_integer(const invocation *use, const char *name, uint64_t *value);
/* Reads exactly 64 hex digits, with or without 0x. */
cmill_status read_hex_32_bytes(const invocation *use, const char *name, uint8_t bytes[32]);
/* Reads a number of bytes, which may end with K, M, G or T for a power of 1024. */
cmill_status read_size(const invocation *use, const char *name, uint64_t *bytes);
/* Reads a number that is finite and not zero. */
cmill_status read_real(const invocation *use, const char *name, double *value);
/* Reads a number of seconds that is above 0 and at most 1e9. */
cmill_status read_seconds(const invocation *use, const char *name, double *seconds);
/* Reads one of the words in `choices`, which end with NULL, and sets *index to its position. */
cmill_status read_choice(const invocation *use, const char *name, const char *const *choices,
                         size_t *index);

#endif
