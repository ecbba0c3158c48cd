/* Formats a failure as text or as JSON, and chooses its exit status. */
#include "framework/failure.h"

#include "base/error.h"
#include "os/process.h"
#include "os/signals.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool as_json;

void choose_failure_form(char *const *words) {
    for (; *words && strcmp(*words, "--") != 0; words++)
        if (strcmp(*words, "--json-errors") == 0) as_json = true;
}

void report_failures_as_json(void) {
    as_json = true;
}

static const char *status_name(cmill_status status) {
    switch (status) {
    case CMILL_ERROR_INPUT: return "input";
    case CMILL_ERROR_BUDGET: return "budget";
    case CMILL_ERROR_TOO_LARGE: return "too_large";
    case CMILL_ERROR_MEMORY: return "memory";
    case CMILL_ERROR_IO: return "io";
    case CMILL_ERROR_DEVICE: return "device";
    default: return "other";
    }
}

static const char *cause_name(cmill_cause cause) {
    switch (cause) {
    case CMILL_CAUSE_ARGUMENT: return "argument";
    case CMILL_CAUSE_BAD_ROW: return "bad_row";
    case CMILL_CAUSE_MISSING: return "missing";
    case CMILL_CAUSE_FORBIDDEN: return "forbidden";
    case CMILL_CAUSE_EXISTS: return "exists";
    case CMILL_CAUSE_BUSY: return "busy";
    case CMILL_CAUSE_DAMAGED: return "damaged";
    case CMILL_CAUSE_LATER_FORMAT: return "later_format";
    case CMILL_CAUSE_CHANGED: return "changed";
    case CMILL_CAUSE_NO_SPACE: return "no_space";
    case CMILL_CAUSE_UNKNOWN_ID: return "unknown_id";
    case CMILL_CAUSE_UNKNOWN_KEY: return "unknown_key";
    default: return "other";
    }
}

/* Copies a message as the contents of a JSON string. A message is UTF-8 without control characters,
 * so only two characters need an escape. `to` must have twice the room of `message`. */
static void escape_for_json(char *to, const char *message) {
    for (; *message; message++) {
        if (*message == '"' || *message == '\\') *to++ = '\\';
        *to++ = *message;
    }
    *to = '\0';
}

failure_line format_failure(cmill_status status, const cmill_error *error) {
    failure_line line;
    const char *subject = status == CMILL_ERROR_BUDGET ? "--memory: " : "";
    if (!as_json) {
        snprintf(line.text, sizeof line.text, "checkmill: %s%s\n", subject, error->message);
        return line;
    }
    char message[2 * sizeof error->message];
    escape_for_json(message, error->message);
    const int64_t row = cmill_error_row(error);
    char row_text[24] = "null";
    if (row >= 0) snprintf(row_text, sizeof row_text, "%" PRId64, row);
    snprintf(line.text, sizeof line.text,
             "{\"error\": \"%s%s\", \"status\": \"%s\", \"cause\": \"%s\", \"row\": %s}\n", subject,
             message, status_name(status), cause_name(cmill_error_cause(error)), row_text);
    return line;
}

int exit_status_of(cmill_status status) {
    const bool lacks_memory = status == CMILL_ERROR_BUDGET || status == CMILL_ERROR_TOO_LARGE ||
                              status == CMILL_ERROR_MEMORY;
    return status == CMILL_ERROR_INPUT || lacks_memory ? EXIT_BAD_INPUT : EXIT_FAULT;
}

void expect_mapped_files(const char *path, const char *other) {
    cmill_error error;
    const cmill_status status = FAIL_CHANGED(
        &error,
        PATH_FORMAT "%s" PATH_FORMAT " was cut short, or its disk failed, while it was read; "
                    "try again when nothing is writing it",
        path, other ? " or " : "", other ? other : "");
    /* The line is formatted ahead, because a signal handler could not do it safely. */
    static failure_line line;
    line = format_failure(status, &error);
    exit_on_mapped_file_fault(line.text);
}
