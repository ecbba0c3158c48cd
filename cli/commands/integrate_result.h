/* Prints the result of the command `integrate`. */
#ifndef CMILL_CLI_COMMANDS_INTEGRATE_RESULT_H
#define CMILL_CLI_COMMANDS_INTEGRATE_RESULT_H

#include "framework/command.h"

typedef struct {
    const char *rule;
    cmill_integral integral;
    cmill_integral_results *array; /* NULL if the values went to a file */
} integrate_result;

/* Prints the result as text or as JSON. On a terminal it also says what gave the value. */
cmill_status print_integral(const invocation *use, const integrate_result *result);

#endif
