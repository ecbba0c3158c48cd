/* What the operating system says about a file, in a form that is the same on every system. */
#ifndef CMILL_OS_FILE_FACTS_H
#define CMILL_OS_FILE_FACTS_H

#include <stdbool.h>
#include <stdint.h>

/* The system's handle of an open file or folder, which is never negative. Code outside os/ only
 * passes it on. Windows documents that only the low 32 bits of its handles matter. */
typedef int file_handle;
enum { NO_FILE = -1 };

/* FILE_KIND_OTHER is a pipe or a device. */
typedef enum { FILE_KIND_REGULAR, FILE_KIND_FOLDER, FILE_KIND_LINK, FILE_KIND_OTHER } file_kind;

/* Identifies a file, whichever path led to it. */
typedef struct {
    uint64_t device, inode;
} file_identity;

static inline bool same_file(file_identity a, file_identity b) {
    return a.device == b.device && a.inode == b.inode;
}

typedef struct {
    file_kind kind;
    uint64_t size;
    file_identity identity;
    /* Both times are in nanoseconds. A program can set `modified` to any time. `status_changed`
     * cannot be set, and advances with any change to the file's contents, times, names or
     * permissions. */
    uint64_t modified, status_changed;
} file_facts;

#endif
