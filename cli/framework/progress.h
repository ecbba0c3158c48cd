/* Progress on standard error: a bar redrawn in place on a terminal, an occasional line elsewhere.
 */
#ifndef CMILL_CLI_FRAMEWORK_PROGRESS_H
#define CMILL_CLI_FRAMEWORK_PROGRESS_H

#include "checkmill.h"

/* Has `run` show its progress, unless `quiet`, and stop on a deferred signal. */
void attach_progress(cmill_run *run, bool quiet);

/* Takes the bar off the terminal, before anything else is printed. */
void clear_progress(void);

typedef struct {
    char text[48];
} figure_text;

/* Such as "93.1 M hashes/s". */
figure_text format_rate(double per_second, const char *unit);

/* Such as "2m 05s", rounded up. */
figure_text format_duration(double seconds);

#endif
