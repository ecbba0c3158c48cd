/* Reads and maps regular files, at any offset and from any thread. */
#ifndef CMILL_OS_INPUT_FILE_H
#define CMILL_OS_INPUT_FILE_H

#include "checkmill/core.h"
#include "os/file_facts.h"

typedef struct {
    const char *path; /* the caller's string, which must outlive the file */
    file_handle descriptor;
    /* These are as in file_facts, and describe the file as it was when it was opened. */
    uint64_t size;
    file_identity identity;
    uint64_t modified, status_changed;
} input_file;

/* Opens a regular file, and refuses anything else. Nothing is left open if it fails. */
cmill_status cmill_input_open(input_file *file, const char *path, cmill_error *error);

/* Opens the file `name` in a folder that is open. Messages call it `path`. */
cmill_status cmill_input_open_in(input_file *file, file_handle folder, const char *name,
                                 const char *path, cmill_error *error);

/* Fills in the present size, identity and times of a file that has its path and handle. Fails if it
 * is not a regular file. */
cmill_status cmill_input_describe(input_file *file, cmill_error *error);

/* Closes the file, and keeps its description. It is harmless on a file that has been closed or
 * failed to open, but must not be given a zeroed struct. */
void cmill_input_close(input_file *file);

/* Reads exactly `size` bytes, which must have lain within the file when it was opened. Fails with
 * CMILL_CAUSE_CHANGED if the file has since been cut short. */
cmill_status cmill_input_read(const input_file *file, void *to, uint64_t size, uint64_t offset,
                              cmill_error *error);

/* Computes a digest of all the file's bytes if it has at most `max_bytes`. The digest of a larger
 * file covers that many bytes from evenly spaced places, and its modification time. */
cmill_status cmill_input_digest(const input_file *file, uint64_t max_bytes, uint64_t *digest,
                                cmill_error *error);

/* Fails if the file no longer reaches `end`. Call it after reading through a mapping, which gives
 * zeros for lost bytes up to the end of their page, and faults only beyond that. */
cmill_status cmill_input_check_size(const input_file *file, uint64_t end, cmill_error *error);

/* A window is a part of a file that is mapped for reading. */
typedef struct {
    const uint8_t *data; /* the byte at the offset asked for */
    void *base;          /* the start of the mapping, or NULL */
    size_t size;         /* of the mapping */
} file_window;

/* Maps `size` bytes from `offset` on, and faults their pages in. Returns false if the file cannot
 * be mapped, in which case it can still be read. */
bool cmill_input_map(const input_file *file, file_window *window, uint64_t size, uint64_t offset);

/* Works like cmill_input_map, but fetches no page until it is touched. This suits a part of which
 * only scattered pieces are read. */
bool cmill_input_map_lazily(const input_file *file, file_window *window, uint64_t size,
                            uint64_t offset);

/* Unmaps the window and zeroes the struct. It is harmless on a zeroed struct. */
void cmill_input_unmap(file_window *window);

#endif
