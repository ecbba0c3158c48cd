/* Opens and closes an index. Other programs may change its folder at any time, so an
 * open that meets a writer is tried again, and mapped files can be checked for changes later. */
#include "index/store/open.h"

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
static cmill_status try_opening(api_call *call, const char *folder, uint32_t flags,
                                stored_index *index, bool *may_retry) {
    folder_reading files;
    cmill_status status = cmill_reading_start(&files, folder, call->error);
    if (status != CMILL_OK) {
        *may_retry = cmill_error_is_not_found(call->error) && cmill_folder_may_reappear(folder);
    } else {
        status = cmill_index_read(call, &files, flags, index);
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

cmill_status cmill_index_open(api_call *call, const char *folder, uint32_t flags,
                              stored_index *index) {
    for (int tries = 1;; tries++) {
        bool may_retry;
        const cmill_status status = try_opening(call, folder, flags, index, &may_retry);
        if (!may_retry || tries == MAX_TRIES) return status;
        cmill_index_close(index);
        cmill_call_begin_stage(call, "waiting for a writer", "tries", MAX_TRIES);
        TRY(cmill_call_report(call, (uint64_t)tries));
        sleep_nanoseconds((uint64_t)FIRST_PAUSE_NANOSECONDS << (tries - 1));
    }
}

static cmill_status check_arrays(const stored_index *index, cmill_error *error) {
    for (size_t chunk = 0; chunk < index->chunk_count; chunk++) {
        TRY(cmill_npy_array_check(&index->chunks[chunk].codes, error));
        TRY(cmill_npy_array_check(&index->chunks[chunk].residuals, error));
    }
    TRY(cmill_npy_array_check(&index->merged_codes, error));
    TRY(cmill_npy_array_check(&index->merged_residuals, error));
    return cmill_npy_array_check(&index->lists, error);
}

cmill_status cmill_index_check_unchanged(const stored_index *index, cmill_error *error) {
    const cmill_status status = check_arrays(index, error);
    if (status != CMILL_OK && cmill_error_cause(error) == CMILL_CAUSE_CHANGED)
        cmill_error_reword(error, "the index has changed since it was opened, so open it again: %s",
                           error->message);
    return status;
}

void cmill_index_close(stored_index *index) {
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
    *index = (stored_index){0};
}
