/* Reads the performance counter, and sleeps on a timer. */
#include "os/windows/clock.h"

#include "base/util.h"

#include <windows.h>

double cmill_monotonic_seconds(void) {
    LARGE_INTEGER count, frequency;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    return (double)count.QuadPart / (double)frequency.QuadPart;
}

/* Sleep rounds up to the system's tick of about 16 ms, which is too long to leave a card idle. A
 * timer with high resolution does not, but needs version 1803 of Windows 10. */
void cmill_sleep_nanoseconds(uint64_t nanoseconds) {
    enum { HIGH_RESOLUTION = 2 }; /* CREATE_WAITABLE_TIMER_HIGH_RESOLUTION */
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION, TIMER_ALL_ACCESS);
    /* A negative time is counted from now, in steps of 100 ns. */
    const LARGE_INTEGER due = {.QuadPart = -(int64_t)divide_up(nanoseconds, 100)};
    if (timer && SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE))
        WaitForSingleObject(timer, INFINITE);
    else
        Sleep((DWORD)divide_up(nanoseconds, 1000000));
    if (timer) CloseHandle(timer);
}
