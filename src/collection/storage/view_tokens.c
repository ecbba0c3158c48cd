/* Reads the tokens of a view: it describes them to the search as a corpus, or decodes them. */
#include "collection/storage/view.h"

#include "index/tokens.h"

#include <math.h>
#include <stdlib.h>

static corpus_chunk chunk_of_segment(const collection_view *view, const segment *each) {
    const bool is_raw = each->header.shape.is_raw;
    /* A raw segment's weights are all zero, so its rows can stand in for packed residuals. */
    return (corpus_chunk){.documents = each->header.shape.documents,
                          .starts = each->starts,
                          .codes = is_raw ? (const uint8_t *)each->raw_codes
                                          : section_data(each, SECTION_CODES),
                          .packed = section_data(each, SECTION_ROWS),
                          .codecs = is_raw ? each->raw_codec.codecs : view->codebook->codecs.codecs,
                          .codec_numbers = each->bucket_sets};
}

static void describe_corpus(collection_view *self) {
    search_corpus *corpus = &self->corpus;
    *corpus = (search_corpus){.width = self->state.width,
                              .row_size = packed_size(self->state.width, self->state.nbits),
                              .centroids = self->codebook->centroids,
                              .centroid_count = self->codebook->centroid_count,
                              .documents = place_count(self),
                              .chunk_count = self->count,
                              .chunk_starts = self->first_places,
                              .chunks = self->chunks,
                              .listed_documents = self->first_places[self->first_raw],
                              .list_set_count = self->first_raw,
                              .list_sets = self->list_sets};
    for (size_t i = 0; i < self->count; i++) {
        const segment *each = self->segments[i];
        corpus->documents_with_tokens += each->documents_with_tokens;
        corpus->tokens += each->header.shape.tokens;
        self->chunks[i] = chunk_of_segment(self, each);
        self->list_sets[i] = (list_set){.first_document = self->first_places[i],
                                        .documents = each->header.shape.documents,
                                        .count = each->header.shape.lists,
                                        .starts = each->list_starts,
                                        .entries = section_data(each, SECTION_ENTRIES),
                                        .entry_size = sizeof(uint32_t)};
    }
}

static cmill_status prepare(api_call *call, collection_view *self) {
    if (atomic_load(&self->is_searchable)) return CMILL_OK;
    TRY(cmill_collection_codebook_prepare_search(call, self->codebook));
    for (size_t i = self->first_raw; i < self->count; i++)
        TRY(cmill_segment_prepare_raw(self->segments[i], call->error));
    if (!self->chunks) self->chunks = calloc(self->count + 1, sizeof *self->chunks);
    if (!self->list_sets) self->list_sets = calloc(self->count + 1, sizeof *self->list_sets);
    if (!self->chunks || !self->list_sets) return FAIL_MEMORY(call->error, "the list of segments");
    describe_corpus(self);
    atomic_store(&self->is_searchable, true);
    return CMILL_OK;
}

cmill_status cmill_view_prepare_search(api_call *call, collection_view *self, os_mutex *lock) {
    if (atomic_load(&self->is_searchable)) return CMILL_OK;
    TRY(cmill_call_lock(call, lock));
    const cmill_status status = prepare(call, self);
    mutex_unlock(lock);
    return status;
}

void cmill_view_decode(const collection_view *self, stored_document document, uint64_t token,
                       float *row) {
    const segment *holder = document.segment;
    const collection_codebook *codebook = self->codebook;
    const size_t width = self->state.width;
    const uint8_t *stored =
        document_rows(holder, document.place) + token * stored_row_size(&holder->header.shape);
    if (holder->header.shape.is_raw) {
        memcpy(row, stored, width * sizeof *row);
        const double scale = 1 / fmax(cmill_row_length(row, width), SHORTEST_TOKEN);
        for (size_t i = 0; i < width; i++) row[i] = (float)(row[i] * scale);
        return;
    }
    const size_t code = checked_item((const uint8_t *)document_codes(holder, document.place),
                                     sizeof(uint32_t), token, codebook->centroid_count);
    cmill_decode_row(&codebook->unpackers[holder->bucket_sets[document.place]],
                     codebook->centroids + code * width, stored, width, row);
}
