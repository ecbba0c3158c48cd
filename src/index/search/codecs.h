/* Makes the codecs with which a search decodes tokens, both to float32 and to bytes. */
#ifndef CMILL_INDEX_SEARCH_CODECS_H
#define CMILL_INDEX_SEARCH_CODECS_H

#include "index/search/rounding.h"
#include "os/memory.h"

/* Centroids, and one or more sets of bucket weights that are used with them. */
typedef struct {
    const float *centroids; /* They must outlive the codecs. */
    size_t centroid_count, width, code_size;
    uint32_t nbits;
    const float *weights; /* 2^nbits for each codec */
    size_t codec_count;
} codec_source;

/* Codecs that share their centroids. */
typedef struct {
    token_codec *codecs;
    float scale; /* the factor by which centroids and weights were multiplied, to be rounded */
    pages memory;
} codec_set;

/* Fills in a zeroed set, which must be released even if this fails. */
cmill_status cmill_codecs_make(codec_set *set, codec_source source, cmill_error *error);

static inline void codecs_release(codec_set *set) {
    cmill_pages_release(&set->memory);
}

/* Returns whether bytes have too little range for the first codec, given the centroids that have
 * documents. That never happens if the tokens have unit length. */
bool cmill_codecs_are_too_coarse(const codec_set *set, size_t width, const uint32_t *codes,
                                 size_t count);

#endif
