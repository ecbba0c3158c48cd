/* Threads, slim locks and condition variables, on Windows. */
#include "os/thread.h"

#include "os/windows/win32.h"

#include <math.h>
#include <process.h>
#include <stdatomic.h>
#include <stdlib.h>

_Static_assert(sizeof(os_mutex) == sizeof(SRWLOCK), "a mutex is a slim lock");
_Static_assert(sizeof(os_condition) == sizeof(CONDITION_VARIABLE), "the layouts must agree");

/* Windows 10 keeps all of a process's threads in one group of CPUs unless they are moved. So each
 * new thread goes to the group of the next CPU in turn. */
static void move_to_next_group(void) {
    static atomic_uint started;
    DWORD cpu = (atomic_fetch_add(&started, 1) + 1) % GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    GROUP_AFFINITY affinity = {0};
    for (; affinity.Group + 1 < GetActiveProcessorGroupCount(); affinity.Group++) {
        if (cpu < GetActiveProcessorCount(affinity.Group)) break;
        cpu -= GetActiveProcessorCount(affinity.Group);
    }
    affinity.Mask = UINT64_MAX >> (64 - GetActiveProcessorCount(affinity.Group));
    SetThreadGroupAffinity(GetCurrentThread(), &affinity, NULL);
}

typedef struct {
    void *(*task)(void *);
    void *state;
} thread_start;

static unsigned __stdcall run_thread(void *argument) {
    const thread_start start = *(thread_start *)argument;
    free(argument);
    cmill_float_mode_reset(NULL);
    if (cmill_may_use_all_groups()) move_to_next_group();
    start.task(start.state);
    return 0;
}

bool cmill_thread_start(os_thread *thread, uint64_t stack_size, void *(*task)(void *),
                        void *state) {
    thread_start *start = malloc(sizeof *start);
    if (!start) return false;
    *start = (thread_start){task, state};
    HANDLE handle = (HANDLE)_beginthreadex(NULL, (unsigned)stack_size, run_thread, start,
                                           STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (!handle)
        free(start);
    else if (thread)
        *thread = handle;
    else
        CloseHandle(handle);
    return handle != NULL;
}

void thread_join(os_thread thread) {
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}

void mutex_lock(os_mutex *mutex) {
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void mutex_unlock(os_mutex *mutex) {
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

bool mutex_try_lock(os_mutex *mutex) {
    return TryAcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void condition_signal(os_condition *condition) {
    WakeConditionVariable((CONDITION_VARIABLE *)condition);
}

void condition_broadcast(os_condition *condition) {
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

void condition_wait(os_condition *condition, os_mutex *mutex) {
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex, INFINITE, 0);
}

bool cmill_condition_wait_for(os_condition *condition, os_mutex *mutex, double seconds) {
    const DWORD milliseconds = (DWORD)fmin(fmax(ceil(seconds * 1000), 0), INFINITE - 1);
    return SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex,
                                     milliseconds, 0);
}
