/* Opens, describes and destroys an index. Other programs may change its folder at any time, so an
 * open that meets a writer is tried again, and mapped files can be checked for changes later. */
#include "base/sized.h"
#include "index/store/layout.h"
#include "index/store/read.h"
#include "os/clock.h"
#include "os/output_folder.h"
#include "os/system_error.h"

#include <stdlib.h>

/* An open that meets a writer starts again after a pause, which doubles each time. The pauses come
 * to a quarter of a second. */
enum { MAX_TRIES = 9, FIRST_PAUSE_NANOSECONDS = 1000000 };

/* Returns whether a reading that ended with `status` may have been misled by a writer. Even one
 * that succeeded may have, if a file has changed since. A folder that looks damaged is taken to be
 * in the middle of a change if fast-plaid holds its lock. */
static bool has_met_writer(const folder_reading *files, cmill_status status,
                           const cmill_error *error) {
    if (status == CMILL_CANCELLED) return false;
    if (cmill_reading_has_changed_file(files)) return true;
    if (status == CMILL_OK) return false;
    const cmill_cause cause = cmill_error_cause(error);
    if (cause == CMILL_CAUSE_CHANGED || cmill_reading_has_changed_folder(files)) return true;
    return (cause == CMILL_CAUSE_DAMAGED || cause == CMILL_CAUSE_MISSING) &&
           cmill_reading_is_locked(files, PEER_LOCK_FILE);
}

/* Reads the index once. After a failure, *may_retry says whether another try may do better. */
static cmill_status try_opening(api_call *call, const char *folder, bool maps,
                                cmill_plaid_index *index, bool *may_retry) {
    folder_reading files;
    cmill_status status = cmill_reading_start(&files, folder, call->error);
    if (status != CMILL_OK) {
        *may_retry = cmill_error_is_not_found(call->error) && cmill_folder_may_reappear(folder);
    } else {
        status = cmill_index_read(call, &files, maps, index);
        *may_retry = has_met_writer(&files, status, call->error);
        if (*may_retry)
            status =
                FAIL_CHANGED(call->error,
                             PATH_FORMAT " was being changed each time that it was opened; try "
                                         "again when nothing is writing it",
                             folder);
    }
    cmill_reading_end(&files);
    return status;
}

static cmill_status open_index(api_call *call, const char *folder, uint32_t flags,
                               cmill_plaid_index **index) {
    REQUIRE_POINTER(folder, call->error);
    REQUIRE_POINTER(index, call->error);
    if (flags & ~(uint32_t)CMILL_PLAID_MAP)
        return FAIL_INPUT(call->error, "opening takes no flag but CMILL_PLAID_MAP");
    for (int tries = 1;; tries++) {
        cmill_plaid_index *opened = calloc(1, sizeof *opened);
        if (!opened) return FAIL_MEMORY(call->error, "an index");
        opened->context = call->context;
        bool may_retry;
        const cmill_status status =
            try_opening(call, folder, flags & CMILL_PLAID_MAP, opened, &may_retry);
        if (status == CMILL_OK) {
            *index = opened;
            return CMILL_OK;
        }
        cmill_plaid_index_destroy(opened);
        if (!may_retry || tries == MAX_TRIES) return status;
        cmill_call_begin_stage(call, "waiting for a writer", "tries", MAX_TRIES);
        TRY(cmill_call_report(call, (uint64_t)tries));
        sleep_nanoseconds((uint64_t)FIRST_PAUSE_NANOSECONDS << (tries - 1));
    }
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

static cmill_status check_arrays(const cmill_plaid_index *index, cmill_error *error) {
    for (size_t chunk = 0; chunk < index->chunk_count; chunk++) {
        TRY(cmill_npy_array_check(&index->chunks[chunk].codes, error));
        TRY(cmill_npy_array_check(&index->chunks[chunk].residuals, error));
    }
    TRY(cmill_npy_array_check(&index->merged_codes, error));
    TRY(cmill_npy_array_check(&index->merged_residuals, error));
    return cmill_npy_array_check(&index->lists, error);
}

cmill_status cmill_index_check_unchanged(const cmill_plaid_index *index, cmill_error *error) {
    const cmill_status status = check_arrays(index, error);
    if (status != CMILL_OK && cmill_error_cause(error) == CMILL_CAUSE_CHANGED)
        cmill_error_reword(error, "the index has changed since it was opened, so open it again: %s",
                           error->message);
    return status;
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
                                         .nbits = index->table.nbits,
                                         .fingerprint = index->fingerprint};
    cmill_sized_write(info, &ours, sizeof ours);
    return CMILL_OK;
}
