/* Writes a collection's documents as a plain index. Encoded tokens keep their codes. An index has
 * only one set of buckets, so the residuals that have another are rounded again, and raw tokens are
 * encoded with the centroids that they would bring to the collection. */
#include "collection/encoding/buckets.h"
#include "collection/encoding/encoder.h"
#include "collection/encoding/raw_rows.h"
#include "collection/transaction.h"
#include "index/build/build_context.h"
#include "index/store/kernel.h"
#include "index/store/layout.h"
#include "index/store/lists.h"

#include <math.h>
#include <stdlib.h>

/* Tokens are written this many at a time. The first of each lot is a sample for the small tables.
 */
enum { TOKENS_PER_WRITE = 256 };

typedef struct {
    cmill_transaction *transaction;
    const collection_view *view;
    size_t width, row_size;
    replacement_rules rules;
    output_folder folder;
    int64_t *lengths;
    token_input tokens; /* It has the lengths and the shape, but no vectors. */
    index_writer writer;
    raw_rows raw;
    centroid_set settled;
    batch_encoder encoder;
    size_t bucket_set;
    residual_tables tables;
    unpacker table;

    uint64_t written; /* tokens */
    size_t held;      /* the tokens in the next two arrays */
    int64_t codes[TOKENS_PER_WRITE];
    uint8_t *packed;
    float *residual;
    uint64_t sampled;
    double *magnitudes; /* the sum of each element's over the sample */
    float *sample_lengths;
    float *centroids;
} exporter;

/* ---- The buckets ---- */

/* Chooses the set to which the others' tokens can be rounded with the least error. */
static size_t choose_bucket_set(const collection_view *view) {
    const collection_codebook *codebook = view->codebook;
    const size_t sets = min_u64(codebook->bucket_set_count, MAX_BUCKET_SETS);
    double tokens[MAX_BUCKET_SETS] = {0};
    FOR_EACH_BIT(place, view->live, 0, view->first_places[view->first_raw]) {
        const stored_document document = document_at(view, place);
        tokens[document.segment->bucket_sets[document.place]] += (double)length_at(view, place);
    }
    size_t best = 0;
    double least = INFINITY;
    for (size_t set = 0; set < sets; set++) {
        cmill_plaid_buckets buckets;
        cmill_buckets_of_set(codebook, set, &buckets);
        double error = 0;
        for (size_t other = 0; other < sets; other++)
            error += tokens[other] *
                     cmill_buckets_error(&buckets, codebook->weights + (other << buckets.nbits),
                                         (size_t)1 << buckets.nbits);
        if (error >= least) continue;
        least = error;
        best = set;
    }
    return best;
}

static cmill_status train(exporter *self) {
    api_call *call = call_of(self->transaction);
    const collection_view *view = self->view;
    TRY(cmill_raw_rows_open(call, &self->raw, view, NULL));
    const uint64_t encoded = view->total.tokens - self->raw.raw_count;
    self->encoder = (batch_encoder){.call = call,
                                    .codebook = view->codebook,
                                    .rows = &self->raw.all,
                                    .old_tokens = encoded,
                                    .settled = &self->settled};
    if (self->raw.raw_count > 0) TRY(cmill_encoder_train(&self->encoder));
    if (encoded > 0) {
        self->bucket_set = choose_bucket_set(view);
        cmill_buckets_of_set(view->codebook, self->bucket_set, &self->encoder.buckets);
    }
    self->tables.buckets = self->encoder.buckets;
    cmill_unpacker_fill(&self->table, view->state.nbits, self->tables.buckets.weights);
    return CMILL_OK;
}

/* ---- The tokens ---- */

static void unpack_residual(const exporter *self, const unpacker *table, const uint8_t *packed) {
    const size_t per_byte = 8 / table->nbits;
    for (size_t i = 0; i < self->width; i++)
        self->residual[i] = table->weights[packed[i / per_byte] * per_byte + i % per_byte];
}

