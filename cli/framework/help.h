/* --help, made from the tables that the parser uses. */
#ifndef CMILL_CLI_FRAMEWORK_HELP_H
#define CMILL_CLI_FRAMEWORK_HELP_H

#include "framework/command.h"

/* In the form of options, with no dashes. */
extern const option environment_variables[], exit_statuses[];

typedef struct {
    char text[256];
} usage_line;

/* The command with its operands and required options. */
usage_line usage_of(const command *cmd);

/* Lists the commands whose names start with `family`, which may be "". They end with NULL. */
void print_overview(const command *const *commands, const char *family);

void print_command_help(const command *cmd);

#endif
