/* Reads --config FILE, which gives further options as a `name = value` on each line. */
#ifndef CMILL_CLI_FRAMEWORK_CONFIG_FILE_H
#define CMILL_CLI_FRAMEWORK_CONFIG_FILE_H

#include "framework/command.h"

/* Adds the file's options to use->given, if a file was named. An option that is also on the command
 * line is skipped. No message about a line repeats its value, which may be a password. */
cmill_status read_config_file(invocation *use);

/* Frees the values that came from the file. */
void forget_config_file(invocation *use);

#endif
