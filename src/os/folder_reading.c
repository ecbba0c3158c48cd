/* Opens the files of a folder through its descriptor, and compares their sizes and times later. */
#include "os/folder_reading.h"

#include "base/error.h"
#include "os/file_calls.h"
#include "os/folder_listing.h"
#include "os/name_calls.h"
#include "os/system_error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct opened_entry {
    opened_entry *next;
    file_facts facts;
    char name[];
};

cmill_status cmill_reading_start(folder_reading *reading, const char *path, cmill_error *error) {
    *reading = (folder_reading){.path = path};
    reading->folder = cmill_fs_open(path, ACCESS_FOLDER);
    if (reading->folder < 0 || !cmill_fs_describe(reading->folder, &reading->facts))
        return cmill_fail_errno(error, errno, "open", path);
    return CMILL_OK;
}

void cmill_reading_end(folder_reading *reading) {
    if (reading->folder >= 0) cmill_fs_close(reading->folder);
    reading->folder = NO_FILE;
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
    entry->facts = (file_facts){.kind = FILE_KIND_REGULAR,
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
    const bool is_locked = cmill_fs_is_locked(lock.descriptor);
    cmill_input_close(&lock);
    return is_locked;
}

static bool differ(const file_facts *now, const file_facts *before) {
    return !same_file(now->identity, before->identity) || now->size != before->size ||
           now->modified != before->modified || now->status_changed != before->status_changed;
}

bool cmill_reading_has_changed_file(const folder_reading *reading) {
    file_facts now;
    for (const opened_entry *entry = reading->entries; entry; entry = entry->next)
        if (!cmill_folder_describe_entry(reading->folder, entry->name, &now) ||
            differ(&now, &entry->facts))
            return true;
    return false;
}

bool cmill_reading_has_changed_folder(const folder_reading *reading) {
    file_facts now;
    return !cmill_fs_describe_target(reading->path, &now) || differ(&now, &reading->facts);
}
