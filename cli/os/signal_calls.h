/* The two halves of signal handling: signals.c decides what happens, and posix/signal_calls.c or
 * windows/signal_calls.c deals with the system. Nothing else includes this header. */
#ifndef CMILL_CLI_OS_SIGNAL_CALLS_H
#define CMILL_CLI_OS_SIGNAL_CALLS_H

/* The system's handlers call these two. The first returns if the signal has only been recorded. */
void on_stop_signal(int number);
_Noreturn void on_mapped_file_fault(void);

/* Has on_mapped_file_fault called when a read of a mapped file fails. */
void handle_mapped_file_faults(void);

/* Ends the process as a broken pipe usually does, unless its parent has asked otherwise. */
void raise_broken_pipe(void);

/* Writes to standard error without stdio, as a handler must. */
void write_to_stderr(const char *text);

#endif
