/* The command that serves collections over HTTP. */
#ifndef CMILL_CLI_SERVE_SERVE_H
#define CMILL_CLI_SERVE_SERVE_H

#include "framework/command.h"

extern const command serve_command;

#endif
