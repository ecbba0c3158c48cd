/* The process itself: its arguments, exit statuses and id, the CPUs that it may run on, and
 * replacing it with a fresh run of the same program. */
#ifndef CMILL_CLI_OS_PROCESS_H
#define CMILL_CLI_OS_PROCESS_H

#include "checkmill/core.h"

enum {
    EXIT_NO = 1,         /* The command worked, and its answer is no. */
    EXIT_BAD_INPUT = 2,  /* The user has to change the options or the input. */
    EXIT_FAULT = 3,      /* A device, a server or a disk failed. */
    EXIT_SIGNALLED = 128 /* The number of the signal is added to this. */
};

/* Call this first. It returns the arguments of `main`, or NULL if memory ran out. On Windows, it
 * converts them to UTF-8, allows large pages, and turns off error dialogs and the search for DLLs
 * in the current folder. */
char **start_process(char **arguments);

/* Ends the process without running exit handlers or flushing streams. A signal handler may call
 * it. */
_Noreturn void exit_without_cleanup(int exit_status);

/* Returns the id of the process that the user started. */
long process_id(void);

/* Returns a hash of the set of CPUs that this process may run on, so that processes can tell
 * whether they share the same set. Returns 0 if the system does not say, or if the set does not
 * have exactly `expected_count` CPUs. */
uint64_t hash_of_allowed_cpus(uint32_t expected_count);

/* Call this before the program opens any file of its own or loads a driver, if it may later call
 * restart_process. On POSIX systems it records which files are open, since only those are to stay
 * open. On Windows it runs the program again as a child process, and returns only in the child. */
void prepare_for_restart(void);

/* Replaces this process with a fresh run of the same program, which has the same process_id.
 * `arguments` start with the program's name and end with NULL. `setting` has the form NAME=VALUE,
 * and is added to the environment in place of any variable of that name.
 *
 * The function returns only if it fails: with CMILL_ERROR_MEMORY if it could not copy the
 * environment, and otherwise with CMILL_ERROR_IO. */
cmill_status restart_process(char *const *arguments, char *setting, cmill_error *error);

#endif
