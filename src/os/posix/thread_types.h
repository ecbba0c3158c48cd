/* The types and small functions of os/thread.h, for POSIX systems. */
#ifndef CMILL_OS_POSIX_THREAD_TYPES_H
#define CMILL_OS_POSIX_THREAD_TYPES_H

#include <pthread.h>
#include <stdbool.h>

typedef pthread_t os_thread;
typedef pthread_mutex_t os_mutex;
typedef pthread_cond_t os_condition;

#define MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#define CONDITION_INITIALIZER PTHREAD_COND_INITIALIZER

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

#endif
