/* How a failure is told: as a line on standard error, and as an exit status. */
#ifndef CMILL_CLI_FRAMEWORK_FAILURE_H
#define CMILL_CLI_FRAMEWORK_FAILURE_H

#include "checkmill.h"

/* Has failures told as JSON from now on, if `words` hold --json-errors. It looks at them before
 * they are parsed, so that a mistake among them is told that way too. */
void choose_failure_form(char *const *words);

/* The same for the option in a config file. */
void tell_failures_as_json(void);

typedef struct {
    char text[2 * sizeof(cmill_error) + 200];
} failure_line;

/* The line, with its line end. This needs no memory, which may be what has run out. */
failure_line format_failure(cmill_status status, const cmill_error *error);

/* For any status but CMILL_OK and CMILL_CANCELLED. */
int exit_status_of(cmill_status status);

/* Names the files that the command is about to map into memory. If one of them is cut short while
 * it is read, the process then reports that and exits with EXIT_FAULT, instead of crashing. `other`
 * may be NULL. */
void expect_mapped_files(const char *path, const char *other);

#endif
