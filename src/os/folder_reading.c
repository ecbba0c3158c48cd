/* Opens the files of a folder through its descriptor, and compares their sizes and times later. */
#define _GNU_SOURCE /* O_PATH */
#include "os/folder_reading.h"

#include "base/error.h"
#include "os/folder_listing.h"
#include "os/posix_file.h"
#include "os/system_error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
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

struct opened_entry {
    opened_entry *next;
    file_facts facts;
    char name[];
};

cmill_status cmill_reading_start(folder_reading *reading, const char *path, cmill_error *error) {
    *reading = (folder_reading){.path = path};
    reading->folder = open(path, FOLDER_ACCESS | O_CLOEXEC | O_NONBLOCK);
    struct stat facts;
    if (reading->folder < 0 || fstat(reading->folder, &facts) != 0)
        return cmill_fail_errno(error, errno, "open", path);
    reading->facts = cmill_facts_from_stat(&facts);
    return CMILL_OK;
}

void cmill_reading_end(folder_reading *reading) {
    if (reading->folder >= 0) close(reading->folder);
    reading->folder = -1;
    while (reading->entries) {
        opened_entry *entry = reading->entries;
        reading->entries = entry->next;
        free(entry);
    }
}

bool cmill_reading_lacks(const folder_reading *reading, const char *name) {
    file_facts facts;
    return !cmill_folder_describe_entry(reading->folder, name, &facts) &&
           (errno == ENOENT || errno == ENOTDIR);
}

cmill_status cmill_reading_open(folder_reading *reading, input_file *file, const char *name,
                                const char *path, cmill_error *error) {
    TRY(cmill_input_open_in(file, reading->folder, name, path, error));
    const size_t name_size = strlen(name) + 1;
    opened_entry *entry = malloc(sizeof *entry + name_size);
    if (!entry) {
        cmill_input_close(file);
        return FAIL_MEMORY(error, "the list of files");
    }
    entry->next = reading->entries;
    entry->facts = (file_facts){.is_regular = true,
                                .size = file->size,
                                .identity = file->identity,
                                .modified = file->modified,
                                .status_changed = file->status_changed};
    memcpy(entry->name, name, name_size);
    reading->entries = entry;
    return CMILL_OK;
}

bool cmill_reading_is_locked(const folder_reading *reading, const char *name) {
    input_file lock;
    if (cmill_input_open_in(&lock, reading->folder, name, name, NULL) != CMILL_OK) return false;
    const bool is_locked = flock(lock.descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    cmill_input_close(&lock);
    return is_locked;
}

static bool has_changed(file_handle folder, const char *name, const file_facts *before) {
    file_facts now;
    if (!cmill_folder_describe_entry(folder, name, &now)) return true;
    return !same_file(now.identity, before->identity) || now.size != before->size ||
           now.modified != before->modified || now.status_changed != before->status_changed;
}

bool cmill_reading_has_changed_file(const folder_reading *reading) {
    for (const opened_entry *entry = reading->entries; entry; entry = entry->next)
        if (has_changed(reading->folder, entry->name, &entry->facts)) return true;
    return false;
}

bool cmill_reading_has_changed_folder(const folder_reading *reading) {
    return has_changed(AT_FDCWD, reading->path, &reading->facts);
}
