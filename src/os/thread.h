/* Starting the library's threads, and waiting with a time limit. */
#ifndef CMILL_OS_THREAD_H
#define CMILL_OS_THREAD_H

#include "base/util.h"

#include <pthread.h>
#include <stdbool.h>

/* Our kernels keep their buffers elsewhere, but a GPU driver runs its compiler on the stack. */
#define WORKER_STACK_SIZE MIB
#define DRIVER_STACK_SIZE (16 * MIB)

/* The thread, and any that it starts, block every signal but their own faults, so the program's
 * handlers run on its threads. It starts in the default floating-point mode. With `thread` NULL it
 * is detached. */
bool cmill_thread_start(pthread_t *thread, uint64_t stack_size, void *(*task)(void *), void *state);

/* False if the time ran out. */
bool cmill_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds);

#endif
