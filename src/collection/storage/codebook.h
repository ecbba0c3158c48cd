/* A collection's codebook is all of its centroids and sets of buckets: those that each segment
 * brings, in the segments' order. A token is encoded only once, so the codebook only grows, until
 * compacting drops what is unused. */
#ifndef CMILL_COLLECTION_STORAGE_CODEBOOK_H
#define CMILL_COLLECTION_STORAGE_CODEBOOK_H

#include "collection/storage/segment.h"
#include "index/search/tables.h"

/* Views share a codebook, and the last to release it frees it. */
typedef struct {
    atomic_size_t references;
    size_t width, centroid_count, bucket_set_count;
    uint32_t nbits;
    float *centroids;    /* adjacent rows */
    float *weights;      /* 2^nbits for each set of buckets, ascending */
    unpacker *unpackers; /* one for each set */
    pages memory;

    /* These are made when the collection is first searched. */
    bool is_searchable;
    codec_set codecs;
    search_tables tables;
} collection_codebook;

/* Gathers the codebook of `count` segments, whose width and nbits have been checked. After a
 * failure, *made is NULL. */
cmill_status cmill_collection_codebook_make(api_call *call, segment *const *segments, size_t count,
                                            size_t width, uint32_t nbits,
                                            collection_codebook **made);

/* Makes the codecs and the tables, unless it has them. Calls must not overlap. */
cmill_status cmill_collection_codebook_prepare_search(api_call *call, collection_codebook *self);

/* `self` may be NULL. */
void cmill_collection_codebook_release(collection_codebook *self);

#endif
