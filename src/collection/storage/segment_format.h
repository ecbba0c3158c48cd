/* The layout of a segment, which is a file of documents that is never changed once it is written.
 * docs/collections.md describes it for those who read the files with other programs. */
#ifndef CMILL_COLLECTION_STORAGE_SEGMENT_FORMAT_H
#define CMILL_COLLECTION_STORAGE_SEGMENT_FORMAT_H

#include "base/digest.h"

#include <stdbool.h>

/* The sections follow the header in this order. Zeros fill each up to a multiple of 64 bytes. */
typedef enum {
    SECTION_NUMBERS,     /* uint64 for each document: its number in the database, ascending */
    SECTION_STARTS,      /* uint64 for each document: its first token; and then the total */
    SECTION_BUCKET_SETS, /* uint8 for each encoded document: the number of its set of buckets */
    SECTION_LIST_STARTS, /* uint64 for each list: its first entry; and then the total */
    SECTION_WEIGHTS,     /* 2^nbits float32 for each set of buckets that the segment brings */
    SECTION_CENTROIDS,   /* float32 rows: the centroids that the segment brings */
    SECTION_CODES,       /* uint32 for each encoded token */
    SECTION_ROWS,        /* for each token, its packed residual, or its float32 elements if raw */
    SECTION_ENTRIES,     /* uint32 for each entry of a list: a document's place in the segment */
    SECTIONS
} segment_section;

/* A part is a run of sections that has a checksum, and is checked whenever all of it is read. */
typedef enum {
    PART_DIRECTORY, /* up to the weights */
    PART_CODEBOOK,  /* the weights and the centroids */
    PART_TOKENS,    /* from the codes on */
    PARTS
} segment_part;

static inline segment_section first_section(segment_part part) {
    static const segment_section firsts[] = {SECTION_NUMBERS, SECTION_WEIGHTS, SECTION_CODES,
                                             SECTIONS};
    return firsts[part];
}

typedef struct {
    uint64_t is_raw; /* 1 if the tokens are stored as float32, and have no codes or lists */
    uint64_t width, nbits;
    uint64_t documents, tokens;
    /* The sets of buckets and the centroids that this segment adds to those of the earlier ones. */
    uint64_t bucket_sets, centroids;
    uint64_t lists; /* one for each centroid that there was when the segment was written */
    uint64_t entries;
} segment_shape;

#define SEGMENT_MAGIC "checkmill segm.\n"

typedef struct {
    char magic[16];
    segment_shape shape;
    uint64_t checksums[PARTS];
    uint64_t zero;
    uint64_t checksum; /* of the members above; the database has a copy */
} segment_header;

_Static_assert(sizeof(segment_header) == 128, "the header has no padding");

/* A checksum is a digest of base/digest.h, which must therefore never change. It sums a one-to-one
 * function of each word, so any change within one word changes it. */
static inline uint64_t header_checksum(const segment_header *header) {
    return digest_bytes(header, offsetof(segment_header, checksum), 0);
}

static inline uint64_t stored_row_size(const segment_shape *shape) {
    return shape->is_raw ? shape->width * sizeof(float) : shape->width * shape->nbits / 8;
}

/* Returns the bytes of a section, without the zeros that follow it. */
static inline uint64_t section_size(const segment_shape *shape, segment_section section) {
    const uint64_t encoded = !shape->is_raw;
    const uint64_t sizes[SECTIONS] = {
        [SECTION_NUMBERS] = shape->documents * sizeof(uint64_t),
        [SECTION_STARTS] = (shape->documents + 1) * sizeof(uint64_t),
        [SECTION_BUCKET_SETS] = encoded * shape->documents,
        [SECTION_LIST_STARTS] = (shape->lists + 1) * sizeof(uint64_t),
        [SECTION_WEIGHTS] = (shape->bucket_sets << shape->nbits) * sizeof(float),
        [SECTION_CENTROIDS] = shape->centroids * shape->width * sizeof(float),
        [SECTION_CODES] = encoded * shape->tokens * sizeof(uint32_t),
        [SECTION_ROWS] = shape->tokens * stored_row_size(shape),
        [SECTION_ENTRIES] = shape->entries * sizeof(uint32_t)};
    return sizes[section];
}

/* Returns where a section starts. For SECTIONS, that is the size of the file. */
static inline uint64_t section_offset(const segment_shape *shape, segment_section section) {
    uint64_t offset = sizeof(segment_header);
    for (segment_section before = 0; before < section; before++)
        offset += round_up(section_size(shape, before), 64);
    return offset;
}

/* A document's set of buckets is stored in a byte. */
enum { MAX_BUCKET_SETS = 256 };

/* A segment's file is called GENERATION-RANDOM.segment, after the commit that first listed it. */
typedef struct {
    char text[48];
} segment_name;

#define SEGMENT_ENDING ".segment"

#endif
