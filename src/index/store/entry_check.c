/* Checks and digests an array's entries in a stage of the scheduler. The entries are copied from
 * the file, not read through a mapping, so that a file that was cut short gives an error and not a
 * signal. */
#include "index/store/entry_check.h"

#include "base/digest.h"
#include "scheduler/scheduler.h"

#include <inttypes.h>
#include <stdatomic.h>

enum { ENTRIES_PER_READ = 8192 };

typedef struct {
    entry_check check;
    _Atomic uint64_t *digest;
    atomic_bool *has_unsorted_list;
} check_state;

/* Checks `count` entries from number `first` on, and adds them to the summary. */
static cmill_status check_part(const entry_check *self, uint64_t first, size_t count,
                               entry_summary *summary, cmill_error *error) {
    /* The entry before the first is read too, to be compared with it. */
    uint64_t entries[1 + ENTRIES_PER_READ];
    const size_t before = first > 0 ? 1 : 0;
    entries[0] = UINT64_MAX;
    TRY(cmill_npy_array_copy(self->array, entries + 1 - before, (count + before) * sizeof *entries,
                             (self->first + first - before) * sizeof *entries, error));
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t entry = load_le64(&entries[1 + i]), at = first + i;
        if (UNLIKELY(entry >= self->bound))
            return FAIL_DAMAGED(
                error, PATH_FORMAT " holds the %s %" PRId64 ", but there are %" PRIu64 " %s",
                self->path, self->what, (int64_t)entry, self->bound, self->bound_name);
        /* An entry should be above the one before it, unless it starts a list. */
        if (self->list_starts && UNLIKELY(entry <= entries[i]) &&
            self->list_starts[last_at_most(self->list_starts, self->list_count, at)] != at) {
            if (entry == entries[i])
                return FAIL_DAMAGED(error, PATH_FORMAT " has the %s %" PRIu64 " twice in one list",
                                    self->path, self->what, entry);
            summary->has_unsorted_list = true;
        }
        sum += digest_word(entry, at);
    }
    summary->digest += sum;
    return CMILL_OK;
}

static cmill_status check_lease(const void *state, work_lease *lease) {
    const check_state *self = state;
    entry_summary summary = {0};
    for (uint64_t done = 0; done < lease->count; done += ENTRIES_PER_READ)
        TRY(check_part(&self->check, lease->first + done,
                       min_u64(ENTRIES_PER_READ, lease->count - done), &summary, lease->error));
    atomic_fetch_add(self->digest, summary.digest);
    if (summary.has_unsorted_list) atomic_store(self->has_unsorted_list, true);
    return CMILL_OK;
}

cmill_status cmill_check_entries(api_call *call, entry_check check, entry_summary *summary) {
    _Atomic uint64_t sum = 0;
    atomic_bool is_unsorted = false;
    TRY(cmill_stage_run(call, &(work_stage){.name = "checking the index",
                                            .unit = "entries",
                                            .job_count = 1,
                                            .length = check.count,
                                            .grain = 65536,
                                            .state = &(check_state){check, &sum, &is_unsorted},
                                            .work = check_lease}));
    *summary = (entry_summary){atomic_load(&sum), atomic_load(&is_unsorted)};
    return CMILL_OK;
}
