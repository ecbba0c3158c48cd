/* Shows progress on standard error. On a terminal it is a bar that is redrawn in place, and
 * elsewhere it is an occasional line. */
#ifndef CMILL_CLI_FRAMEWORK_PROGRESS_H
#define CMILL_CLI_FRAMEWORK_PROGRESS_H

#include "checkmill.h"

/* Gives `run` a callback that shows its progress, unless `quiet`, and that cancels it once a
 * deferred stop signal has arrived. */
void attach_progress(cmill_run *run, bool quiet);

/* Erases the bar from the terminal. Call it before printing anything else. */
void clear_progress(void);

typedef struct {
    char text[48];
} figure_text;

/* Formats a rate, such as "93.1 M hashes/s". */
figure_text format_rate(double per_second, const char *unit);

/* Formats a duration, such as "2m 05s". It rounds up to the next whole second. */
figure_text format_duration(double seconds);

#endif
