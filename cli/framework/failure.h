/* Reports a failure, as a line on standard error and as an exit status. */
#ifndef CMILL_CLI_FRAMEWORK_FAILURE_H
#define CMILL_CLI_FRAMEWORK_FAILURE_H

#include "checkmill.h"

/* Switches failures to JSON if `words` contain --json-errors. Call it before the words are parsed,
 * so that a mistake among them is reported in JSON too. */
void choose_failure_form(char *const *words);

/* Switches failures to JSON. This is for --json-errors in a configuration file. */
void report_failures_as_json(void);

typedef struct {
    char text[2 * sizeof(cmill_error) + 200];
} failure_line;

/* Returns the line that reports a failure, with its newline. It allocates no memory, since memory
 * may be what has run out. */
failure_line format_failure(cmill_status status, const cmill_error *error);

/* Returns the exit status for a failure, which is any status but CMILL_OK and CMILL_CANCELLED. */
int exit_status_of(cmill_status status);

/* Names the files that the command is about to map into memory. If one of them is cut short while
 * it is read, the process then reports that and exits with EXIT_FAULT, instead of crashing. `other`
 * may be NULL. */
void expect_mapped_files(const char *path, const char *other);

#endif
