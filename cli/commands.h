/* The list of checkmill's commands. The parser, the help, the man page and the completions are all
 * made from it. */
#ifndef CMILL_CLI_COMMANDS_H
#define CMILL_CLI_COMMANDS_H

#include "framework/command.h"

/* The list ends with NULL. Commands that have the same first word are next to each other. */
extern const command *const all_commands[];

#endif
