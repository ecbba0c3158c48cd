/* Implements the suites' POSIX calls with those of Windows. */
#include "posix_calls.h"

#include <errno.h>
#include <io.h>
#include <pthread.h>
#include <string.h>
#include <windows.h>

/* The suites write binary files without saying so. */
__attribute__((constructor)) static void make_files_binary(void) {
    _set_fmode(O_BINARY);
}

int make_shared_file(char *pattern) {
    if (_mktemp_s(pattern, strlen(pattern) + 1) != 0) return -1;
    return _open(pattern, O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
}

char *mkdtemp(char *pattern) {
    return _mktemp_s(pattern, strlen(pattern) + 1) == 0 && _mkdir(pattern) == 0 ? pattern : NULL;
}

ssize_t pread(int file, void *to, size_t size, off_t offset) {
    return _lseeki64(file, offset, SEEK_SET) < 0 ? -1 : _read(file, to, (unsigned)size);
}

ssize_t pwrite(int file, const void *from, size_t size, off_t offset) {
    return _lseeki64(file, offset, SEEK_SET) < 0 ? -1 : _write(file, from, (unsigned)size);
}

static FILETIME file_time_of(struct timespec time) {
    const int64_t seconds_from_1601_to_1970 = 11644473600;
    const int64_t steps = (time.tv_sec + seconds_from_1601_to_1970) * 10000000 + time.tv_nsec / 100;
    return (FILETIME){(DWORD)steps, (DWORD)(steps >> 32)};
}

int futimens(int file, const struct timespec times[2]) {
    const FILETIME read = file_time_of(times[0]), written = file_time_of(times[1]);
    return SetFileTime((HANDLE)_get_osfhandle(file), NULL, &read, &written) ? 0 : -1;
}

/* The calendar repeats itself every 400 years, so the time is moved into a range that works. */
struct tm *gmtime_r(const time_t *time, struct tm *parts) {
    const time_t cycle = (time_t)146097 * 86400, rest = (*time % cycle + cycle) % cycle;
    if (gmtime_s(parts, &rest) != 0) return NULL;
    parts->tm_year += (int)((*time - rest) / cycle) * 400;
    return parts;
}

struct test_thread {
    HANDLE handle;
    void *(*task)(void *);
    void *state, *result;
};

static DWORD WINAPI run_thread(void *argument) {
    pthread_t self = argument;
    self->result = self->task(self->state);
    return 0;
}

int pthread_create(pthread_t *thread, const void *attributes, void *(*task)(void *), void *state) {
    (void)attributes;
    *thread = malloc(sizeof **thread);
    if (!*thread) return ENOMEM;
    **thread = (struct test_thread){.task = task, .state = state};
    (*thread)->handle = CreateThread(NULL, 0, run_thread, *thread, 0, NULL);
    return (*thread)->handle ? 0 : EAGAIN;
}

int pthread_join(pthread_t thread, void **result) {
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
    if (result) *result = thread->result;
    free(thread);
    return 0;
}
