/* Reads an index's files in turn: the metadata, the centroids and bucket weights, the documents'
 * lengths, each chunk's codes and residuals, and the inverted lists. Each is checked against those
 * before it, and is added to the index's fingerprint. */
#include "index/store/read.h"

#include "assign/codebook.h"
#include "base/digest.h"
#include "base/element.h"
#include "format/json.h"
#include "index/store/entry_check.h"
#include "index/store/layout.h"
#include "os/path.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Centroids have unit length and weights are smaller, so no sound index comes near this limit. It
 * keeps every score finite. */
#define MAX_ELEMENT 1e6F
#define MAX_TOKENS ((uint64_t)1 << 48)

/* These are the members of the metadata that are read. */
enum { CHUNKS, NBITS, PARTITIONS, TOKENS, DOCUMENTS, COMPRESS_ONLY, MEMBERS };

typedef struct {
    api_call *call;
    cmill_error *error;
    stored_index *index;
    folder_reading *files;
    uint32_t flags;
    char path[PATH_CAPACITY]; /* of the file that was named last, for messages */
    json_member metadata[MEMBERS];
    size_t starts_capacity;    /* the items allocated for index->document_starts */
    uint64_t longest_document; /* in tokens */
} index_reader;

/* Makes the file `name` the one that messages speak of, and returns its path. */
static const char *set_path(index_reader *self, const char *name) {
    cmill_join_path(self->path, self->files->path,
                    name); /* cmill_index_read has checked the room. */
    return self->path;
}

static cmill_status open_file(index_reader *self, input_file *file, const char *name) {
    return cmill_reading_open(self->files, file, name, set_path(self, name), self->error);
}

static void add_to_fingerprint(stored_index *index, uint64_t digest) {
    index->fingerprint = mix_bytes(index->fingerprint, &digest, sizeof digest);
}

/* ---- Arrays ---- */

/* This is the type and shape that an array must have. */
typedef struct {
    cmill_type type;
    uint64_t min_rows, max_rows;
    uint64_t columns;   /* 0 for a 1-D array */
    const char *reason; /* what sums to `min_rows`, for the message */
} array_form;

/* Opens an array that is used as it is stored, and checks its form. */
static cmill_status open_array(index_reader *self, npy_array *array, const char *name,
                               array_form form) {
    npy_header header;
    input_file file;
    TRY(open_file(self, &file, name));
    TRY(cmill_npy_array_open(array, &header, &file, self->flags & OPEN_MAPPED, self->error));
    const size_t dimensions = form.columns ? 2 : 1;
    if (header.type != form.type || (header.big_endian && form.type != CMILL_U8) ||
        header.dimensions != dimensions || (header.fortran_order && form.columns > 1))
        return FAIL_INPUT(self->error,
                          PATH_FORMAT " is not a %zu-D array of little-endian %s in C order",
                          self->path, dimensions, cmill_element_name(form.type));
    if (form.columns && header.shape[1] != form.columns)
        return FAIL_INPUT(self->error,
                          PATH_FORMAT " has %" PRIu64 " bytes a token, but the width and "
                                      "nbits come to %" PRIu64,
                          self->path, header.shape[1], form.columns);
    if (header.shape[0] < form.min_rows || header.shape[0] > form.max_rows)
        return FAIL_INPUT(self->error, PATH_FORMAT " has %" PRIu64 " rows, but %s sum to %" PRIu64,
                          self->path, header.shape[0], form.reason, form.min_rows);
    return CMILL_OK;
}

typedef cmill_status rows_opener(npy_rows *rows, const char *const *paths, size_t path_count,
                                 cmill_error *error);

/* Opens an array that is converted as it is read. npy_rows opens files by path, so this checks that
 * the path still leads into the folder that is being read. Close `rows` even if this fails. */
static cmill_status open_converted(index_reader *self, npy_rows *rows, const char *name,
                                   rows_opener *opener) {
    *rows = (npy_rows){0};
    input_file file;
    TRY(open_file(self, &file, name));
    cmill_status status = opener(rows, (const char *[]){self->path}, 1, self->error);
    if (status == CMILL_OK && !cmill_npy_rows_use_file(rows, file.identity))
        status = FAIL_CHANGED(self->error, PATH_FORMAT " was replaced", self->path);
    cmill_input_close(&file);
    return status;
}

