/* Threads, mutexes and condition variables. The rest of the code uses these names, and never the
 * system's own. */
#ifndef CMILL_OS_THREAD_H
#define CMILL_OS_THREAD_H

#include "base/util.h"

#include <stdbool.h>

/* These define the types os_thread, os_mutex and os_condition, and these functions:
 *
 *   thread_join
 *   mutex_lock, mutex_unlock, mutex_destroy
 *   mutex_try_lock, which takes the mutex if it is free and returns whether it did
 *   condition_wait, condition_signal, condition_broadcast, condition_destroy
 *
 * Mutexes and conditions are initialised by assigning MUTEX_INITIALIZER and CONDITION_INITIALIZER,
 * which cannot fail. */
#ifdef _WIN32
#include "os/windows/thread_types.h"
#else
#include "os/posix/thread_types.h"
#endif

/* Our kernels keep their buffers elsewhere, but a GPU driver runs its compiler on the stack. */
#define WORKER_STACK_SIZE MIB
#define DRIVER_STACK_SIZE (16 * MIB)

/* Starts a thread, and returns false if the system refuses. The thread, and any that it starts,
 * block every signal but their own faults, so the program's handlers run on the program's threads.
 * It starts in the default floating-point mode. If `thread` is NULL, it is detached. */
bool cmill_thread_start(os_thread *thread, uint64_t stack_size, void *(*task)(void *), void *state);

/* Waits like condition_wait, but for at most `seconds`. Returns false if the time ran out. */
bool cmill_condition_wait_for(os_condition *condition, os_mutex *mutex, double seconds);

#endif
