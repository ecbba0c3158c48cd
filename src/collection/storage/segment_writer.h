/* Writes a new segment. The caller appends its documents, their tokens, and any centroids and
 * weights that it brings. The writer then makes the inverted lists and the checksums. */
#ifndef CMILL_COLLECTION_STORAGE_SEGMENT_WRITER_H
#define CMILL_COLLECTION_STORAGE_SEGMENT_WRITER_H

#include "collection/storage/segment.h"
#include "os/path.h"

typedef struct {
    uint64_t written; /* the bytes of the section that are in the file */
    size_t buffered;  /* the bytes that wait in its buffer */
} section_state;

/* A writer points into itself, so the struct must not be copied. */
typedef struct {
    api_call *call;
    const char *folder; /* NULL until the file has been created */
    segment_name name;
    char path[PATH_CAPACITY];
    input_file file;
    segment_header header;
    bool is_finished;
    uint64_t tokens; /* of the documents so far */
    section_state sections[SECTIONS];
    pages buffers;
} segment_writer;

/* Starts a segment for the commit that will have this generation. The writer counts the shape's
 * entries itself. Close the writer, which starts as zeros, even if this fails. */
cmill_status cmill_segment_writer_open(segment_writer *writer, api_call *call, const char *folder,
                                       uint64_t generation, segment_shape shape);

/* Appends a document to the directory. Its tokens may be appended before or after this. */
cmill_status cmill_segment_writer_add_document(segment_writer *writer, uint64_t number,
                                               uint64_t length, size_t bucket_set);

/* Appends to the weights, the centroids, the codes or the rows. Codes must be below shape.lists. */
cmill_status cmill_segment_writer_append(segment_writer *writer, segment_section section,
                                         const void *data, uint64_t size);

/* Completes the file, once all that the shape calls for has been appended, and syncs it. */
cmill_status cmill_segment_writer_finish(segment_writer *writer);

/* Closes the file, and deletes it unless it was finished. It is harmless on a zeroed writer. */
void cmill_segment_writer_close(segment_writer *writer);

/* Returns whether `name` is that of a segment, and if so sets *generation. */
bool cmill_segment_generation(const char *name, uint64_t *generation);

#endif
