/* The public calls that open, describe and destroy an index. */
#include "index/search/handle.h"

#include "base/sized.h"
#include "index/store/open.h"

#include <stdlib.h>

static void describe_corpus(cmill_plaid_index *index) {
    const stored_index *stored = &index->stored;
    for (size_t i = 0; i < stored->chunk_count; i++)
        index->chunks[i] =
            (corpus_chunk){.documents = stored->chunk_starts[i + 1] - stored->chunk_starts[i],
                           .starts = stored->document_starts + stored->chunk_starts[i],
                           .codes = stored->chunks[i].tokens.codes,
                           .packed = stored->chunks[i].tokens.packed,
                           .codecs = index->codecs.codecs};
    index->lists = (list_set){.documents = stored->documents,
                              .count = stored->centroid_count,
                              .starts = stored->list_starts,
                              .entries = stored->lists.data,
                              .entry_size = sizeof(int64_t)};
    index->corpus = (search_corpus){.width = stored->width,
                                    .row_size = stored->row_size,
                                    .centroids = index_centroids(stored),
                                    .centroid_count = stored->centroid_count,
                                    .documents = stored->documents,
                                    .documents_with_tokens = stored->documents_with_tokens,
                                    .tokens = token_count(stored),
                                    .chunk_count = stored->chunk_count,
                                    .chunk_starts = stored->chunk_starts,
                                    .chunks = index->chunks,
                                    .listed_documents = stored->documents,
                                    .list_set_count = 1,
                                    .list_sets = &index->lists};
}

cmill_status cmill_index_prepare_search(api_call *call, cmill_plaid_index *index,
                                        size_t max_ungrouped) {
    const stored_index *stored = &index->stored;
    TRY(cmill_codecs_make(&index->codecs,
                          (codec_source){.centroids = index_centroids(stored),
                                         .centroid_count = stored->centroid_count,
                                         .width = stored->width,
                                         .code_size = sizeof(int64_t),
                                         .nbits = stored->nbits,
                                         .weights = stored->weights,
                                         .codec_count = 1},
                          call->error));
    index->chunks = calloc(stored->chunk_count, sizeof *index->chunks);
    if (!index->chunks) return FAIL_MEMORY(call->error, "the list of chunks");
    describe_corpus(index);
    TRY(cmill_search_tables_make(call, &index->corpus, max_ungrouped, &index->tables));
    index->suits_cascade =
        !stored->has_unsorted_list &&
        !cmill_codecs_are_too_coarse(&index->codecs, stored->width, index->tables.codes,
                                     index->tables.row_count);
    return CMILL_OK;
}

void cmill_index_release_search(cmill_plaid_index *index) {
    cmill_search_tables_release(&index->tables);
    codecs_release(&index->codecs);
    free(index->chunks);
}

static cmill_status fill_index(api_call *call, const char *folder, bool maps,
                               cmill_plaid_index *index) {
    index->context = call->context;
    TRY(cmill_index_open(call, folder, maps ? OPEN_MAPPED : 0, &index->stored));
    api_call nested;
    cmill_call_begin_nested(&nested, call);
    return cmill_call_end_nested(
        &nested, cmill_index_prepare_search(&nested, index, MAX_UNGROUPED_CENTROIDS));
}

static cmill_status open_index(api_call *call, const char *folder, uint32_t flags,
                               cmill_plaid_index **index) {
    REQUIRE_POINTER(folder, call->error);
    REQUIRE_POINTER(index, call->error);
    if (flags & ~(uint32_t)CMILL_PLAID_MAP)
        return FAIL_INPUT(call->error, "opening takes no flag but CMILL_PLAID_MAP");
    cmill_plaid_index *opened = calloc(1, sizeof *opened);
    if (!opened) return FAIL_MEMORY(call->error, "an index");
    const cmill_status status = fill_index(call, folder, flags & CMILL_PLAID_MAP, opened);
    if (status == CMILL_OK)
        *index = opened;
    else
        cmill_plaid_index_destroy(opened);
    return status;
}

cmill_status cmill_plaid_index_open(cmill_context *context, const char *folder, uint32_t flags,
                                    cmill_plaid_index **index, cmill_run *run, cmill_error *error) {
    if (index) *index = NULL;
    /* What happens after a failure depends on its cause, even if the caller wants no error. */
    cmill_error failure;
    api_call call;
    cmill_status status = cmill_call_begin(&call, context, run, &failure);
    if (status == CMILL_OK) status = cmill_call_end(&call, open_index(&call, folder, flags, index));
    if (status != CMILL_OK && error) *error = failure;
    return status;
}

void cmill_plaid_index_destroy(cmill_plaid_index *index) {
    if (!index) return;
    cmill_index_release_search(index);
    cmill_index_close(&index->stored);
    free(index);
}

cmill_status cmill_plaid_index_describe(const cmill_plaid_index *index,
                                        cmill_plaid_index_info *info, cmill_error *error) {
    REQUIRE_POINTER(index, error);
    TRY(cmill_sized_check(info, "info", error));
    const stored_index *stored = &index->stored;
    const cmill_plaid_index_info ours = {.documents = stored->documents,
                                         .tokens = token_count(stored),
                                         .centroids = stored->centroid_count,
                                         .width = (uint32_t)stored->width,
                                         .nbits = stored->nbits,
                                         .fingerprint = stored->fingerprint};
    cmill_sized_write(info, &ours, sizeof ours);
    return CMILL_OK;
}
