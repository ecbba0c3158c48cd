/* Prints --help, from the same tables that the parser uses. */
#ifndef CMILL_CLI_FRAMEWORK_HELP_H
#define CMILL_CLI_FRAMEWORK_HELP_H

#include "framework/command.h"

/* These two lists have the type of options so that the same code can print them. Each ends with an
 * empty entry. */
extern const option environment_variables[], exit_statuses[];

typedef struct {
    char text[256];
} usage_line;

/* Returns a line that shows the command with its operands and its required options. */
usage_line usage_of(const command *cmd);

/* Prints the general help. It lists those of `commands` whose names start with `family`, which may
 * be empty. `commands` ends with NULL. */
void print_overview(const command *const *commands, const char *family);

/* Prints a command's summary, usage and options. */
void print_command_help(const command *cmd);

#endif
