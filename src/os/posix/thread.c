/* Starts POSIX threads with a known signal mask and floating-point mode, and times waits on
 * conditions. */
#include "os/thread.h"

#include "checkmill/core.h"

#include <signal.h>
#include <time.h>

bool cmill_thread_start(os_thread *thread, uint64_t stack_size, void *(*task)(void *),
                        void *state) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return false;
    pthread_attr_setstacksize(&attributes, stack_size);
    if (!thread) pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    /* A new thread inherits its starter's signal mask and floating-point mode. So both are set here
     * for the moment of creation, and then restored. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    static const int faults[] = {SIGBUS, SIGSEGV, SIGFPE, SIGILL};
    for (size_t i = 0; i < COUNT_OF(faults); i++) sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    cmill_float_mode starters_mode;
    cmill_float_mode_reset(&starters_mode);
    pthread_t detached;
    const bool started = pthread_create(thread ? thread : &detached, &attributes, task, state) == 0;
    cmill_float_mode_restore(&starters_mode);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

bool cmill_condition_wait_for(os_condition *condition, os_mutex *mutex, double seconds) {
    const long nanoseconds = 1000000000;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline); /* macOS can time a wait by no other clock. */
    deadline.tv_nsec += (long)(seconds * 1e9);
    deadline.tv_sec += deadline.tv_nsec / nanoseconds;
    deadline.tv_nsec %= nanoseconds;
    return pthread_cond_timedwait(condition, mutex, &deadline) == 0;
}