static cmill_status check_elements(index_reader *self, const float *elements, uint64_t count) {
    /* The loop has no early exit, so that it vectorises. A NaN fails the comparison too. */
    bool are_sound = true;
    for (uint64_t i = 0; i < count; i++) are_sound &= fabsf(elements[i]) <= MAX_ELEMENT;
    return are_sound
               ? CMILL_OK
               : FAIL_INPUT(self->error, PATH_FORMAT " holds a number that is huge or not finite",
                            self->path);
}

/* ---- The small files ---- */

static cmill_status read_centroids(index_reader *self, npy_rows *file) {
    stored_index *index = self->index;
    TRY(open_converted(self, file, CENTROIDS_FILE, cmill_npy_rows_open));
    const row_source rows = cmill_row_source_of_files(file, self->path);
    TRY(cmill_codebook_check_shape(&rows, self->error));
    index->centroid_count = rows.rows;
    index->width = rows.columns;
    TRY(cmill_pages_reserve(&index->centroids, rows.rows * rows.columns * sizeof(float),
                            "the table of centroids", self->error));
    enum { ROWS_PER_READ = 256 };
    /* The extra byte keeps the size above 0, for which malloc may return NULL. */
    void *staging = malloc(ROWS_PER_READ * rows.staging_row_size + 1);
    cmill_status status = staging ? CMILL_OK : FAIL_MEMORY(self->error, "the centroids");
    float *centroids = (void *)index->centroids.data;
    for (size_t first = 0; first < rows.rows && status == CMILL_OK; first += ROWS_PER_READ)
        status = cmill_row_source_read(&rows, first, min_u64(ROWS_PER_READ, rows.rows - first),
                                       centroids + first * rows.columns, staging, self->error);
    free(staging);
    TRY(status);
    add_to_fingerprint(index, digest_bytes(centroids, rows.rows * rows.columns * sizeof(float), 0));
    return check_elements(self, centroids, rows.rows * rows.columns);
}

/* Reads the value that each bucket of a residual stands for. */
static cmill_status read_weights(index_reader *self, npy_array *array) {
    stored_index *index = self->index;
    const uint64_t nbits = self->metadata[NBITS].value;
    TRY(cmill_fail_in(self->error, cmill_packing_check(nbits, index->width, self->error),
                      set_path(self, METADATA_FILE)));
    index->row_size = packed_size(index->width, (uint32_t)nbits);
    const size_t count = (size_t)1 << nbits;
    npy_header header;
    input_file file;
    TRY(open_file(self, &file, WEIGHTS_FILE));
    TRY(cmill_npy_array_open(array, &header, &file, false, self->error));
    if (!element_is_float(header.type) || header.big_endian || header.dimensions != 1 ||
        header.shape[0] != count)
        return FAIL_INPUT(self->error,
                          PATH_FORMAT " is not the %zu little-endian floats that nbits calls for",
                          self->path, count);
    float *weights = index->weights;
    cmill_elements_to_f32(weights, array->data, header.type,
                          (int64_t)cmill_element_size(header.type), count);
    index->nbits = (uint32_t)nbits;
    add_to_fingerprint(index, digest_bytes(weights, count * sizeof(float), 0));
    return check_elements(self, weights, count);
}

static cmill_status read_tables(index_reader *self) {
    npy_rows centroids;
    cmill_status status = read_centroids(self, &centroids);
    cmill_npy_rows_close(&centroids);
    npy_array weights = {0};
    if (status == CMILL_OK) status = read_weights(self, &weights);
    cmill_npy_array_close(&weights);
    return status;
}

/* ---- Documents ---- */

static cmill_status add_document(void *state, uint64_t length, cmill_error *error) {
    index_reader *self = state;
    stored_index *index = self->index;
    const uint64_t end = token_count(index) + length;
    if (index->documents == CMILL_PLAID_MAX_DOCUMENTS || end > MAX_TOKENS)
        return FAIL_INPUT(error, "no index has so many documents or tokens");
    if (index->documents + 1 == self->starts_capacity) {
        uint64_t *grown =
            realloc(index->document_starts, 2 * self->starts_capacity * sizeof *grown);
        if (!grown) return FAIL_MEMORY(error, "the documents' lengths");
        index->document_starts = grown;
        self->starts_capacity *= 2;
    }
    index->documents++;
    index->document_starts[index->documents] = end;
    if (length > 0) index->documents_with_tokens++;
    self->longest_document = max_u64(self->longest_document, length);
    return CMILL_OK;
}

