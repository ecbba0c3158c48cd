/* Adds statx, which first appeared in glibc 2.28, to the portable toolchain's older glibc. Without
 * it, a bind mount from the same file system would not be recognised as a mount point. */
#include_next <sys/stat.h>

#if defined(_GNU_SOURCE) && !defined(CMILL_PORTABLE_SYS_STAT_H)
#define CMILL_PORTABLE_SYS_STAT_H

#include <stdint.h>
#include <unistd.h>

#if defined(__x86_64__)
#define CMILL_STATX_CALL 332
#elif defined(__aarch64__)
#define CMILL_STATX_CALL 291
#else
#error "The number of the statx system call is not known for this processor."
#endif

#define STATX_ATTR_MOUNT_ROOT 0x2000

/* The kernel writes 256 bytes. Only the first members are named here. */
struct statx {
    uint32_t stx_mask, stx_blksize;
    uint64_t stx_attributes;
    uint64_t others[30];
};

static inline int statx(int folder, const char *path, int flags, unsigned mask,
                        struct statx *facts) {
    return (int)syscall(CMILL_STATX_CALL, folder, path, flags, mask, facts);
}

#endif
