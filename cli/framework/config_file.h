/* --config FILE: options from a file, a `name = value` on each line. */
#ifndef CMILL_CLI_FRAMEWORK_CONFIG_FILE_H
#define CMILL_CLI_FRAMEWORK_CONFIG_FILE_H

#include "framework/command.h"

/* Adds the file's options, if one was named, except those that the command line has too. No message
 * about a line repeats its value, which may be a password. */
cmill_status read_config_file(invocation *use);

void forget_config_file(invocation *use);

#endif
