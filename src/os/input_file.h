/* Regular files, read at any offset from any thread. */
#ifndef CMILL_OS_INPUT_FILE_H
#define CMILL_OS_INPUT_FILE_H

#include "checkmill/core.h"
#include "os/file_facts.h"

typedef struct {
    const char *path; /* the caller's; it must outlive this */
    file_handle descriptor;
    uint64_t size;
    file_identity identity;
    /* In nanoseconds. A program can set the first to any time. The second moves on with any change
     * to the file's contents, times, names or permissions, and cannot be set. */
    uint64_t modified, status_changed;
} input_file;

cmill_status cmill_input_open(input_file *file, const char *path, cmill_error *error);

/* Opens the file `name` in a folder that is open. Messages call it `path`. */
cmill_status cmill_input_open_in(input_file *file, file_handle folder, const char *name,
                                 const char *path, cmill_error *error);

/* Fills in the rest of a file that has its path and descriptor. */
cmill_status cmill_input_describe(input_file *file, cmill_error *error);

void cmill_input_close(input_file *file);

/* Reads exactly `size` bytes that lay within the file when it was opened. */
cmill_status cmill_input_read(const input_file *file, void *to, uint64_t size, uint64_t offset,
                              cmill_error *error);

/* A digest of all the file's bytes if it has at most `most`. That of a larger file covers so many
 * bytes from evenly spaced places, and its modification time. */
cmill_status cmill_input_digest(const input_file *file, uint64_t most, uint64_t *digest,
                                cmill_error *error);

/* Fails if the file no longer reaches `end`. A mapping shows that only a whole page later. */
cmill_status cmill_input_check_size(const input_file *file, uint64_t end, cmill_error *error);

typedef struct {
    const uint8_t *data; /* the byte at the offset asked for */
    void *base;
    size_t size;
} file_window;

/* False if the file cannot be mapped; it may still be read. */
bool cmill_input_map(const input_file *file, file_window *window, uint64_t size, uint64_t offset);

/* The same for a part that is read here and there: no page is fetched until it is touched. */
bool cmill_input_map_lazily(const input_file *file, file_window *window, uint64_t size,
                            uint64_t offset);

void cmill_input_unmap(file_window *window);

#endif
