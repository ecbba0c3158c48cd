/* Preloaded into the command, this gives it one mishap at a chosen step.
 *
 *     MISHAP="kill N"   SIGKILL at the Nth step: around a sync, unlink, send, rename or pwrite
 *     MISHAP="full N"   SQLite finds the disk full from the Nth sync on
 *     MISHAP="fail N"   the disk is full for the Nth sync, rename or pwrite alone
 *     MISHAP="hold N"   from the Nth sync on, each waits while there is a file called "hold"
 *     NO_EXCHANGE=1     two names cannot be exchanged, as on NFS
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

static atomic_long steps, syncs, changes;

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
    errno = ENOSPC;
    return is_due("fail", change) && !is_due("fail", change - 1);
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
    step(0);
    syncs++;
    while (is_due("hold", syncs) && access("hold", F_OK) == 0) usleep(1000);
    keep_if_journal(descriptor);
    return fails_now() ? -1 : 0;
}

int fdatasync(int descriptor) {
    return fsync(descriptor);
}

int unlinkat(int folder, const char *path, int flags) {
    return (int)step(syscall(SYS_unlinkat, folder, path, flags));
}

int unlink(const char *path) {
    return unlinkat(AT_FDCWD, path, 0);
}

int renameat2(int folder, const char *from, int other_folder, const char *to, unsigned flags) {
    errno = EINVAL;
    if (getenv("NO_EXCHANGE")) return -1;
    return (int)step(syscall(SYS_renameat2, folder, from, other_folder, to, flags));
}

/* A rename that would fail anyway does not count as a step. */
int rename(const char *from, const char *to) {
    if (access(from, F_OK) != 0 || fails_now()) return -1;
    return (int)step(renameat(AT_FDCWD, from, AT_FDCWD, to));
}

ssize_t pwrite(int descriptor, const void *bytes, size_t size, off_t offset) {
    return fails_now() ? -1 : step(syscall(SYS_pwrite64, descriptor, bytes, size, offset));
}

ssize_t send(int socket, const void *bytes, size_t size, int flags) {
    step(0);
    return step(sendto(socket, bytes, size, flags, NULL, 0));
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off64_t offset) {
    if (!is_due("full", syncs)) return syscall(SYS_pwrite64, descriptor, bytes, size, offset);
    errno = ENOSPC;
    return -1;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
