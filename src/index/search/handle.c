/* The public calls that open, describe and destroy an index. */
#include "index/search/handle.h"

#include "base/sized.h"
#include "index/store/open.h"

#include <stdlib.h>

static cmill_status fill_index(api_call *call, const char *folder, bool maps,
                               cmill_plaid_index *index) {
    index->context = call->context;
    TRY(cmill_index_open(call, folder, maps, &index->stored));
    api_call nested;
    cmill_call_begin_nested(&nested, call);
    return cmill_call_end_nested(
        &nested,
        cmill_search_tables_make(&nested, &index->stored, MAX_UNGROUPED_CENTROIDS, &index->tables));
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
    cmill_search_tables_release(&index->tables);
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
                                         .nbits = stored->table.nbits,
                                         .fingerprint = stored->fingerprint};
    cmill_sized_write(info, &ours, sizeof ours);
    return CMILL_OK;
}
