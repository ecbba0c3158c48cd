/* An open segment. Its directory is held in memory, and the rest of the file is mapped. */
#ifndef CMILL_COLLECTION_STORAGE_SEGMENT_H
#define CMILL_COLLECTION_STORAGE_SEGMENT_H

#include "call/call.h"
#include "collection/storage/segment_format.h"
#include "index/search/codecs.h"
#include "os/input_file.h"

#include <stdatomic.h>

/* Views share a segment, and the last to release it closes it. */
typedef struct {
    atomic_size_t references;
    segment_name name;
    char *path;
    segment_header header;
    file_window file;

    /* These lie in `directory`, and have been checked. */
    const uint64_t *numbers, *starts, *list_starts;
    const uint8_t *bucket_sets; /* NULL if the segment is raw */
    uint8_t *directory;
    uint64_t *has_tokens; /* a bit for each document */
    uint64_t documents_with_tokens;
    size_t bucket_sets_needed; /* one more than the highest that a document with tokens has */

    /* A raw segment gets these when it is first searched. Each token then serves as a centroid of
     * its own, with weights of zero, so that the search decodes it like any other. */
    codec_set raw_codec;
    uint32_t *raw_codes;
} segment;

/* Opens a segment, and checks its header against `checksum`, and its directory. The tokens of a raw
 * one are checked too. After a failure, *opened is NULL. */
cmill_status cmill_segment_open(api_call *call, const char *folder, const segment_name *name,
                                uint64_t checksum, segment **opened);

static inline segment *segment_share(segment *self) {
    atomic_fetch_add(&self->references, 1);
    return self;
}

/* `self` may be NULL. */
void cmill_segment_release(segment *self);

static inline const uint8_t *section_data(const segment *self, segment_section section) {
    return self->file.data + section_offset(&self->header.shape, section);
}

static inline uint64_t document_length(const segment *self, uint64_t place) {
    return self->starts[place + 1] - self->starts[place];
}

/* Returns the stored rows of the document at `place`. */
static inline const uint8_t *document_rows(const segment *self, uint64_t place) {
    return section_data(self, SECTION_ROWS) +
           self->starts[place] * stored_row_size(&self->header.shape);
}

/* Returns the codes of an encoded document. They are not checked. */
static inline const uint32_t *document_codes(const segment *self, uint64_t place) {
    return (const uint32_t *)(const void *)section_data(self, SECTION_CODES) + self->starts[place];
}

/* Computes the checksum of one part of a segment that lies at `file`. */
cmill_status cmill_segment_sum_part(api_call *call, const uint8_t *file, const segment_shape *shape,
                                    segment_part part, uint64_t *checksum);

/* Fails with CMILL_CAUSE_DAMAGED unless a part of the file matches its checksum. */
cmill_status cmill_segment_check_part(api_call *call, const segment *self, segment_part part);

/* Fails in the same way if any of these elements of the segment is NaN, or too large to be sound.
 */
cmill_status cmill_segment_check_elements(const segment *self, const float *elements, size_t count,
                                          cmill_error *error);

/* Makes a raw segment's codec and codes, unless it has them. Calls must not overlap. */
cmill_status cmill_segment_prepare_raw(segment *self, cmill_error *error);

#define FAIL_DAMAGED_COLLECTION(error, path, reason)                                               \
    FAIL_DAMAGED(error, "the collection is damaged: " PATH_FORMAT " %s; restore it from a backup", \
                 path, reason)

#endif