/* Fails if a member of the metadata contradicts the total that the files of lengths give. */
static cmill_status check_total(index_reader *self, size_t member, uint64_t total) {
    const json_member *stated = &self->metadata[member];
    /* next-plaid writes 0 for a total that it does not know. */
    if (stated->value == 0 || stated->value == total) return CMILL_OK;
    return FAIL_INPUT(self->error,
                      PATH_FORMAT " has %s %" PRIu64 ", but the doclens files come to %" PRIu64,
                      set_path(self, METADATA_FILE), stated->key, stated->value, total);
}

static cmill_status read_chunk_lengths(index_reader *self, size_t chunk) {
    input_file file;
    TRY(open_file(self, &file, cmill_chunk_file_name(CHUNK_LENGTHS, chunk).text));
    const cmill_status status = cmill_json_read_counts(&file, add_document, self, self->error);
    cmill_input_close(&file);
    return status;
}

static cmill_status read_lengths(index_reader *self) {
    stored_index *index = self->index;
    const uint64_t chunks = self->metadata[CHUNKS].value;
    if (chunks == 0)
        return FAIL_INPUT(self->error, PATH_FORMAT " has num_chunks 0",
                          set_path(self, METADATA_FILE));
    /* A damaged count must not cause a huge allocation, so the last chunk's file has to exist. */
    input_file last;
    TRY(open_file(self, &last, cmill_chunk_file_name(CHUNK_LENGTHS, chunks - 1).text));
    cmill_input_close(&last);
    index->chunks = calloc(chunks, sizeof *index->chunks);
    index->chunk_starts = calloc(chunks + 1, sizeof *index->chunk_starts);
    self->starts_capacity = 1;
    index->document_starts = calloc(self->starts_capacity, sizeof *index->document_starts);
    if (!index->chunks || !index->chunk_starts || !index->document_starts)
        return FAIL_MEMORY(self->error, "the list of chunks");
    index->chunk_count = chunks;
    cmill_call_begin_stage(self->call, "reading lengths", "chunks", chunks);
    for (size_t chunk = 0; chunk < chunks; chunk++) {
        TRY(cmill_call_report(self->call, chunk));
        TRY(read_chunk_lengths(self, chunk));
        index->chunk_starts[chunk + 1] = index->documents;
    }
    add_to_fingerprint(
        index, digest_bytes(index->document_starts, (index->documents + 1) * sizeof(uint64_t), 0));
    TRY(check_total(self, DOCUMENTS, index->documents));
    return check_total(self, TOKENS, token_count(index));
}

/* ---- Codes, residuals and lists ---- */

/* This says where a chunk's codes or residuals lie. */
typedef struct {
    const npy_array *array;
    uint64_t first; /* the chunk's first row in the array */
} chunk_rows;

/* Opens a chunk's codes or residuals, as `file` says. fast-plaid moves them into merged files when
 * it opens an index, so the merged file is used if it is there and the chunk's own is not. */
static cmill_status open_rows(index_reader *self, size_t number, chunk_file file,
                              chunk_rows *rows) {
    stored_index *index = self->index;
    index_chunk *chunk = &index->chunks[number];
    const bool is_codes = file == CHUNK_CODES;
    const file_name name = cmill_chunk_file_name(file, number);
    const char *merged_name = is_codes ? MERGED_CODES_FILE : MERGED_RESIDUALS_FILE;
    array_form form = {.type = is_codes ? CMILL_I64 : CMILL_U8,
                       .min_rows = chunk->tokens.count,
                       .max_rows = chunk->tokens.count,
                       .columns = is_codes ? 0 : index->row_size,
                       .reason = "the lengths of its documents"};
    if (!cmill_reading_lacks(self->files, name.text) ||
        cmill_reading_lacks(self->files, merged_name)) {
        npy_array *own = is_codes ? &chunk->codes : &chunk->residuals;
        *rows = (chunk_rows){own, 0};
        return open_array(self, own, name.text, form);
    }
    npy_array *merged = is_codes ? &index->merged_codes : &index->merged_residuals;
    *rows = (chunk_rows){merged, index->document_starts[index->chunk_starts[number]]};
    form.min_rows = token_count(index);
    form.max_rows = form.min_rows + self->longest_document; /* It may end with padding. */
    set_path(self, merged_name); /* Later messages name it, even if it is open already. */
    return merged->data ? CMILL_OK : open_array(self, merged, merged_name, form);
}

