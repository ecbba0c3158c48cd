/* Threads, mutexes and condition variables. The rest of the code uses these names, and never the
 * system's own. */
#ifndef CMILL_OS_THREAD_H
#define CMILL_OS_THREAD_H

#include "base/util.h"

#include <pthread.h>
#include <stdbool.h>

typedef pthread_t os_thread;
typedef pthread_mutex_t os_mutex;
typedef pthread_cond_t os_condition;

/* Mutexes and conditions are initialised by assigning these, which cannot fail. */
#define MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#define CONDITION_INITIALIZER PTHREAD_COND_INITIALIZER

/* Our kernels keep their buffers elsewhere, but a GPU driver runs its compiler on the stack. */
#define WORKER_STACK_SIZE MIB
#define DRIVER_STACK_SIZE (16 * MIB)

/* Starts a thread, and returns false if the system refuses. The thread, and any that it starts,
 * block every signal but their own faults, so the program's handlers run on the program's threads.
 * It starts in the default floating-point mode. If `thread` is NULL, it is detached. */
bool cmill_thread_start(os_thread *thread, uint64_t stack_size, void *(*task)(void *), void *state);

static inline void thread_join(os_thread thread) {
    pthread_join(thread, NULL);
}

static inline void mutex_lock(os_mutex *mutex) {
    pthread_mutex_lock(mutex);
}

static inline void mutex_unlock(os_mutex *mutex) {
    pthread_mutex_unlock(mutex);
}

static inline void mutex_destroy(os_mutex *mutex) {
    pthread_mutex_destroy(mutex);
}

/* Takes the mutex if it is free, and returns whether it did. */
static inline bool mutex_try_lock(os_mutex *mutex) {
    return pthread_mutex_trylock(mutex) == 0;
}

static inline void condition_signal(os_condition *condition) {
    pthread_cond_signal(condition);
}

static inline void condition_broadcast(os_condition *condition) {
    pthread_cond_broadcast(condition);
}

static inline void condition_destroy(os_condition *condition) {
    pthread_cond_destroy(condition);
}

static inline void condition_wait(os_condition *condition, os_mutex *mutex) {
    pthread_cond_wait(condition, mutex);
}

/* Waits like condition_wait, but for at most `seconds`. Returns false if the time ran out. */
bool cmill_condition_wait_for(os_condition *condition, os_mutex *mutex, double seconds);

#endif