static cmill_status flush(exporter *self) {
    if (self->held == 0) return CMILL_OK;
    unpack_residual(self, &self->table, self->packed);
    for (size_t i = 0; i < self->width; i++) self->magnitudes[i] += fabsf(self->residual[i]);
    self->sample_lengths[self->sampled++] = (float)cmill_row_length(self->residual, self->width);
    TRY(cmill_writer_put_tokens(&self->writer, self->written, self->held, self->codes, self->packed,
                                error_of(self->transaction)));
    self->written += self->held;
    self->held = 0;
    return CMILL_OK;
}

/* Appends a token. If `table` is not NULL, its residual has those buckets instead of the index's.
 */
static cmill_status put_token(exporter *self, size_t code, const uint8_t *packed,
                              const unpacker *table) {
    uint8_t *to = self->packed + self->held * self->row_size;
    if (table) {
        const pack_kernel *kernel =
            pick_kernel(cmill_pack_builds, self->transaction->collection->context->features);
        unpack_residual(self, table, packed);
        kernel->pack(&self->tables.buckets, self->residual, self->width, to);
    } else {
        memcpy(to, packed, self->row_size);
    }
    self->codes[self->held++] = (int64_t)code;
    return self->held == TOKENS_PER_WRITE ? flush(self) : CMILL_OK;
}

static cmill_status take_tokens(void *state, const uint32_t *codes, const uint8_t *packed,
                                size_t count) {
    exporter *self = state;
    for (size_t i = 0; i < count; i++)
        TRY(put_token(self, codes[i], packed + i * self->row_size, NULL));
    return CMILL_OK;
}

static cmill_status put_encoded_tokens(exporter *self) {
    api_call *call = call_of(self->transaction);
    const collection_view *view = self->view;
    for (size_t i = 0; i < view->first_raw; i++)
        TRY(cmill_segment_check_part(call, view->segments[i], PART_TOKENS));
    cmill_call_begin_stage(call, "exporting", "vectors", view->total.tokens);
    FOR_EACH_BIT(place, view->live, 0, view->first_places[view->first_raw]) {
        TRY(cmill_call_report(call, self->written));
        const stored_document document = document_at(view, place);
        const size_t set = document.segment->bucket_sets[document.place];
        const uint8_t *codes = (const uint8_t *)document_codes(document.segment, document.place);
        const uint8_t *packed = document_rows(document.segment, document.place);
        for (uint64_t i = 0; i < document_length(document.segment, document.place); i++)
            TRY(put_token(self,
                          checked_item(codes, sizeof(uint32_t), i, view->codebook->centroid_count),
                          packed + i * self->row_size,
                          set == self->bucket_set ? NULL : &view->codebook->unpackers[set]));
    }
    return CMILL_OK;
}

/* ---- The whole index ---- */