static cmill_status check_entries(index_reader *self, entry_check check) {
    entry_summary summary;
    check.path = self->path;
    TRY(cmill_check_entries(self->call, check, &summary));
    add_to_fingerprint(self->index, summary.digest);
    if (summary.has_unsorted_list) self->index->has_unsorted_list = true;
    return CMILL_OK;
}

static cmill_status open_chunk(index_reader *self, size_t number) {
    stored_index *index = self->index;
    index_chunk *chunk = &index->chunks[number];
    const uint64_t *starts = index->document_starts;
    chunk->tokens.count =
        starts[index->chunk_starts[number + 1]] - starts[index->chunk_starts[number]];
    chunk_rows residuals, codes;
    TRY(open_rows(self, number, CHUNK_RESIDUALS, &residuals));
    chunk->tokens.packed = residuals.array->data + residuals.first * index->row_size;
    add_to_fingerprint(index, residuals.array->digest);
    cmill_npy_array_end_copying(&chunk->residuals);

    TRY(open_rows(self, number, CHUNK_CODES, &codes));
    chunk->tokens.codes = codes.array->data + codes.first * sizeof(int64_t);
    TRY(check_entries(self, (entry_check){.array = codes.array,
                                          .first = codes.first,
                                          .count = chunk->tokens.count,
                                          .bound = index->centroid_count,
                                          .what = "code",
                                          .bound_name = "centroids"}));
    cmill_npy_array_end_copying(&chunk->codes);
    return CMILL_OK;
}

/* Reads the lengths of the inverted lists, and sums them into index->list_starts. fast-plaid writes
 * a list for each centroid that its formula asked for, which the metadata gives as num_partitions.
 * That may be more than it trained, and the extra lists must be empty. It may also be fewer than it
 * has after adding documents, and the missing lists count as empty. */
static cmill_status read_list_lengths(index_reader *self, npy_rows *file) {
    stored_index *index = self->index;
    const size_t centroids = index->centroid_count;
    TRY(open_converted(self, file, LIST_LENGTHS_FILE, cmill_npy_integers_open));
    if (file->rows != centroids && file->rows != self->metadata[PARTITIONS].value)
        return FAIL_INPUT(self->error,
                          PATH_FORMAT " has %" PRIu64 " lists, but there are %zu centroids",
                          self->path, file->rows, centroids);
    index->list_starts = calloc(centroids + 1, sizeof *index->list_starts);
    uint64_t *starts = index->list_starts;
    if (!starts) return FAIL_MEMORY(self->error, "the lists");
    enum { PER_READ = 1024 };
    double lengths[PER_READ], staging[PER_READ];
    for (size_t list = 0; list < max_u64(file->rows, centroids); list++) {
        if (list % PER_READ == 0 && list < file->rows)
            TRY(cmill_npy_integers_read(file, list, min_u64(PER_READ, file->rows - list), lengths,
                                        staging, self->error));
        const double length = list < file->rows ? lengths[list % PER_READ] : 0;
        if (length < 0 || length > (list < centroids ? (double)index->documents : 0))
            return FAIL_INPUT(self->error, PATH_FORMAT " gives list %zu the impossible length %.0f",
                              self->path, list, length);
        if (list < centroids) starts[list + 1] = starts[list] + (uint64_t)length;
    }
    return CMILL_OK;
}

static cmill_status open_lists(index_reader *self) {
    stored_index *index = self->index;
    npy_rows lengths;
    const cmill_status status = read_list_lengths(self, &lengths);
    cmill_npy_rows_close(&lengths);
    TRY(status);
    const uint64_t total = index->list_starts[index->centroid_count];
    if (total < index->documents_with_tokens)
        return FAIL_INPUT(self->error, PATH_FORMAT " has too few entries to list every document",
                          self->path);
    TRY(open_array(self, &index->lists, LISTS_FILE,
                   (array_form){.type = CMILL_I64,
                                .min_rows = total,
                                .max_rows = total,
                                .reason = "the lengths of the lists"}));
    add_to_fingerprint(index,
                       digest_bytes(index->list_starts, index->centroid_count * sizeof total, 0));
    return check_entries(self, (entry_check){.array = &index->lists,
                                             .count = total,
                                             .bound = index->documents,
                                             .what = "document",
                                             .bound_name = "documents",
                                             .list_starts = index->list_starts,
                                             .list_count = index->centroid_count});
}

