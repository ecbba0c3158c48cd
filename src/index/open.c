/* Opens an index of any of the three builders, and trusts none of it. */
#include "base/element.h"
#include "base/sized.h"
#include "format/json.h"
#include "format/output_file.h"
#include "index/layout.h"
#include "index/opened.h"
#include "plaid/codebook.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Centroids are of unit length and weights smaller. This keeps every score finite. */
#define LARGEST_ELEMENT 1e6F
#define MOST_TOKENS ((uint64_t)1 << 48)

enum { CHUNKS, NBITS, PARTITIONS, TOKENS, DOCUMENTS, COMPRESS_ONLY, MEMBERS };

typedef struct {
    api_call *call;
    cmill_error *error;
    cmill_plaid_index *index;
    const char *folder;
    bool maps;
    char path[PATH_MAX]; /* of the file in hand */
    json_member metadata[MEMBERS];
    size_t starts_capacity;
    uint64_t longest_document;
} index_reader;

static const char *path_of(index_reader *self, const char *name) {
    cmill_join_path(self->path, self->folder, name); /* the folder's length has been checked */
    return self->path;
}

static uint64_t token_count(const cmill_plaid_index *index) {
    return index->document_starts[index->documents];
}

/* ---- Arrays ---- */

typedef struct {
    cmill_type type;
    uint64_t least_rows, most_rows, columns; /* no columns for a 1-D array */
    const char *reason;                      /* for that many rows */
} array_form;

static cmill_status open_array(index_reader *self, npy_array *array, const char *name,
                               array_form form) {
    npy_header header;
    TRY(cmill_npy_array_open(array, &header, path_of(self, name), self->maps, self->error));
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
    if (header.shape[0] < form.least_rows || header.shape[0] > form.most_rows)
        return FAIL_INPUT(self->error, PATH_FORMAT " has %" PRIu64 " rows, but %s sum to %" PRIu64,
                          self->path, header.shape[0], form.reason, form.least_rows);
    return CMILL_OK;
}

static cmill_status check_elements(index_reader *self, const float *elements, uint64_t count) {
    bool are_sound = true;
    for (uint64_t i = 0; i < count; i++) are_sound &= fabsf(elements[i]) <= LARGEST_ELEMENT;
    return are_sound
               ? CMILL_OK
               : FAIL_INPUT(self->error, PATH_FORMAT " holds a number that is huge or not finite",
                            self->path);
}

/* ---- The small files ---- */

static cmill_status read_centroids(index_reader *self, npy_rows *file) {
    cmill_plaid_index *index = self->index;
    TRY(cmill_npy_rows_open(file, (const char *[]){path_of(self, CENTROIDS_FILE)}, 1, self->error));
    const row_source rows = cmill_row_source_of_files(file, self->path);
    TRY(cmill_codebook_check_shape(&rows, self->error));
    index->centroid_count = rows.rows, index->width = rows.columns;
    TRY(cmill_pages_reserve(&index->centroids, rows.rows * rows.columns * sizeof(float),
                            "the table of centroids", self->error));
    enum { ROWS_PER_READ = 256 };
    void *staging = malloc(ROWS_PER_READ * rows.staging_row_size + 1);
    cmill_status status = staging ? CMILL_OK : FAIL_MEMORY(self->error, "the centroids");
    float *centroids = (void *)index->centroids.data;
    for (size_t first = 0; first < rows.rows && status == CMILL_OK; first += ROWS_PER_READ)
        status = cmill_row_source_read(&rows, first, min_u64(ROWS_PER_READ, rows.rows - first),
                                       centroids + first * rows.columns, staging, self->error);
    free(staging);
    TRY(status);
    return check_elements(self, centroids, rows.rows * rows.columns);
}

