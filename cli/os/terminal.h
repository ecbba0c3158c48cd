/* The three standard streams, and the terminal that standard error may be connected to. */
#ifndef CMILL_CLI_OS_TERMINAL_H
#define CMILL_CLI_OS_TERMINAL_H

#include <stdbool.h>

/* Printing this erases the line that the cursor is on, and moves the cursor to its start. */
#define WIPE_LINE "\r\033[K"

/* Opens a placeholder for each standard stream that is closed. Otherwise the first file opened
 * would take that stream's place, and progress or results would be written into the file. Every
 * write to a placeholder still fails.
 *
 * On Windows, it makes the streams binary, and has the console take UTF-8 and escape sequences
 * until the process ends. */
void prepare_standard_streams(void);

/* Discards everything that is printed to standard output from here on. Returns false if it
 * cannot. */
bool discard_standard_output(void);

/* Returns whether standard error is a terminal that can move its cursor. */
bool can_redraw(void);

typedef struct {
    int columns, rows;
} terminal_size;

enum { DEFAULT_COLUMNS = 80, DEFAULT_ROWS = 24 };

/* Returns the size of the terminal on standard error, or the default if that is not known. */
terminal_size measure_terminal(void);

#endif
