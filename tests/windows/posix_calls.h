/* Gives the C suites the few POSIX calls that they use and that Windows lacks. */
#ifndef CMILL_TESTS_WINDOWS_POSIX_CALLS_H
#define CMILL_TESTS_WINDOWS_POSIX_CALLS_H

#include <direct.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define O_CLOEXEC O_NOINHERIT
#define mkdir(path, mode) _mkdir(path)
#define setenv(name, value, replaces) _putenv_s(name, value)

/* MinGW-w64's mkstemp keeps the file to itself. */
#define mkstemp make_shared_file
int make_shared_file(char *pattern);

char *mkdtemp(char *pattern);
ssize_t pread(int file, void *to, size_t size, off_t offset);
ssize_t pwrite(int file, const void *from, size_t size, off_t offset);
int futimens(int file, const struct timespec times[2]);

/* This one also takes times before 1970, which Windows' own does not. */
struct tm *gmtime_r(const time_t *time, struct tm *parts);

#endif
