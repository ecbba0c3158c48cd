/* Runs the self-test with the library alone, for cross builds that lack the command's
 * dependencies. */
#include <checkmill.h>

#include <stdio.h>

int main(void) {
    cmill_error error;
    cmill_context *context;
    cmill_status status = cmill_context_create(NULL, &context, &error);
    if (status == CMILL_OK) status = cmill_device_selftest(context, 0, &error);
    cmill_context_destroy(context);
    puts(status == CMILL_OK ? "passed" : error.message);
    return status != CMILL_OK;
}
