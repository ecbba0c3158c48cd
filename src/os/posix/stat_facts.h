/* Turns what stat gives into file_facts. */
#ifndef CMILL_OS_POSIX_STAT_FACTS_H
#define CMILL_OS_POSIX_STAT_FACTS_H

#include "os/file_facts.h"

#include <sys/stat.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

static inline uint64_t nanoseconds_of(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static inline file_kind kind_of(mode_t mode) {
    if (S_ISREG(mode)) return FILE_KIND_REGULAR;
    if (S_ISDIR(mode)) return FILE_KIND_FOLDER;
    return S_ISLNK(mode) ? FILE_KIND_LINK : FILE_KIND_OTHER;
}

/* Fills in `facts` if `result`, which the call that filled `found` has returned, means success.
 * Returns whether it does. */
static inline bool take_facts(file_facts *facts, int result, const struct stat *found) {
    if (result != 0) return false;
    *facts = (file_facts){.kind = kind_of(found->st_mode),
                          .size = (uint64_t)found->st_size,
                          .identity = {(uint64_t)found->st_dev, (uint64_t)found->st_ino},
                          .modified = nanoseconds_of(found->st_mtim),
                          .status_changed = nanoseconds_of(found->st_ctim)};
    return true;
}

#endif