/* ---- The whole index ---- */

/* Reads the format's number before anything else, since a later format may have other members, or
 * give these ones other types. */
static cmill_status read_metadata(index_reader *self, const input_file *file) {
    uint64_t format;
    TRY(cmill_read_index_format(file, &format, self->error));
    if (format > INDEX_FORMAT)
        return FAIL_LATER_FORMAT(self->error,
                                 PATH_FORMAT " is an index of format %" PRIu64
                                             ", but this checkmill reads only up to format %d; "
                                             "open it with a later checkmill",
                                 self->files->path, format, INDEX_FORMAT);
    return cmill_json_read_members(file, self->metadata, MEMBERS, self->error);
}

static cmill_status read_arrays(index_reader *self) {
    stored_index *index = self->index;
    TRY(read_tables(self));
    TRY(read_lengths(self));
    for (size_t chunk = 0; chunk < index->chunk_count; chunk++) TRY(open_chunk(self, chunk));
    if (!(self->flags & OPEN_WITHOUT_LISTS)) TRY(open_lists(self));
    cmill_npy_array_end_copying(&index->merged_codes);
    cmill_npy_array_end_copying(&index->merged_residuals);
    cmill_npy_array_end_copying(&index->lists);
    return CMILL_OK;
}

/* Turns an error about a wrong or missing file into one that says that the index is damaged. Other
 * errors are left alone: a file that is forbidden, or of a later format, may be sound. */
static cmill_status report_as_damage(cmill_status status, cmill_error *error) {
    if (status != CMILL_ERROR_INPUT) return status;
    const cmill_cause cause = cmill_error_cause(error);
    if (cause == CMILL_CAUSE_FORBIDDEN || cause == CMILL_CAUSE_LATER_FORMAT) return status;
    return FAIL_DAMAGED(error, "the index is damaged or incomplete: %s", error->message);
}

cmill_status cmill_index_read(api_call *call, folder_reading *files, uint32_t flags,
                              stored_index *index) {
    index_reader self = {.call = call,
                         .error = call->error,
                         .index = index,
                         .files = files,
                         .flags = flags,
                         .metadata = {[CHUNKS] = {.key = "num_chunks", .is_required = true},
                                      [NBITS] = {.key = "nbits", .is_required = true},
                                      [PARTITIONS] = {.key = "num_partitions"},
                                      [TOKENS] = {.key = "num_embeddings"},
                                      [DOCUMENTS] = {.key = "num_documents"},
                                      [COMPRESS_ONLY] = {.key = "compress_only", .is_flag = true}}};
    const char *folder = files->path;
    TRY(cmill_check_path_room(folder, sizeof(file_name), self.error));
    if (cmill_reading_lacks(files, METADATA_FILE))
        return FAIL_BECAUSE(self.error, CMILL_ERROR_INPUT, CMILL_CAUSE_MISSING,
                            PATH_FORMAT " is not an index: it is no folder with a " METADATA_FILE,
                            folder);
    input_file metadata;
    cmill_status status = open_file(&self, &metadata, METADATA_FILE);
    if (status == CMILL_OK && !cmill_reading_lacks(files, COLLECTION_DATABASE)) {
        cmill_input_close(&metadata);
        return FAIL_INPUT(self.error,
                          PATH_FORMAT
                          " is a collection, not an index; open it as a collection, or export it",
                          folder);
    }
    if (status == CMILL_OK) status = read_metadata(&self, &metadata);
    cmill_input_close(&metadata);
    TRY(report_as_damage(status, self.error));
    if (self.metadata[COMPRESS_ONLY].value && !(flags & OPEN_WITHOUT_LISTS))
        return FAIL_INPUT(self.error,
                          PATH_FORMAT
                          " was built with compress_only, so it has no inverted lists to search",
                          folder);
    return report_as_damage(read_arrays(&self), self.error);
}
