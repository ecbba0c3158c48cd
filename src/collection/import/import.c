/* Makes a collection from an index, as one segment that has the index's centroids, buckets and
 * encoded tokens. It is written in a hidden folder, which takes its name only when all is on disk.
 */
#include "collection/documents.h"
#include "collection/import/peer_metadata.h"
#include "collection/import/pickled_ids.h"
#include "collection/metadata/values.h"
#include "index/store/open.h"
#include "os/new_file.h"
#include "os/output_folder.h"

#include <inttypes.h>
#include <stdlib.h>

/* PyLate keeps these two in the folder of each of its indexes. */
#define PYLATE_INDEX "fast_plaid_index"
#define PYLATE_IDS "plaid_ids_to_documents_ids.pkl"

/* next-plaid's server keeps this in the folder of each of its indexes. */
#define SERVER_SETTINGS "config.json"

typedef struct {
    api_call *call;
    char index_path[PATH_CAPACITY];
    stored_index index;
    pickled_ids pylate;
    peer_metadata metadata;
    output_folder folder;
    cmill_collection *collection;
    cmill_transaction *transaction;
    field_writer fields;
    segment_writer writer;
} importer;

static cmill_status check_weights(const importer *self) {
    for (size_t i = 1; i < (size_t)1 << self->index.nbits; i++)
        if (self->index.weights[i] < self->index.weights[i - 1])
            return FAIL_DAMAGED(self->call->error,
                                "the index " PATH_FORMAT
                                " is damaged: its weights are out of order",
                                self->index_path);
    if (self->index.width <= CMILL_PLAID_MAX_INDEX_WIDTH) return CMILL_OK;
    return FAIL_INPUT(self->call->error, PATH_FORMAT " has width %zu; the most is %d",
                      self->index_path, self->index.width, CMILL_PLAID_MAX_INDEX_WIDTH);
}

static cmill_status open_source(importer *self, const char *source) {
    api_call *call = self->call;
    TRY(cmill_check_path_room(source, sizeof PYLATE_INDEX + sizeof PYLATE_IDS, call->error));
    file_facts facts;
    const bool is_pylates = cmill_describe_file(source, PYLATE_INDEX, &facts);
    if (is_pylates)
        cmill_join_path(self->index_path, source, PYLATE_INDEX);
    else
        memcpy(self->index_path, source, strlen(source) + 1);
    TRY(cmill_index_open(call, self->index_path, OPEN_MAPPED | OPEN_WITHOUT_LISTS, &self->index));
    TRY(check_weights(self));
    if (is_pylates) {
        char path[PATH_CAPACITY];
        cmill_join_path(path, source, PYLATE_IDS);
        TRY(cmill_pickled_ids_read(&self->pylate, path, self->index.documents, call->error));
    }
    return cmill_peer_metadata_open(call, &self->metadata, self->index_path, self->index.documents);
}

/* PyLate stores a document again if its id is added twice, and then knows the later one by that id.
 */
static cmill_status insert_documents(importer *self) {
    cmill_transaction *transaction = self->transaction;
    uint64_t repeated = 0;
    TRY(cmill_fields_open(&self->fields, transaction->connection));
    cmill_call_begin_stage(self->call, "storing ids", "documents", self->index.documents);
    for (uint64_t i = 0; i < self->index.documents; i++) {
        TRY(cmill_call_report(self->call, i));
        const cmill_document_id id =
            self->pylate.ids ? self->pylate.ids[i] : (cmill_document_id){.number = (int64_t)i};
        bool is_there = false;
        uint64_t earlier = 0;
        if (self->pylate.ids) TRY(cmill_find_number(transaction, &id, &is_there, &earlier));
        if (is_there) TRY(cmill_delete_document(transaction, earlier));
        repeated += is_there;
        const char *metadata;
        TRY(cmill_peer_metadata_next(&self->metadata, &metadata));
        TRY(cmill_insert_document(transaction, &self->fields, i, &id, metadata));
    }
    if (repeated == 0) return CMILL_OK;
    cmill_error warning;
    cmill_error_format(
        &warning, "%" PRIu64 " of PyLate's documents had the id of a later one, and are left out",
        repeated);
    cmill_call_warn(self->call, warning.message);
    return CMILL_OK;
}

static cmill_status copy_tokens(importer *self, const stored_tokens *tokens) {
    enum { TOKENS_PER_COPY = 4096 };
    const size_t row_size = self->index.row_size;
    for (uint64_t first = 0; first < tokens->count; first += TOKENS_PER_COPY) {
        const size_t count = min_u64(TOKENS_PER_COPY, tokens->count - first);
        TRY(cmill_call_report(self->call, self->writer.sections[SECTION_ROWS].written / row_size));
        uint32_t codes[TOKENS_PER_COPY];
        for (size_t i = 0; i < count; i++)
            codes[i] = (uint32_t)checked_item(tokens->codes, sizeof(int64_t), first + i,
                                              self->index.centroid_count);
        TRY(cmill_segment_writer_append(&self->writer, SECTION_CODES, codes,
                                        count * sizeof *codes));
        TRY(cmill_segment_writer_append(&self->writer, SECTION_ROWS,
                                        tokens->packed + first * row_size, count * row_size));
    }
    return CMILL_OK;
}