static cmill_status read_weights(index_reader *self, npy_array *array) {
    cmill_plaid_index *index = self->index;
    const uint64_t nbits = self->metadata[NBITS].value;
    TRY(cmill_fail_in(self->error, cmill_packing_check(nbits, index->width, self->error),
                      path_of(self, METADATA_FILE)));
    index->row_size = packed_size(index->width, (uint32_t)nbits);
    const size_t count = (size_t)1 << nbits;
    npy_header header;
    TRY(cmill_npy_array_open(array, &header, path_of(self, WEIGHTS_FILE), self->maps, self->error));
    if (!element_is_float(header.type) || header.big_endian || header.dimensions != 1 ||
        header.shape[0] != count)
        return FAIL_INPUT(self->error,
                          PATH_FORMAT " is not the %zu little-endian floats that nbits calls for",
                          self->path, count);
    float weights[256];
    cmill_elements_to_f32(weights, array->data, header.type,
                          (int64_t)cmill_element_size(header.type), count);
    cmill_unpacker_fill(&index->table, (uint32_t)nbits, weights);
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
    cmill_plaid_index *index = self->index;
    const uint64_t end = token_count(index) + length;
    if (index->documents == CMILL_PLAID_MAX_DOCUMENTS || end > MOST_TOKENS)
        return FAIL_INPUT(error, "no index has so many documents or tokens");
    if (index->documents + 1 == self->starts_capacity) {
        uint64_t *grown =
            realloc(index->document_starts, 2 * self->starts_capacity * sizeof *grown);
        if (!grown) return FAIL_MEMORY(error, "the documents' lengths");
        index->document_starts = grown;
        self->starts_capacity *= 2;
    }
    index->document_starts[++index->documents] = end;
    index->documents_with_tokens += length > 0;
    self->longest_document = max_u64(self->longest_document, length);
    return CMILL_OK;
}

static cmill_status check_total(index_reader *self, size_t member, uint64_t total) {
    const json_member *stated = &self->metadata[member];
    if (stated->value == 0 || stated->value == total)
        return CMILL_OK; /* next-plaid's "not known" */
    return FAIL_INPUT(self->error,
                      PATH_FORMAT " has %s %" PRIu64 ", but the doclens files come to %" PRIu64,
                      path_of(self, METADATA_FILE), stated->key, stated->value, total);
}

static cmill_status read_lengths(index_reader *self) {
    cmill_plaid_index *index = self->index;
    const uint64_t chunks = self->metadata[CHUNKS].value;
    if (chunks == 0)
        return FAIL_INPUT(self->error, PATH_FORMAT " has num_chunks 0",
                          path_of(self, METADATA_FILE));
    /* Before so many are allocated. */
    if (access(path_of(self, cmill_chunk_file_name(CHUNK_LENGTHS, chunks - 1).text), F_OK) != 0)
        return cmill_fail_errno(self->error, errno, "open", self->path);
    index->chunks = calloc(chunks, sizeof *index->chunks);
    index->chunk_starts = calloc(chunks + 1, sizeof *index->chunk_starts);
    index->document_starts = calloc(self->starts_capacity = 1, sizeof *index->document_starts);
    if (!index->chunks || !index->chunk_starts || !index->document_starts)
        return FAIL_MEMORY(self->error, "the list of chunks");
    index->chunk_count = chunks;
    cmill_call_begin_stage(self->call, "reading lengths", "chunks", chunks);
    for (size_t chunk = 0; chunk < chunks; chunk++) {
        TRY(cmill_call_report(self->call, chunk));
        TRY(cmill_json_read_counts(path_of(self, cmill_chunk_file_name(CHUNK_LENGTHS, chunk).text),
                                   add_document, self, self->error));
        index->chunk_starts[chunk + 1] = index->documents;
    }
    TRY(check_total(self, DOCUMENTS, index->documents));
    return check_total(self, TOKENS, token_count(index));
}

/* ---- Codes, residuals and lists ---- */

/* Points *rows at a chunk's codes or residuals. fast-plaid moves them into one merged file when it
 * opens an index, and a chunk's own file counts only while it is there. */
static cmill_status open_rows(index_reader *self, size_t number, chunk_file file,
                              const uint8_t **rows) {
    cmill_plaid_index *index = self->index;
    index_chunk *chunk = &index->chunks[number];
    const bool is_codes = file == CHUNK_CODES;
    const file_name name = cmill_chunk_file_name(file, number);
    const char *merged_name = is_codes ? MERGED_CODES_FILE : MERGED_RESIDUALS_FILE;
    array_form form = {is_codes ? CMILL_I64 : CMILL_U8, chunk->tokens.count, chunk->tokens.count,
                       is_codes ? 0 : index->row_size, "the lengths of its documents"};
    if (access(path_of(self, name.text), F_OK) == 0 ||
        access(path_of(self, merged_name), F_OK) != 0) {
        npy_array *own = is_codes ? &chunk->codes : &chunk->residuals;
        TRY(open_array(self, own, name.text, form));
        *rows = own->data;
        return CMILL_OK;
    }
    npy_array *merged = is_codes ? &index->merged_codes : &index->merged_residuals;
    form.least_rows = token_count(index), form.most_rows = form.least_rows + self->longest_document;
    if (!merged->data) TRY(open_array(self, merged, merged_name, form));
    *rows = merged->data + index->document_starts[index->chunk_starts[number]] *
                               (is_codes ? sizeof(int64_t) : index->row_size);
    return CMILL_OK;
}

