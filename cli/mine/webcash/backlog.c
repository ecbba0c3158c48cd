/* Saves finds in the journal, and works out how many may wait for the server. */
#include "mine/webcash/backlog.h"

#include "mine/events.h"
#include "mine/workers.h"
#include "os/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Hashing pauses when the young finds that wait would keep the server busy for this long. More
 * would grow old before their turn, and a rise of the difficulty would void them all. */
#define QUEUE_SECONDS (YOUNG_SECONDS / 2.0)
#define MIN_WAITING 3.0
#define MAX_WAITING (RECENT_FINDS / 2.0)
/* webcash.org has been seen to take this long over a report. */
#define FIRST_SETTLING_SECONDS 6.0
#define PACE_REPORT_PERIOD 600.0

journal *borrow_journal(webcash_miner *self) {
    while (self->is_journal_in_use) miner_wait(self->miner, 1);
    self->is_journal_in_use = true;
    miner_unlock(self->miner);
    return &self->finds;
}

cmill_status return_journal(webcash_miner *self, cmill_status status) {
    miner_lock(self->miner);
    self->is_journal_in_use = false;
    miner_notify_all(self->miner);
    return status;
}

void backlog_add(webcash_miner *self, unsaved_finds *finds) {
    unsaved_finds **end = &self->unsaved;
    while (*end) end = &(*end)->next;
    *end = finds;
    miner_notify_all(self->miner);
}

/* Writes the batches from `first` to `last`. More may be linked after `last` meanwhile. */
static cmill_status write_batches(journal *finds, unsaved_finds *first, const unsaved_finds *last,
                                  cmill_error *error) {
    for (unsaved_finds *batch = first;; batch = batch->next) {
        for (size_t i = 0; i < batch->count; i++) TRY(finds_add(finds, &batch->finds[i], error));
        if (batch == last) return CMILL_OK;
    }
}

static void note_saved(webcash_miner *self, const unsaved_finds *batch) {
    for (const webcash_find *find = batch->finds; find < batch->finds + batch->count; find++)
        self->recent[(uint64_t)find->id % RECENT_FINDS] =
            (recent_find){.id = find->id,
                          .finder = batch->finder,
                          .saved = monotonic_seconds(),
                          .target_serial = batch->target_serial,
                          .is_waiting = true};
    self->backlog += (int64_t)batch->count;
    const char *device = batch->finder->info.id;
    emit(self->miner, EVENT_INFO, "found",
         json_pack("{s:s, s:I}", "device", device, "count", (json_int_t)batch->count),
         "%s made %zu find%s, now in the journal", device, batch->count, plural(batch->count));
}

/* Saves all the batches that wait in one transaction, so that a slow disk syncs less often. */
static void save_waiting(webcash_miner *self) {
    unsaved_finds *first = self->unsaved, *last = first;
    while (last->next) last = last->next;
    cmill_error error;
    journal *finds = borrow_journal(self);
    cmill_status status = journal_begin(finds, &error);
    if (status == CMILL_OK)
        status = journal_commit(finds, write_batches(finds, first, last, &error), &error);
    const bool is_saved = miner_check(self->miner, return_journal(self, status), &error);
    for (const unsaved_finds *rest = last->next; self->unsaved != rest;) {
        unsaved_finds *batch = self->unsaved;
        self->unsaved = batch->next;
        if (is_saved) note_saved(self, batch);
        free(batch);
    }
    publish_figures(self);
}

void save_finds(void *state) {
    webcash_miner *self = state;
    miner *owner = self->miner;
    while (!miner_is_stopping(owner) || owner->workers_running > 0 || self->unsaved) {
        if (self->unsaved)
            save_waiting(self);
        else
            miner_wait(owner, 1);
    }
}

bool backlog_has_room(webcash_miner *self) {
    const double now = monotonic_seconds();
    size_t waiting = 0;
    for (const unsaved_finds *batch = self->unsaved; batch; batch = batch->next)
        waiting += batch->count;
    for (const recent_find *find = self->recent; find < self->recent + RECENT_FINDS; find++)
        if (find->is_waiting && find->target_serial == self->target_serial &&
            now < find->saved + YOUNG_SECONDS)
            waiting++;
    const double each =
        self->settling_seconds > 0 ? self->settling_seconds : FIRST_SETTLING_SECONDS;
    if ((double)waiting < fmin(fmax(QUEUE_SECONDS / each, MIN_WAITING), MAX_WAITING)) return true;
    if (self->pace_reported == 0 || now > self->pace_reported + PACE_REPORT_PERIOD) {
        self->pace_reported = now;
        emit(self->miner, EVENT_WARNING, "warning", NULL,
             "%zu finds are waiting for the server, so hashing waits too, and keeps to its pace",
             waiting);
    }
    return false;
}

worker *backlog_remove(webcash_miner *self, int64_t id) {
    recent_find *find = &self->recent[(uint64_t)id % RECENT_FINDS];
    if (find->id != id) return NULL;
    find->is_waiting = false;
    return find->finder;
}

void backlog_note_pace(webcash_miner *self, double seconds) {
    const double before = self->settling_seconds;
    self->settling_seconds = before > 0 ? before + (seconds - before) / 4 : seconds;
}

void publish_figures(const webcash_miner *self) {
    workload_figure *figures = self->miner->figures;
    figures[0] = (workload_figure){.name = "balance",
                                   .help = "The webcash that this journal has mined, spent or not.",
                                   .is_amount = true};
    figures[1] = (workload_figure){.name = "queue", .help = "Finds that wait to be reported."};
    figures[2] =
        (workload_figure){.name = "unsettled", .help = "Reported finds that are not settled."};
    snprintf(figures[0].value, sizeof figures->value, "%s", format_amount(self->balance).text);
    snprintf(figures[1].value, sizeof figures->value, "%" PRId64, self->backlog);
    snprintf(figures[2].value, sizeof figures->value, "%" PRId64, self->unsettled);
}
