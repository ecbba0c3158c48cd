/* Copies the live documents of some segments, and the centroids and buckets that those bring, into
 * a new segment. */
#include "collection/merge.h"

#include <stdlib.h>

#define UNUSED UINT32_MAX

typedef struct {
    cmill_transaction *transaction;
    const collection_view *view;
    size_t first, end;
    segment_shape shape;
    segment_writer writer;
    /* If unused ones are dropped, these give the new number of each centroid and of each set of
     * buckets, or UNUSED. Otherwise `new_codes` is NULL. */
    uint32_t *new_codes;
    uint32_t new_sets[MAX_BUCKET_SETS];
} merger;

#define FOR_EACH_DOCUMENT(place, self)                                                             \
    FOR_EACH_BIT(place, (self)->view->live, (self)->view->first_places[(self)->first],             \
                 (self)->view->first_places[(self)->end])

static size_t checked_code(const merger *self, const uint32_t *codes, uint64_t token) {
    return checked_item((const uint8_t *)codes, sizeof *codes, token,
                        self->view->codebook->centroid_count);
}

/* Gives consecutive numbers to the items that are not UNUSED, and returns how many those are. */
static uint32_t renumber(uint32_t *numbers, size_t count) {
    uint32_t used = 0;
    for (size_t i = 0; i < count; i++)
        if (numbers[i] != UNUSED) numbers[i] = used++;
    return used;
}

static cmill_status find_unused(merger *self) {
    const size_t centroids = self->view->codebook->centroid_count;
    self->new_codes = malloc((centroids + 1) * sizeof *self->new_codes);
    if (!self->new_codes) return FAIL_MEMORY(error_of(self->transaction), "the centroids' numbers");
    memset(self->new_codes, 0xff, (centroids + 1) * sizeof *self->new_codes);
    memset(self->new_sets, 0xff, sizeof self->new_sets);
    FOR_EACH_DOCUMENT(place, self) {
        const stored_document document = document_at(self->view, place);
        const uint32_t *codes = document_codes(document.segment, document.place);
        const uint64_t length = document_length(document.segment, document.place);
        for (uint64_t token = 0; token < length; token++)
            self->new_codes[checked_code(self, codes, token)] = 0;
        if (length > 0) self->new_sets[document.segment->bucket_sets[document.place]] = 0;
    }
    self->shape.lists = self->shape.centroids = renumber(self->new_codes, centroids);
    self->shape.bucket_sets = renumber(self->new_sets, MAX_BUCKET_SETS);
    return CMILL_OK;
}

/* Checks the segments, since damage that is copied would get a good checksum. */
static cmill_status check_and_measure(merger *self) {
    const live_count live = cmill_view_count(self->view, self->first, self->end);
    self->shape = (segment_shape){.is_raw = self->first >= self->view->first_raw,
                                  .documents = live.documents,
                                  .tokens = live.tokens};
    for (size_t i = self->first; i < self->end; i++) {
        const segment *each = self->view->segments[i];
        TRY(cmill_segment_check_part(call_of(self->transaction), each, PART_CODEBOOK));
        /* Deleting a damaged segment's documents is a way to be rid of it. */
        if (self->view->counts[i].tokens > 0)
            TRY(cmill_segment_check_part(call_of(self->transaction), each, PART_TOKENS));
        self->shape.bucket_sets += each->header.shape.bucket_sets;
        self->shape.centroids += each->header.shape.centroids;
        self->shape.lists = max_u64(self->shape.lists, each->header.shape.lists);
    }
    return CMILL_OK;
}

static cmill_status copy_codebooks(merger *self) {
    for (size_t i = self->first; i < self->end; i++) {
        const segment *each = self->view->segments[i];
        for (segment_section section = SECTION_WEIGHTS; section <= SECTION_CENTROIDS; section++)
            TRY(cmill_segment_writer_append(&self->writer, section, section_data(each, section),
                                            section_size(&each->header.shape, section)));
    }
    return CMILL_OK;
}

static cmill_status copy_used_codebook(merger *self) {
    const collection_codebook *codebook = self->view->codebook;
    for (size_t set = 0; set < min_u64(codebook->bucket_set_count, MAX_BUCKET_SETS); set++)
        if (self->new_sets[set] != UNUSED)
            TRY(cmill_segment_writer_append(&self->writer, SECTION_WEIGHTS,
                                            codebook->weights + (set << codebook->nbits),
                                            sizeof(float) << codebook->nbits));
    for (size_t code = 0; code < codebook->centroid_count; code++)
        if (self->new_codes[code] != UNUSED)
            TRY(cmill_segment_writer_append(&self->writer, SECTION_CENTROIDS,
                                            codebook->centroids + code * codebook->width,
                                            codebook->width * sizeof(float)));
    return CMILL_OK;
}

static cmill_status copy_codes(merger *self, const uint32_t *codes, uint64_t length) {
    if (!self->new_codes)
        return cmill_segment_writer_append(&self->writer, SECTION_CODES, codes,
                                           length * sizeof *codes);
    for (uint64_t token = 0; token < length; token++)
        TRY(cmill_segment_writer_append(&self->writer, SECTION_CODES,
                                        &self->new_codes[checked_code(self, codes, token)],
                                        sizeof *codes));
    return CMILL_OK;
}

static cmill_status copy_document(merger *self, stored_document document) {
    const segment *holder = document.segment;
    const uint64_t length = document_length(holder, document.place);
    size_t set = holder->bucket_sets && length > 0 ? holder->bucket_sets[document.place] : 0;
    if (self->new_codes && length > 0) set = self->new_sets[set];
    TRY(cmill_segment_writer_add_document(&self->writer, holder->numbers[document.place], length,
                                          set));
    if (!self->shape.is_raw) TRY(copy_codes(self, document_codes(holder, document.place), length));
    return cmill_segment_writer_append(&self->writer, SECTION_ROWS,
                                       document_rows(holder, document.place),
                                       length * stored_row_size(&holder->header.shape));
}

static cmill_status merge(merger *self, bool drops_unused) {
    cmill_transaction *transaction = self->transaction;
    const uint64_t first = self->view->first_numbers[self->first];
    const uint64_t end = self->view->first_numbers[self->end];
    TRY(check_and_measure(self));
    if (drops_unused) {
        TRY(find_unused(self));
        TRY(cmill_transaction_retag_codebook(transaction));
    }
    const segment_shape *shape = &self->shape;
    if (shape->documents == 0 && shape->centroids == 0 && shape->bucket_sets == 0)
        return cmill_transaction_put_segment(transaction, NULL, first, end);
    TRY(cmill_transaction_open_segment(transaction, &self->writer, *shape));
    TRY(drops_unused ? copy_used_codebook(self) : copy_codebooks(self));
    cmill_call_begin_stage(call_of(transaction), "merging", "vectors", shape->tokens);
    FOR_EACH_DOCUMENT(place, self) {
        TRY(cmill_call_report(call_of(transaction), self->writer.tokens));
        TRY(copy_document(self, document_at(self->view, place)));
    }
    return cmill_transaction_put_segment(transaction, &self->writer, first, end);
}

cmill_status cmill_merge_segments(cmill_transaction *transaction, size_t first, size_t end,
                                  bool drops_unused) {
    merger self = {
        .transaction = transaction, .view = transaction->view, .first = first, .end = end};
    const cmill_status status = merge(&self, drops_unused);
    cmill_segment_writer_close(&self.writer);
    free(self.new_codes);
    return status;
}