typedef struct {
    const char *path, *what, *bound_name;
    const uint8_t *items;
    uint64_t bound;
    /* If the items make up lists, within which none may repeat. That catches a stretch of zeros,
     * which an unfinished copy leaves. */
    const uint64_t *list_starts;
    size_t list_count;
} range_check;

static cmill_status check_lease(const void *state, work_lease *lease) {
    const range_check *self = state;
    for (uint64_t at = lease->first; at < lease->first + lease->count; at++) {
        const uint64_t item = load_le64(self->items + at * sizeof item);
        if (UNLIKELY(item >= self->bound))
            return FAIL_INPUT(lease->error,
                              PATH_FORMAT " holds the %s %" PRId64 ", but there are %" PRIu64 " %s",
                              self->path, self->what, (int64_t)item, self->bound, self->bound_name);
        if (self->list_starts && at > 0 &&
            UNLIKELY(item == load_le64(self->items + (at - 1) * sizeof item)) &&
            self->list_starts[last_at_most(self->list_starts, self->list_count, at)] != at)
            return FAIL_INPUT(lease->error, PATH_FORMAT " has the %s %" PRIu64 " twice in one list",
                              self->path, self->what, item);
    }
    return CMILL_OK;
}

static cmill_status check_range(index_reader *self, range_check check, uint64_t count) {
    return cmill_stage_run(self->call, &(work_stage){.name = "checking the index",
                                                     .unit = "entries",
                                                     .job_count = 1,
                                                     .length = count,
                                                     .grain = 65536,
                                                     .state = &check,
                                                     .work = check_lease});
}

static cmill_status open_chunk(index_reader *self, size_t number) {
    const cmill_plaid_index *index = self->index;
    token_span *tokens = &index->chunks[number].tokens;
    const uint64_t *starts = index->document_starts;
    tokens->count = starts[index->chunk_starts[number + 1]] - starts[index->chunk_starts[number]];
    TRY(open_rows(self, number, CHUNK_RESIDUALS, &tokens->packed));
    TRY(open_rows(self, number, CHUNK_CODES, &tokens->codes));
    return check_range(self,
                       (range_check){self->path, "code", "centroids", tokens->codes,
                                     .bound = index->centroid_count},
                       tokens->count);
}

/* fast-plaid has a list for each centroid that its formula gave, which may be more than it trained
 * or fewer than it has added since. */
static cmill_status read_list_lengths(index_reader *self, npy_rows *file) {
    cmill_plaid_index *index = self->index;
    const size_t centroids = index->centroid_count;
    TRY(cmill_npy_integers_open(file, (const char *[]){path_of(self, LIST_LENGTHS_FILE)}, 1,
                                self->error));
    if (file->rows != centroids && file->rows != self->metadata[PARTITIONS].value)
        return FAIL_INPUT(self->error,
                          PATH_FORMAT " has %" PRIu64 " lists, but there are %zu centroids",
                          self->path, file->rows, centroids);
    uint64_t *starts = index->list_starts = calloc(centroids + 1, sizeof *starts);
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
    cmill_plaid_index *index = self->index;
    npy_rows lengths;
    const cmill_status status = read_list_lengths(self, &lengths);
    cmill_npy_rows_close(&lengths);
    TRY(status);
    const uint64_t total = index->list_starts[index->centroid_count];
    if (total < index->documents_with_tokens)
        return FAIL_INPUT(self->error, PATH_FORMAT " has too few entries to list every document",
                          self->path);
    TRY(open_array(self, &index->lists, LISTS_FILE,
                   (array_form){CMILL_I64, total, total, 0, "the lengths of the lists"}));
    return check_range(self,
                       (range_check){self->path, "document", "documents", index->lists.data,
                                     index->documents, index->list_starts, index->centroid_count},
                       total);
}

/* ---- The whole ---- */

