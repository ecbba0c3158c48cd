/* Prints each warning once on standard error, and keeps it for the JSON result. Only the main
 * thread may call these functions. */
#ifndef CMILL_CLI_FRAMEWORK_WARNINGS_H
#define CMILL_CLI_FRAMEWORK_WARNINGS_H

#include <jansson.h>

/* Prints a warning, unless the same one was printed before. `message` is UTF-8. */
void print_warning(const char *message);

/* Returns a new reference to the array of all the warnings, or NULL if memory ran out for any of
 * them. */
json_t *warnings_as_json(void);

/* Frees the warnings that were kept. */
void forget_warnings(void);

#endif
