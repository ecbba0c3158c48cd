/* The calls on open files, for POSIX systems. */
#define _GNU_SOURCE /* O_PATH, O_TMPFILE, fallocate, sync_file_range */
#include "os/file_calls.h"

#include "base/util.h"
#include "os/path.h"
#include "os/posix/stat_facts.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* Reading a folder's files needs no permission to list it, so it is opened without asking for that
 * permission where the system allows. */
#if defined(O_PATH)
#define FOLDER_ACCESS O_PATH
#elif defined(O_SEARCH)
#define FOLDER_ACCESS O_SEARCH
#else
#define FOLDER_ACCESS O_RDONLY
#endif

/* Larger reads and writes are cut short, because macOS refuses one of 2 GiB. */
#define MAX_TRANSFER (1024 * MIB)

/* ---- Opening and closing ---- */

static const int flags_of[] = {[ACCESS_READ] = O_RDONLY | O_NONBLOCK | O_NOCTTY,
                               [ACCESS_WRITE] = O_WRONLY,
                               [ACCESS_WRITE_OR_CREATE] = O_WRONLY | O_CREAT,
                               [ACCESS_LOCK] = O_WRONLY | O_NOFOLLOW | O_NONBLOCK,
                               [ACCESS_LOCK_OR_CREATE] = O_RDWR | O_CREAT | O_NOFOLLOW,
                               [ACCESS_FOLDER] = FOLDER_ACCESS | O_NONBLOCK};

file_handle cmill_fs_open(const char *path, file_access access) {
    return open(path, flags_of[access] | O_CLOEXEC, 0666);
}

file_handle cmill_fs_open_in(file_handle folder, const char *name) {
    return openat(folder, name, flags_of[ACCESS_READ] | O_CLOEXEC);
}

file_handle cmill_fs_open_device(const char *path) {
    struct stat facts;
    if (stat(path, &facts) == 0 && S_ISCHR(facts.st_mode)) {
        const int file = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
        if (file < 0 || lseek(file, 0, SEEK_SET) == 0) return file;
        close(file);
    }
    errno = ESPIPE;
    return NO_FILE;
}

/* Setting the permissions fails only where the file system has none. */
static file_handle with_permissions_of(const char *model, file_handle file) {
    struct stat facts;
    if (file >= 0 && model && stat(model, &facts) == 0) (void)fchmod(file, facts.st_mode & 0777);
    return file;
}

file_handle cmill_fs_create(const char *path, const char *model) {
    return with_permissions_of(model, open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
}

typedef struct {
    char text[32];
} descriptor_path;

/* Returns the link through which Linux lets an open file that has no name be given one. */
static descriptor_path path_of_descriptor(int descriptor) {
    descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

file_handle cmill_fs_create_unnamed(const char *folder, const char *model) {
#ifdef O_TMPFILE
    const int file = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
    if (file < 0) return NO_FILE;
    if (access(path_of_descriptor(file).text, F_OK) == 0) return with_permissions_of(model, file);
    close(file); /* Without /proc, it could never be given a name. */
#else
    (void)folder;
    (void)model;
#endif
    errno = ENOTSUP;
    return NO_FILE;
}

bool cmill_fs_give_name(file_handle file, const char *path) {
    return linkat(AT_FDCWD, path_of_descriptor(file).text, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

file_handle cmill_fs_create_temporary(const char *folder) {
    char path[PATH_CAPACITY];
    const int file = cmill_join_path(path, folder, "checkmill-XXXXXX") ? mkstemp(path) : NO_FILE;
    if (file < 0) return NO_FILE;
    unlink(path);
    fcntl(file, F_SETFD, FD_CLOEXEC);
    return file;
}

bool cmill_fs_close(file_handle file) {
    return close(file) == 0 || errno == EINTR;
}

bool cmill_fs_describe(file_handle file, file_facts *facts) {
    struct stat found;
    return take_facts(facts, fstat(file, &found), &found);
}

/* A new descriptor gets the lowest free number, so its number says how many were in use. */
bool cmill_fs_handles_are_scarce(file_handle file) {
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)file >= limit.rlim_cur / 2;
}

/* ---- Reading and writing ---- */

int64_t cmill_fs_read(file_handle file, void *to, uint64_t size, uint64_t offset) {
    return pread(file, to, min_u64(size, MAX_TRANSFER), (off_t)offset);
}

int64_t cmill_fs_write(file_handle file, const void *from, uint64_t size, uint64_t offset) {
    return pwrite(file, from, min_u64(size, MAX_TRANSFER), (off_t)offset);
}

bool cmill_fs_reserve(file_handle file, uint64_t size) {
#ifdef __linux__
    if (fallocate(file, 0, 0, (off_t)size) == 0) return true;
    if (errno == ENOSPC || errno == EDQUOT) return false;
#endif
    return ftruncate(file, (off_t)size) == 0;
}

void cmill_fs_start_sync(file_handle file, uint64_t size) {
#ifdef SYNC_FILE_RANGE_WRITE
    (void)sync_file_range(file, 0, (off_t)size, SYNC_FILE_RANGE_WRITE);
#else
    (void)file;
    (void)size;
#endif
}

bool cmill_fs_sync(file_handle file) {
    return fsync(file) == 0;
}

bool cmill_fs_sync_fully(file_handle file) {
#ifdef F_FULLFSYNC
    if (fcntl(file, F_FULLFSYNC) == 0) return true; /* Not every file system has this. */
#endif
    return cmill_fs_sync(file);
}

uint64_t cmill_fs_mapping_step(void) {
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

void *cmill_fs_map(file_handle file, uint64_t size, uint64_t offset) {
    void *start = mmap(NULL, size, PROT_READ, MAP_SHARED, file, (off_t)offset);
    return start == MAP_FAILED ? NULL : start;
}

void cmill_fs_unmap(void *start, uint64_t size) {
    munmap(start, size);
}

/* ---- Locks ---- */

bool cmill_fs_try_lock(file_handle file) {
    return flock(file, LOCK_EX | LOCK_NB) == 0;
}

bool cmill_fs_is_locked(file_handle file) {
    return flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

/* ---- Pipes and the standard streams ---- */

file_handle cmill_fs_standard_handle(standard_stream stream) {
    return (int)stream;
}

file_handle cmill_fs_open_standard_input(void) {
    return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
}

bool cmill_fs_is_at_start(file_handle file) {
    return lseek(file, 0, SEEK_CUR) == 0;
}

bool cmill_fs_is_appending(file_handle file) {
    return fcntl(file, F_GETFL) & O_APPEND;
}

/* Besides limiting the wait, the poll waits for a named pipe to get a writer. A read before then
 * would report the end. */
int64_t cmill_fs_read_next(file_handle file, void *to, size_t size, int milliseconds) {
    struct pollfd watch = {.fd = file, .events = POLLIN};
    if (poll(&watch, 1, milliseconds) > 0) return read(file, to, size);
    errno = EAGAIN;
    return -1;
}