static cmill_status read_files(index_reader *self) {
    TRY(cmill_json_read_members(path_of(self, METADATA_FILE), self->metadata, MEMBERS,
                                self->error));
    if (self->metadata[COMPRESS_ONLY].value)
        return FAIL_INPUT(self->error,
                          PATH_FORMAT
                          " was built with compress_only, so it has no inverted lists to search",
                          self->folder);
    TRY(read_tables(self));
    TRY(read_lengths(self));
    for (size_t chunk = 0; chunk < self->index->chunk_count; chunk++) TRY(open_chunk(self, chunk));
    return open_lists(self);
}

static cmill_status read_index(index_reader *self) {
    struct stat before, after;
    if (strlen(self->folder) + sizeof(file_name) >= PATH_MAX)
        return cmill_fail_errno(self->error, ENAMETOOLONG, "open", self->folder);
    if (stat(self->folder, &before) != 0)
        return cmill_fail_errno(self->error, errno, "open", self->folder);
    if (access(path_of(self, METADATA_FILE), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return FAIL_INPUT(self->error,
                          PATH_FORMAT " is not an index: it is no folder with a " METADATA_FILE,
                          self->folder);
    const cmill_status status = read_files(self);
    if (stat(self->folder, &after) != 0 || after.st_ino != before.st_ino)
        return FAIL(self->error, CMILL_ERROR_IO,
                    PATH_FORMAT " was replaced while it was opened; try again", self->folder);
    if (status != CMILL_ERROR_INPUT || !self->error || self->metadata[COMPRESS_ONLY].value)
        return status;
    return FAIL_INPUT(self->error, "the index is damaged or incomplete: %s", self->error->message);
}

static cmill_status open_index(api_call *call, const char *folder, uint32_t flags,
                               cmill_plaid_index **index) {
    REQUIRE_POINTER(folder, call->error);
    REQUIRE_POINTER(index, call->error);
    if (flags & ~(uint32_t)CMILL_PLAID_MAP)
        return FAIL_INPUT(call->error, "opening takes no flag but CMILL_PLAID_MAP");
    index_reader self = {.call = call,
                         .error = call->error,
                         .index = calloc(1, sizeof **index),
                         .folder = folder,
                         .maps = flags & CMILL_PLAID_MAP,
                         .metadata = {[CHUNKS] = {"num_chunks", .is_required = true},
                                      [NBITS] = {"nbits", .is_required = true},
                                      [PARTITIONS] = {.key = "num_partitions"},
                                      [TOKENS] = {.key = "num_embeddings"},
                                      [DOCUMENTS] = {.key = "num_documents"},
                                      [COMPRESS_ONLY] = {.key = "compress_only"}}};
    if (!self.index) return FAIL_MEMORY(call->error, "an index");
    self.index->context = call->context;
    const cmill_status status = read_index(&self);
    if (status == CMILL_OK)
        *index = self.index;
    else
        cmill_plaid_index_destroy(self.index);
    return status;
}

cmill_status cmill_plaid_index_open(cmill_context *context, const char *folder, uint32_t flags,
                                    cmill_plaid_index **index, cmill_run *run, cmill_error *error) {
    if (index) *index = NULL;
    api_call call;
    TRY(cmill_call_begin(&call, context, run, error));
    return cmill_call_end(&call, open_index(&call, folder, flags, index));
}

void cmill_plaid_index_destroy(cmill_plaid_index *index) {
    if (!index) return;
    for (size_t chunk = 0; chunk < index->chunk_count; chunk++) {
        cmill_npy_array_close(&index->chunks[chunk].codes);
        cmill_npy_array_close(&index->chunks[chunk].residuals);
    }
    cmill_npy_array_close(&index->merged_codes);
    cmill_npy_array_close(&index->merged_residuals);
    cmill_npy_array_close(&index->lists);
    cmill_pages_release(&index->centroids);
    free(index->document_starts);
    free(index->chunk_starts);
    free(index->list_starts);
    free(index->chunks);
    free(index);
}

cmill_status cmill_plaid_index_describe(const cmill_plaid_index *index,
                                        cmill_plaid_index_info *info, cmill_error *error) {
    REQUIRE_POINTER(index, error);
    TRY(cmill_sized_check(info, "info", error));
    const cmill_plaid_index_info ours = {.documents = index->documents,
                                         .tokens = token_count(index),
                                         .centroids = index->centroid_count,
                                         .width = (uint32_t)index->width,
                                         .nbits = index->table.nbits};
    cmill_sized_write(info, &ours, sizeof ours);
    return CMILL_OK;
}
