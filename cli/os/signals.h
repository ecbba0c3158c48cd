/* How the command reacts to signals. A "stop signal" is SIGINT (Ctrl-C), SIGTERM or SIGHUP. On
 * Windows, Ctrl-Break stands for SIGTERM, and the closing of the console for SIGHUP. */
#ifndef CMILL_CLI_OS_SIGNALS_H
#define CMILL_CLI_OS_SIGNALS_H

#include <stdbool.h>

/* Installs the handlers. A stop signal then ends the process at once, with a status of 128 plus the
 * signal's number. A write to a closed pipe merely fails, so that a job outlives the reader of its
 * standard error. */
void handle_signals(void);

/* Makes stop signals only be recorded, for pending_stop_signal to return. A command calls this when
 * it has output files to clean up. */
void defer_stop_signals(void);

/* Makes stop signals end the process again. A command calls this once its output files are in
 * place, before it prints a long result. */
void stop_deferring_signals(void);

/* Works like defer_stop_signals, except that a further signal ends the process if it comes a second
 * or more after the first. This is for a command that takes a while to shut down. */
void defer_first_stop_signal(void);

/* Records that the command's output files are in place. If the command then fails or is stopped,
 * its message says that they were written. Either name may be NULL. */
void note_outputs_written(const char *name, const char *other);

/* Returns a sentence such as "out.npy is complete and has been written", or NULL if no output has
 * been recorded. */
const char *outputs_written(void);

/* Ends the process quietly by SIGPIPE, as is usual in a pipeline when the reader of standard output
 * has exited. It returns instead if outputs have been written, or if the parent process had SIGPIPE
 * ignored. */
void end_by_broken_pipe(void);

/* Returns the number of the stop signal that was recorded, or 0 if there was none. */
int pending_stop_signal(void);

/* Records a stop signal that another process of the same job has received. */
void note_stop_signal(int number);

/* Records whether a progress bar is on the terminal, so that a handler can erase it before it ends
 * the process. */
void note_progress_bar(bool visible);

/* Arranges that a failed read of a mapped file prints `line` to standard error and exits with
 * EXIT_FAULT, instead of crashing. `line` must stay valid until the process ends. */
void exit_on_mapped_file_fault(const char *line);

#endif
