/* What the operating system says about a file, in a form that is the same on every system. */
#ifndef CMILL_OS_FILE_FACTS_H
#define CMILL_OS_FILE_FACTS_H

#include <stdbool.h>
#include <stdint.h>

/* The system's handle of an open file or folder. Code outside os/ only passes it on. */
typedef int file_handle;

/* Identifies a file, whichever path led to it. */
typedef struct {
    uint64_t device, inode;
} file_identity;

static inline bool same_file(file_identity a, file_identity b) {
    return a.device == b.device && a.inode == b.inode;
}

typedef struct {
    bool is_regular; /* false for a folder, a pipe or a device */
    uint64_t size;
    file_identity identity;
    /* Both times are in nanoseconds. A program can set `modified` to any time. `status_changed`
     * cannot be set, and advances with any change to the file's contents, times, names or
     * permissions. */
    uint64_t modified, status_changed;
} file_facts;

#endif
