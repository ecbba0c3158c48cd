/* How the command stops when it is told to. */
#ifndef CMILL_CLI_OS_SIGNALS_H
#define CMILL_CLI_OS_SIGNALS_H

#include <stdbool.h>

enum { EXIT_NO = 1, EXIT_BAD_INPUT = 2, EXIT_FAULT = 3, EXIT_SIGNALLED = 128 };

/* From now on Ctrl-C, SIGTERM and SIGHUP end the process at once, with 128 plus the signal. A
 * write to a closed pipe only fails, so that a job outlives the reader of its standard error. */
void handle_signals(void);

/* For a command with output files to clean up: from now on those signals are only noted. */
void defer_stop_signals(void);

/* Once those files are in place, before a long result is printed. */
void stop_deferring_signals(void);

/* For a command that winds down: the same, but one that comes a second or more after the first ends
 * the process. */
void defer_first_stop_signal(void);

/* For a command whose output files are in place. However it fails or is stopped from now on, its
 * message says so. Either name may be NULL. */
void note_outputs_written(const char *name, const char *other);

/* Such as "out.npy is complete and has been written", or NULL if nothing has been. */
const char *outputs_written(void);

/* For when the reader of standard output has left: ends the process quietly by SIGPIPE, as is usual
 * in a pipeline. It returns if outputs have been written, or if the parent had SIGPIPE ignored. */
void end_by_broken_pipe(void);

/* The signal that was noted, or 0. */
int pending_stop_signal(void);

/* For one that another process of the job has noted. */
void note_stop_signal(int number);

/* Says whether a progress bar is on the terminal, for a sudden exit to wipe. */
void note_progress_bar(bool visible);

#define WIPE_LINE "\r\033[K"

/* A mapped file that is cut short raises SIGBUS; makes that a message and EXIT_FAULT. `other` may
 * be NULL. */
void expect_mapped_files(const char *path, const char *other);

#endif
