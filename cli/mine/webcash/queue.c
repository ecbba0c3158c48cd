/* Chooses the order in which the journal's finds are settled. New finds are reported as they come.
 * At the start, and periodically, a sweep takes up those that were left half done. */
#include "mine/webcash/queue.h"

#include "mine/events.h"
#include "mine/restart.h"
#include "mine/webcash/server.h"
#include "mine/webcash/settle.h"
#include "mine/webcash/target.h"
#include "os/clock.h"

#include <inttypes.h>

/* A find counts as young for this long, since some servers accept a timestamp for only five
 * minutes. */
enum { YOUNG_SECONDS = 240 };
/* A sweep runs this often, and asks the server again about this many of the finds that were given
 * up as lost. */
#define SWEEP_SECONDS 600.0
enum { RECHECKED_FINDS = COINS_IN_A_CHECK };

/* Chooses the next find to report: the oldest young one, or else the newest. If it always took the
 * oldest, a machine that outruns the server would report only finds that are about to expire. Any
 * stale finds that it meets are marked so, and counted in *closed. */
static cmill_status choose_find(webcash_miner *self, webcash_find *find, int64_t *closed,
                                cmill_error *error) {
    for (;;) {
        TRY(finds_next(&self->finds, FIND_FOUND, 0, find, error));
        if (find->id && !is_stale(self, find))
            TRY(finds_next_young(&self->finds, present_terms(self).timestamp - YOUNG_SECONDS, find,
                                 error));
        if (!find->id || !is_stale(self, find)) return CMILL_OK;
        find->state = FIND_STALE;
        TRY(finds_mark(&self->finds, find, error));
        ++*closed;
    }
}

static cmill_status take_from_backlog(webcash_miner *self, webcash_find *find, cmill_error *error) {
    int64_t closed = 0;
    TRY(journal_begin(&self->finds, error));
    TRY(journal_commit(&self->finds, choose_find(self, find, &closed, error), error));
    self->backlog = find->id ? self->backlog - closed - 1 : 0;
    self->miner->verdicts[STALE] += (uint64_t)closed;
    if (closed > 0)
        emit(self->miner, EVENT_INFO, "stale", json_pack("{s:I}", "count", (json_int_t)closed),
             "%" PRId64 " unreported find%s stale: the target or the time has moved on", closed,
             closed == 1 ? " is" : "s are");
    miner_notify_all(self->miner);
    return CMILL_OK;
}

typedef struct {
    int64_t ids[RECHECKED_FINDS];
    coin_query coins[RECHECKED_FINDS];
    size_t count;
} lost_finds;

static cmill_status note_lost(void *state, const webcash_find *find, cmill_error *error) {
    (void)error;
    lost_finds *lost = state;
    lost->ids[lost->count] = find->id;
    lost->coins[lost->count++] = (coin_query){.claim = find->revealed};
    return CMILL_OK;
}

/* Asks again about finds that were given up as lost, and reopens those that the server knows. A
 * very slow server may have accepted a report after the miner stopped waiting for it. */
static cmill_status reopen_lost(webcash_miner *self, cmill_error *error) {
    lost_finds lost = {0};
    TRY(finds_visit_lost(&self->finds, RECHECKED_FINDS, note_lost, &lost, error));
    if (check_coins(&self->settling, lost.coins, lost.count, error) != CMILL_OK) return CMILL_OK;
    for (size_t i = 0; i < lost.count; i++)
        if (lost.coins[i].health != NEVER_SEEN)
            TRY(finds_mark(&self->finds, &(webcash_find){.id = lost.ids[i], .state = FIND_SENT},
                           error));
    return CMILL_OK;
}

static cmill_status settle_each(webcash_miner *self, find_state state, cmill_error *error) {
    webcash_find find = {0};
    for (;;) {
        TRY(finds_next(&self->finds, state, find.id, &find, error));
        if (!find.id) return CMILL_OK;
        settle_find(self, &find);
    }
}

static cmill_status sweep(webcash_miner *self, cmill_error *error) {
    TRY(settle_each(self, FIND_ACCEPTED, error));
    TRY(reopen_lost(self, error));
    return settle_each(self, FIND_SENT, error);
}

static bool can_report(const webcash_miner *self) {
    return self->backlog > 0 && has_target(self);
}

static cmill_status settle_until_stopped(webcash_miner *self, cmill_error *error) {
    miner *owner = self->miner;
    TRY(sweep(self, error));
    double sweep_due = monotonic_seconds() + SWEEP_SECONDS;
    unsigned refusals = 0;
    while (wants_reports(self) && miner_should_keep_sending(owner, can_report(self))) {
        if (monotonic_seconds() >= sweep_due) {
            TRY(sweep(self, error));
            sweep_due = monotonic_seconds() + SWEEP_SECONDS;
        } else if (can_report(self)) {
            webcash_find find;
            TRY(take_from_backlog(self, &find, error));
            if (!find.id) continue;
            settle_find(self, &find);
            /* A server that refuses everything for a while must not use up the backlog. */
            refusals = find.state == FIND_REFUSED ? refusals + 1 : 0;
            if (refusals > 0)
                miner_sleep(owner,
                            miner_is_stopping(owner) ? 0.25 : backoff_seconds(refusals, 0.25, 30));
        } else {
            miner_wait(owner, 1);
        }
    }
    return CMILL_OK;
}

/* Tells the operator about the finds that are left in the journal. It fails if an accepted coin
 * still has the secret that its report revealed. */
static cmill_status report_unsettled(webcash_miner *self, cmill_error *error) {
    int64_t sent = 0, accepted = 0;
    TRY(finds_count(&self->finds, FIND_SENT, &sent, error));
    TRY(finds_count(&self->finds, FIND_ACCEPTED, &accepted, error));
    if (sent + self->backlog > 0)
        emit(self->miner, sent ? EVENT_WARNING : EVENT_INFO, "unsettled",
             json_pack("{s:I, s:I}", "unanswered", (json_int_t)sent, "unreported",
                       (json_int_t)self->backlog),
             "the journal has %" PRId64 " unanswered and %" PRId64 " unreported finds, which the "
             "next run takes up; unreported ones last two hours",
             sent, self->backlog);
    /* After a restart the miner takes up the accepted finds first. */
    if (accepted == 0 || restart_is_due(self->miner)) return CMILL_OK;
    return FAIL_SERVER(error,
                       "%s has not replaced %" PRId64 " accepted find%s; the secrets are safe "
                       "in the journal, so run this again soon",
                       self->url.name, accepted, accepted == 1 ? "" : "s");
}

void settle_finds(void *state) {
    webcash_miner *self = state;
    cmill_error error;
    if (!miner_check(self->miner, settle_until_stopped(self, &error), &error)) return;
    miner_stop(self->miner);
    while (self->miner->workers_running > 0) miner_wait(self->miner, 1);
    if (self->miner->failure == CMILL_OK)
        miner_check(self->miner, report_unsettled(self, &error), &error);
}
