#define _GNU_SOURCE /* O_PATH */
#include "os/folder_reading.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A folder need not be listed for its files to be read, so this asks for no right to list it. */
#if defined(O_PATH)
#define FOLDER_ACCESS O_PATH
#elif defined(O_SEARCH)
#define FOLDER_ACCESS O_SEARCH
#else
#define FOLDER_ACCESS O_RDONLY
#endif

struct opened_entry {
    opened_entry *next;
    input_file file; /* only its description */
    char name[];
};

cmill_status cmill_reading_start(folder_reading *reading, const char *path, cmill_error *error) {
    *reading = (folder_reading){
        .folder = {path, .descriptor = open(path, FOLDER_ACCESS | O_CLOEXEC | O_NONBLOCK)}};
    struct stat facts;
    if (reading->folder.descriptor < 0 || fstat(reading->folder.descriptor, &facts) != 0)
        return cmill_fail_errno(error, errno, "open", path);
    cmill_input_take_facts(&reading->folder, &facts);
    return CMILL_OK;
}

void cmill_reading_end(folder_reading *reading) {
    cmill_input_close(&reading->folder);
    while (reading->entries) {
        opened_entry *entry = reading->entries;
        reading->entries = entry->next;
        free(entry);
    }
}

bool cmill_reading_lacks(const folder_reading *reading, const char *name) {
    struct stat facts;
    return fstatat(reading->folder.descriptor, name, &facts, 0) != 0 &&
           (errno == ENOENT || errno == ENOTDIR);
}

cmill_status cmill_reading_open(folder_reading *reading, input_file *file, const char *name,
                                const char *path, cmill_error *error) {
    TRY(cmill_input_open_in(file, reading->folder.descriptor, name, path, error));
    const size_t name_size = strlen(name) + 1;
    opened_entry *entry = malloc(sizeof *entry + name_size);
    if (!entry) {
        cmill_input_close(file);
        return FAIL_MEMORY(error, "the list of files");
    }
    entry->next = reading->entries;
    entry->file = *file;
    memcpy(entry->name, name, name_size);
    reading->entries = entry;
    return CMILL_OK;
}

static bool has_changed(int folder, const char *name, const input_file *before) {
    struct stat facts;
    if (fstatat(folder, name, &facts, 0) != 0) return true;
    input_file now;
    cmill_input_take_facts(&now, &facts);
    return !same_file(now.identity, before->identity) || now.size != before->size ||
           now.modified != before->modified || now.status_changed != before->status_changed;
}

bool cmill_reading_has_changed_file(const folder_reading *reading) {
    for (const opened_entry *entry = reading->entries; entry; entry = entry->next)
        if (has_changed(reading->folder.descriptor, entry->name, &entry->file)) return true;
    return false;
}

bool cmill_reading_has_changed_folder(const folder_reading *reading) {
    return has_changed(AT_FDCWD, reading->folder.path, &reading->folder);
}