static cmill_status write_segment(importer *self) {
    const stored_index *index = &self->index;
    segment_writer *writer = &self->writer;
    TRY(cmill_transaction_open_segment(self->transaction, writer,
                                       (segment_shape){.documents = index->documents,
                                                       .tokens = token_count(index),
                                                       .bucket_sets = 1,
                                                       .centroids = index->centroid_count,
                                                       .lists = index->centroid_count}));
    TRY(cmill_segment_writer_append(writer, SECTION_WEIGHTS, index->weights,
                                    section_size(&writer->header.shape, SECTION_WEIGHTS)));
    TRY(cmill_segment_writer_append(writer, SECTION_CENTROIDS, index_centroids(index),
                                    section_size(&writer->header.shape, SECTION_CENTROIDS)));
    for (uint64_t i = 0; i < index->documents; i++)
        TRY(cmill_segment_writer_add_document(
            writer, i, index->document_starts[i + 1] - index->document_starts[i], 0));
    cmill_call_begin_stage(self->call, "importing", "vectors", token_count(index));
    for (size_t chunk = 0; chunk < index->chunk_count; chunk++)
        TRY(copy_tokens(self, &index->chunks[chunk].tokens));
    TRY(cmill_index_check_unchanged(index, self->call->error));
    TRY(cmill_transaction_retag_codebook(self->transaction));
    return cmill_transaction_put_segment(self->transaction, writer, 0, index->documents);
}

static cmill_status copy_server_settings(importer *self) {
    file_facts facts;
    if (!cmill_describe_file(self->index_path, SERVER_SETTINGS, &facts) ||
        facts.kind != FILE_KIND_REGULAR)
        return CMILL_OK;
    char path[PATH_CAPACITY];
    cmill_join_path(path, self->index_path, SERVER_SETTINGS);
    json_t *settings = facts.size <= 64 * KIB ? json_load_file(path, 0, NULL) : NULL;
    char *text = json_is_object(settings) ? cmill_json_text(settings) : NULL;
    json_decref(settings);
    if (!text)
        return FAIL_DAMAGED(
            self->call->error,
            PATH_FORMAT " cannot be read as next-plaid's settings; move it away to import the rest",
            path);
    const cmill_status status = cmill_database_execute_format(
        self->transaction->connection, "INSERT INTO properties VALUES (%Q, %Q)",
        CMILL_COLLECTION_SERVER_PROPERTY, text);
    free(text);
    return status;
}

static cmill_status fill_collection(importer *self) {
    const stored_index *index = &self->index;
    TRY(cmill_collection_attach(self->call, self->folder.fresh, index->nbits, &self->collection));
    TRY(cmill_transaction_begin(self->call, self->collection, OPEN_TO_WRITE, &self->transaction));
    TRY(cmill_database_run(self->transaction->connection,
                           "UPDATE state SET width = ?, next_number = ?",
                           INTEGERS((int64_t)index->width, (int64_t)index->documents)));
    self->transaction->is_stale = true;
    TRY(cmill_transaction_refresh(self->transaction));
    TRY(copy_server_settings(self));
    TRY(write_segment(self));
    TRY(insert_documents(self));
    return cmill_transaction_finish(self->transaction);
}

static cmill_status refuse_to_replace(const char *path, const void *shown, cmill_error *error) {
    (void)path;
    return FAIL_EXISTS(error, PATH_FORMAT " is not empty; import into a new or empty folder",
                       (const char *)shown);
}

static cmill_status import_index(importer *self, const char *source, const char *folder) {
    cmill_error *error = self->call->error;
    REQUIRE_POINTER(source, error);
    REQUIRE_POINTER(folder, error);
    TRY(open_source(self, source));
    char parent[PATH_CAPACITY];
    cmill_split_path(parent, folder);
    TRY(cmill_make_folders(parent, error));
    TRY(cmill_folder_open(&self->folder, folder, refuse_to_replace, folder, error));
    const cmill_status status = fill_collection(self);
    cmill_segment_writer_close(&self->writer);
    cmill_fields_close(&self->fields);
    cmill_transaction_destroy(self->transaction);
    cmill_collection_destroy(self->collection);
    TRY(status);
    uint64_t size;
    TRY(cmill_folder_sync(&self->folder, &size, error));
    return cmill_folder_commit(&self->folder, error);
}

cmill_status cmill_collection_import(cmill_context *context, const char *source, const char *folder,
                                     cmill_run *run, cmill_error *error) {
    cmill_error ignored;
    api_call call;
    TRY(cmill_call_begin(&call, context, run, error ? error : &ignored));
    importer *self = calloc(1, sizeof *self);
    if (!self) return cmill_call_end(&call, FAIL_MEMORY(call.error, "importing"));
    self->call = &call;
    const cmill_status status = import_index(self, source, folder);
    call.run.done = status == CMILL_OK ? token_count(&self->index) : 0;
    cmill_folder_close(&self->folder);
    cmill_peer_metadata_close(&self->metadata);
    cmill_pickled_ids_release(&self->pylate);
    cmill_index_close(&self->index);
    free(self);
    return cmill_call_end(&call, status);
}
