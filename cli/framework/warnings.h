/* Warnings: each goes to standard error once, and is kept for the JSON result. These are for the
 * main thread. */
#ifndef CMILL_CLI_FRAMEWORK_WARNINGS_H
#define CMILL_CLI_FRAMEWORK_WARNINGS_H

#include <jansson.h>

/* `message` is UTF-8. One that was given before is passed over. */
void print_warning(const char *message);

/* A new reference to the list of their texts, or NULL if memory ran out for any of them. */
json_t *warnings_as_json(void);

void forget_warnings(void);

#endif