static int compare_floats(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static cmill_status put_tables(exporter *self) {
    const collection_codebook *codebook = self->view->codebook;
    const size_t old_elements = codebook->centroid_count * self->width;
    const size_t new_elements = self->encoder.centroid_count * self->width;
    self->centroids = malloc((old_elements + new_elements + 1) * sizeof(float));
    if (!self->centroids) return FAIL_MEMORY(error_of(self->transaction), "the centroids");
    memcpy(self->centroids, codebook->centroids, old_elements * sizeof(float));
    if (new_elements > 0)
        memcpy(self->centroids + old_elements, self->encoder.centroids,
               new_elements * sizeof(float));
    for (size_t i = 0; i < self->width; i++)
        self->residual[i] = (float)(self->magnitudes[i] / (double)self->sampled);
    self->tables.mean_magnitudes = self->residual;
    qsort(self->sample_lengths, self->sampled, sizeof(float), compare_floats);
    self->tables.threshold = self->sample_lengths[self->sampled * 3 / 4];
    return cmill_writer_put_tables(&self->writer, self->centroids, &self->tables);
}

static cmill_status allocate_arrays(exporter *self) {
    const collection_view *view = self->view;
    self->lengths = calloc(view->total.documents, sizeof *self->lengths);
    self->packed = calloc(TOKENS_PER_WRITE, self->row_size);
    self->residual = calloc(self->width, sizeof *self->residual);
    self->magnitudes = calloc(self->width, sizeof *self->magnitudes);
    self->sample_lengths = calloc(divide_up(view->total.tokens, TOKENS_PER_WRITE), sizeof(float));
    if (!self->lengths || !self->packed || !self->residual || !self->magnitudes ||
        !self->sample_lengths)
        return FAIL_MEMORY(error_of(self->transaction), "exporting");
    FOR_EACH_BIT(place, view->live, 0, place_count(view))
        self->lengths[position_at(view, place)] = (int64_t)length_at(view, place);
    const row_source shape = {
        .name = "vectors", .rows = view->total.tokens, .columns = self->width};
    self->tokens = (token_input){.stored = shape,
                                 .rows = shape,
                                 .own = {shape, 0, shape.rows},
                                 .has_lengths = true,
                                 .lengths = self->lengths,
                                 .document_count = view->total.documents};
    return CMILL_OK;
}

static cmill_status write_index(exporter *self) {
    api_call *call = call_of(self->transaction);
    build_context build;
    TRY(allocate_arrays(self));
    TRY(cmill_build_open(&build, call, &self->tokens, NULL));
    TRY(cmill_build_plan(&build, 0));
    build.memory.temp = self->folder.fresh;
    TRY(train(self));
    const index_target target = {.folder = &self->folder,
                                 .tokens = &self->tokens,
                                 .centroid_count = self->view->codebook->centroid_count +
                                                   self->encoder.centroid_count,
                                 .nbits = self->view->state.nbits};
    TRY(cmill_writer_open(&self->writer, call, target));
    TRY(put_encoded_tokens(self));
    if (self->raw.raw_count > 0) TRY(cmill_encoder_run(&self->encoder, take_tokens, self));
    TRY(flush(self));
    TRY(put_tables(self));
    TRY(cmill_write_lists(&self->writer, &build.memory));
    uint64_t size;
    return cmill_writer_sync(&self->writer, &size);
}

static cmill_status export_index(exporter *self, const char *folder, uint32_t flags) {
    cmill_error *error = error_of(self->transaction);
    REQUIRE_POINTER(folder, error);
    TRY(cmill_check_flags(flags, CMILL_PLAID_REPLACE, error));
    if (self->view->total.tokens == 0)
        return FAIL_INPUT(error, "the collection has no tokens, and an index needs at least one");
    self->rules = (replacement_rules){folder,
                                      flags & CMILL_PLAID_REPLACE,
                                      {&self->tokens.vector_files, &self->tokens.length_files}};
    TRY(cmill_folder_open(&self->folder, folder, cmill_check_index_replaceable, &self->rules,
                          error));
    TRY(write_index(self));
    return cmill_folder_commit(&self->folder, error);
}

cmill_status cmill_transaction_export(cmill_transaction *transaction, const char *folder,
                                      uint32_t flags, cmill_run *run, cmill_error *error) {
    operation op;
    TRY(cmill_operation_begin(&op, transaction, false, run, error));
    const collection_state *state = &transaction->view->state;
    exporter self = {.transaction = transaction,
                     .view = transaction->view,
                     .width = state->width,
                     .row_size = packed_size(state->width, state->nbits)};
    const cmill_status status = export_index(&self, folder, flags);
    op.call.run.done = self.written;
    cmill_writer_close(&self.writer);
    cmill_folder_close(&self.folder);
    cmill_encoder_close(&self.encoder);
    cmill_centroid_set_close(&self.settled);
    void *const arrays[] = {self.raw.raw,    self.lengths,        self.packed,   self.residual,
                            self.magnitudes, self.sample_lengths, self.centroids};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
    return cmill_operation_end(&op, status);
}
