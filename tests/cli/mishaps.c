/* Preloaded into a program, this gives it one mishap at a chosen step.
 *
 *     MISHAP="kill N"   SIGKILL at the Nth step: around a sync, unlink, send, rename or pwrite
 *     MISHAP="full N"   SQLite finds the disk full from the Nth sync on
 *     MISHAP="fail N"   the disk is full for the Nth sync, rename or pwrite alone
 *     MISHAP="hold N"   from the Nth sync on, each waits while there is a file called "hold"
 *     NO_EXCHANGE=1     two names cannot be exchanged, as on NFS
 *
 * Those plans leave out most of SQLite's calls. The next ones count every write, sync, truncation,
 * reservation, rename and unlink since the plan was set, which a process may do at any time.
 *
 *     MISHAP="stop N"   SIGKILL just before the Nth
 *     MISHAP="lack N"   the disk is full for the Nth alone, unless that is an unlink
 *     MISHAP="fill N"   the disk is full from the Nth on
 *     MISHAP="list"     each is printed, with its file, as a line of standard output
 *
 * It also copies the Webcash journal to "synced" whenever that is synced, to show what a power cut
 * would leave. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_long steps, syncs, changes, calls;

static bool is_due(const char *kind, long count) {
    const char *plan = getenv("MISHAP");
    return plan && strncmp(plan, kind, strlen(kind)) == 0 &&
           count >= strtol(plan + strlen(kind), NULL, 10);
}

static long step(long result) {
    const long number = ++steps;
    if (is_due("kill", number)) kill(getpid(), SIGKILL);
    return result;
}

static bool fails_now(void) {
    const long change = ++changes;
    const bool fails = is_due("fail", change) && !is_due("fail", change - 1);
    if (fails) errno = ENOSPC;
    return fails;
}

static void list_call(const char *name, int descriptor, const char *path) {
    char link[32], target[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (path || readlink(link, target, sizeof target - 1) > 0)
        dprintf(STDOUT_FILENO, "%s %s\n", name, path ? path : target);
}

/* Counts a call on a descriptor or a path, and returns whether it finds the disk full. */
static bool finds_disk_full(const char *name, int descriptor, const char *path) {
    if (!getenv("MISHAP")) {
        calls = 0;
        return false;
    }
    const long number = ++calls;
    if (is_due("list", number)) list_call(name, descriptor, path);
    if (is_due("stop", number)) kill(getpid(), SIGKILL);
    const bool is_full =
        is_due("fill", number) || (is_due("lack", number) && !is_due("lack", number - 1));
    if (is_full) errno = ENOSPC;
    return is_full;
}

static void keep_if_journal(int descriptor) {
    char bytes[4096];
    if (pread(descriptor, bytes, 72, 0) != 72 || memcmp(bytes + 68, "CMWC", 4) != 0) return;
    FILE *copy = fopen("syncing", "w");
    if (!copy) return;
    off_t at = 0;
    for (;;) {
        const ssize_t size = pread(descriptor, bytes, sizeof bytes, at);
        if (size <= 0) break;
        fwrite(bytes, 1, (size_t)size, copy);
        at += size;
    }
    fclose(copy);
    renameat(AT_FDCWD, "syncing", AT_FDCWD, "synced");
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

/* No test cuts the power, so a copy of the journal at each sync shows what a cut would leave. */
int fsync(int descriptor) {
    if (finds_disk_full("sync", descriptor, NULL)) return -1;
    step(0);
    syncs++;
    while (is_due("hold", syncs) && access("hold", F_OK) == 0) usleep(1000);
    keep_if_journal(descriptor);
    return fails_now() ? -1 : 0;
}

int fdatasync(int descriptor) {
    return fsync(descriptor);
}

int ftruncate(int descriptor, off_t size) {
    if (finds_disk_full("truncate", descriptor, NULL)) return -1;
    return (int)syscall(SYS_ftruncate, descriptor, size);
}

int ftruncate64(int descriptor, off64_t size) {
    return ftruncate(descriptor, size);
}

int fallocate(int descriptor, int mode, off_t offset, off_t size) {
    if (finds_disk_full("reserve", descriptor, NULL)) return -1;
    return (int)syscall(SYS_fallocate, descriptor, mode, offset, size);
}

int unlinkat(int folder, const char *path, int flags) {
    finds_disk_full("unlink", folder, path);
    return (int)step(syscall(SYS_unlinkat, folder, path, flags));
}

int unlink(const char *path) {
    return unlinkat(AT_FDCWD, path, 0);
}

int renameat2(int folder, const char *from, int other_folder, const char *to, unsigned flags) {
    errno = EINVAL;
    if (getenv("NO_EXCHANGE") || finds_disk_full("rename", other_folder, to)) return -1;
    return (int)step(syscall(SYS_renameat2, folder, from, other_folder, to, flags));
}

/* A rename that would fail anyway does not count as a step. */
int rename(const char *from, const char *to) {
    if (access(from, F_OK) != 0 || finds_disk_full("rename", -1, to) || fails_now()) return -1;
    return (int)step(renameat(AT_FDCWD, from, AT_FDCWD, to));
}

ssize_t pwrite(int descriptor, const void *bytes, size_t size, off_t offset) {
    if (finds_disk_full("write", descriptor, NULL)) return -1;
    return fails_now() ? -1 : step(syscall(SYS_pwrite64, descriptor, bytes, size, offset));
}

ssize_t send(int socket, const void *bytes, size_t size, int flags) {
    step(0);
    return step(sendto(socket, bytes, size, flags, NULL, 0));
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off64_t offset) {
    if (finds_disk_full("write", descriptor, NULL)) return -1;
    if (!is_due("full", syncs)) return syscall(SYS_pwrite64, descriptor, bytes, size, offset);
    errno = ENOSPC;
    return -1;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
