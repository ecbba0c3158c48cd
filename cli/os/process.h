/* The process itself: its exit statuses, its id, the CPUs that it may run on, and replacing it with
 * a fresh run of the same program. */
#ifndef CMILL_CLI_OS_PROCESS_H
#define CMILL_CLI_OS_PROCESS_H

#include "checkmill/core.h"

enum {
    EXIT_NO = 1,         /* The command worked, and its answer is no. */
    EXIT_BAD_INPUT = 2,  /* The user has to change the options or the input. */
    EXIT_FAULT = 3,      /* A device, a server or a disk failed. */
    EXIT_SIGNALLED = 128 /* The number of the signal is added to this. */
};

/* Ends the process without running exit handlers or flushing streams. A signal handler may call
 * it. */
_Noreturn void exit_without_cleanup(int exit_status);

long process_id(void);

/* Returns a hash of the set of CPUs that this process may run on, so that processes can tell
 * whether they share the same set. Returns 0 if the system does not say, or if the set does not
 * have exactly `expected_count` CPUs. */
uint64_t hash_of_allowed_cpus(uint32_t expected_count);

/* Records which files are open, since only those are to stay open across restart_process. Call it
 * before the program opens any file of its own or loads a driver. */
void note_inherited_files(void);

/* Replaces this process with a fresh run of the same program, which keeps the process id.
 * `arguments` start with the program's name and end with NULL. `setting` has the form NAME=VALUE,
 * and is added to the environment in place of any variable of that name.
 *
 * The function returns only if it fails: with CMILL_ERROR_MEMORY if it could not copy the
 * environment, and otherwise with CMILL_ERROR_IO. */
cmill_status restart_process(char *const *arguments, char *setting, cmill_error *error);

#endif
