/* Copies the centroids and weights out of a collection's segments, and prepares them for search. */
#include "collection/storage/codebook.h"

#include <stdlib.h>

static uint64_t lay_out(collection_codebook *self) {
    carver memory = {self->memory.data, 0};
    self->centroids = carve(&memory, self->centroid_count * self->width * sizeof(float));
    self->weights = carve(&memory, (self->bucket_set_count << self->nbits) * sizeof(float));
    self->unpackers = carve(&memory, self->bucket_set_count * sizeof(unpacker));
    return memory.size;
}

/* Copies one section of a segment to *to, and moves that on. */
static cmill_status copy_section(const segment *from, segment_section section, float **to,
                                 cmill_error *error) {
    const size_t count = section_size(&from->header.shape, section) / sizeof(float);
    /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): the memory has been reserved. */
    const float *elements = memcpy(*to, section_data(from, section), count * sizeof(float));
    *to += count;
    return cmill_segment_check_elements(from, elements, count, error);
}

static cmill_status gather(api_call *call, collection_codebook *self, segment *const *segments,
                           size_t count) {
    for (size_t i = 0; i < count; i++) {
        self->centroid_count += segments[i]->header.shape.centroids;
        self->bucket_set_count += segments[i]->header.shape.bucket_sets;
    }
    TRY(cmill_pages_reserve(&self->memory, lay_out(self), "the table of centroids", call->error));
    lay_out(self);
    float *centroids = self->centroids, *weights = self->weights;
    for (size_t i = 0; i < count; i++) {
        TRY(cmill_segment_check_part(call, segments[i], PART_CODEBOOK));
        TRY(copy_section(segments[i], SECTION_CENTROIDS, &centroids, call->error));
        TRY(copy_section(segments[i], SECTION_WEIGHTS, &weights, call->error));
    }
    for (size_t set = 0; set < self->bucket_set_count; set++)
        cmill_unpacker_fill(&self->unpackers[set], self->nbits,
                            self->weights + (set << self->nbits));
    return CMILL_OK;
}

cmill_status cmill_collection_codebook_make(api_call *call, segment *const *segments, size_t count,
                                            size_t width, uint32_t nbits,
                                            collection_codebook **made) {
    *made = NULL;
    collection_codebook *self = calloc(1, sizeof *self);
    if (!self) return FAIL_MEMORY(call->error, "the centroids");
    atomic_init(&self->references, 1);
    self->width = width;
    self->nbits = nbits;
    const cmill_status status = gather(call, self, segments, count);
    if (status == CMILL_OK)
        *made = self;
    else
        cmill_collection_codebook_release(self);
    return status;
}

static void release_search(collection_codebook *self) {
    codecs_release(&self->codecs);
    cmill_search_tables_release(&self->tables);
    self->tables = (search_tables){0};
}

cmill_status cmill_collection_codebook_prepare_search(api_call *call, collection_codebook *self) {
    if (self->is_searchable || self->centroid_count == 0 || self->bucket_set_count == 0)
        return CMILL_OK;
    release_search(self); /* An earlier try may have failed halfway. */
    TRY(cmill_codecs_make(&self->codecs,
                          (codec_source){.centroids = self->centroids,
                                         .centroid_count = self->centroid_count,
                                         .width = self->width,
                                         .code_size = sizeof(uint32_t),
                                         .nbits = self->nbits,
                                         .weights = self->weights,
                                         .codec_count = self->bucket_set_count},
                          call->error));
    /* The tables outlive many segments, so they are given no lists, and keep every centroid. */
    const search_corpus centroids = {
        .width = self->width, .centroids = self->centroids, .centroid_count = self->centroid_count};
    api_call nested;
    cmill_call_begin_nested(&nested, call);
    TRY(cmill_call_end_nested(
        &nested,
        cmill_search_tables_make(&nested, &centroids, MAX_UNGROUPED_CENTROIDS, &self->tables)));
    self->is_searchable = true;
    return CMILL_OK;
}

void cmill_collection_codebook_release(collection_codebook *self) {
    if (!self || atomic_fetch_sub(&self->references, 1) > 1) return;
    release_search(self);
    cmill_pages_release(&self->memory);
    free(self);
}
