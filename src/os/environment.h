/* Reads environment variables. */
#ifndef CMILL_OS_ENVIRONMENT_H
#define CMILL_OS_ENVIRONMENT_H

/* Returns the value of a variable, or NULL if it is unset or empty. On Windows the value is UTF-8,
 * which getenv's is not. */
const char *cmill_environment(const char *name);

#endif
