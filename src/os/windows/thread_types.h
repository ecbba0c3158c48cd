/* The types and small functions of os/thread.h, for Windows. They have the layout of Windows' own,
 * whose header would fill every file with its macros. */
#ifndef CMILL_OS_WINDOWS_THREAD_TYPES_H
#define CMILL_OS_WINDOWS_THREAD_TYPES_H

#include <stdbool.h>

typedef void *os_thread;

typedef struct {
    void *state;
} os_mutex;

typedef struct {
    void *state;
} os_condition;

#define MUTEX_INITIALIZER                                                                          \
    { 0 }
#define CONDITION_INITIALIZER                                                                      \
    { 0 }

/* The static library's symbols all have its prefix. */
#define thread_join cmill_thread_join
#define mutex_lock cmill_mutex_lock
#define mutex_unlock cmill_mutex_unlock
#define mutex_try_lock cmill_mutex_try_lock
#define condition_signal cmill_condition_signal
#define condition_broadcast cmill_condition_broadcast
#define condition_wait cmill_condition_wait

void thread_join(os_thread thread);
void mutex_lock(os_mutex *mutex);
void mutex_unlock(os_mutex *mutex);
bool mutex_try_lock(os_mutex *mutex);
void condition_signal(os_condition *condition);
void condition_broadcast(os_condition *condition);
void condition_wait(os_condition *condition, os_mutex *mutex);

/* Windows has nothing to release. */
static inline void mutex_destroy(os_mutex *mutex) {
    (void)mutex;
}

static inline void condition_destroy(os_condition *condition) {
    (void)condition;
}

#endif
