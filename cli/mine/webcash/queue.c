/* Chooses which find gets the next turn at the server. A find whose turn fails is tried again soon,
 * before any new one. After a few failures it is "set aside": new finds then go first, and it gets
 * a small share of the time until it is settled. At the start, and periodically, a sweep takes up
 * the finds that the journal has as half done. There may be many of those, so the unanswered ones
 * are all set aside as soon as one fails. */
#include "mine/webcash/queue.h"

#include "mine/events.h"
#include "mine/restart.h"
#include "mine/webcash/backlog.h"
#include "mine/webcash/server.h"
#include "mine/webcash/settle.h"
#include "mine/webcash/target.h"
#include "os/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* A sweep runs this often, and asks the server again about this many of the finds that were given
 * up as lost. */
#define SWEEP_SECONDS 600.0
enum { RECHECKED_FINDS = COINS_IN_A_CHECK };

/* A find is set aside after this many failed turns, which take about 2 s, or after this long. */
enum { FAILURES_BEFORE_ASIDE = 4 };
#define SECONDS_BEFORE_ASIDE 10.0
/* After a turn of such a find, new finds have the server for this many times as long. */
#define NEW_FINDS_SHARE 4.0
/* The first retries come soon, since others may be able to spend a coin until it is replaced. */
enum { QUICK_RETRIES = 12 };
#define QUICK_PAUSE_SECONDS 5.0
#define SLOW_PAUSE_SECONDS 60.0
#define STOPPING_PAUSE_SECONDS 1.0
/* After a stop, a find whose report has no answer is tried for this many grace units. */
#define SENT_GRACE 0.3

typedef struct open_find {
    settlement work;
    double began, due; /* by the monotonic clock */
    bool is_aside;
    bool is_resumed; /* whether it was half done already when it was taken from the journal */
    struct open_find *next;
} open_find;

typedef struct {
    webcash_miner *shared;
    open_find *open;                         /* a linked list, oldest first */
    double sweep_due, aside_due, report_due; /* by the monotonic clock */
    unsigned lost_in_a_row;                  /* new finds that were refused or set aside */
    bool has_seen_stop, has_postponed;
} find_queue;

static cmill_status open_settlement(find_queue *self, const webcash_find *find,
                                    cmill_error *error) {
    open_find **end = &self->open;
    for (; *end; end = &(*end)->next)
        if ((*end)->work.find.id == find->id) return CMILL_OK;
    *end = malloc(sizeof **end);
    if (!*end) return FAIL_MEMORY(error, "a find");
    **end = (open_find){.work = {.shared = self->shared,
                                 .find = *find,
                                 .finder = backlog_remove(self->shared, find->id)},
                        .began = monotonic_seconds(),
                        .is_resumed = find->state != FIND_FOUND};
    self->shared->unsettled++;
    return CMILL_OK;
}

static void close_settlement(find_queue *self, open_find *closed) {
    open_find **link = &self->open;
    while (*link != closed) link = &(*link)->next;
    *link = closed->next;
    free(closed);
}

/* ---- New finds ---- */

/* Reads the next find to report: the oldest young one, or else the newest. If it always took the
 * oldest, a machine with a backlog would report only finds that are about to expire. A stale find
 * is marked so, and counted in *closed. The search ends with *is_unsure set at a find that only
 * seems stale. The caller has borrowed the journal, so this takes the lock whenever it looks at the
 * target. */
static cmill_status choose_find(webcash_miner *self, webcash_find *find, int64_t *closed,
                                bool *is_unsure, cmill_error *error) {
    bool is_oldest = true;
    TRY(finds_next(&self->finds, FIND_FOUND, 0, find, error));
    while (find->id) {
        miner_lock(self->miner);
        const int64_t young_since = present_terms(self).timestamp - YOUNG_SECONDS;
        const bool is_void = is_stale(self, find);
        *is_unsure = !is_void && seems_stale(self, find);
        if (is_void) count_verdict(self->miner, backlog_remove(self, find->id), STALE);
        miner_unlock(self->miner);
        if (*is_unsure) {
            find->id = 0;
        } else if (is_void) {
            find->state = FIND_STALE;
            TRY(finds_mark(&self->finds, find, error));
            TRY(finds_next(&self->finds, FIND_FOUND, 0, find, error));
            ++*closed;
        } else if (is_oldest) {
            TRY(finds_next_young(&self->finds, young_since, find, error));
        } else {
            break;
        }
        is_oldest = is_void;
    }
    return CMILL_OK;
}

static cmill_status take_from_backlog(webcash_miner *self, webcash_find *find, bool *is_unsure,
                                      cmill_error *error) {
    int64_t closed = 0;
    find->id = 0;
    journal *finds = borrow_journal(self);
    cmill_status status = journal_begin(finds, error);
    if (status == CMILL_OK)
        status = journal_commit(finds, choose_find(self, find, &closed, is_unsure, error), error);
    TRY(return_journal(self, status));
    if (*is_unsure)
        self->backlog -= closed;
    else
        self->backlog = find->id ? self->backlog - closed - 1 : 0;
    if (closed > 0)
        emit(self->miner, EVENT_INFO, "stale", json_pack("{s:I}", "count", (json_int_t)closed),
             "%" PRId64 " unreported find%s stale: the target or the time has moved on", closed,
             closed == 1 ? " is" : "s are");
    return CMILL_OK;
}

/* Returns whether --solutions leaves room for more reports. A coin that is set aside takes none. */
static bool wants_reports(const find_queue *self) {
    int64_t counted = self->shared->accepted;
    for (const open_find *each = self->open; each; each = each->next)
        if (each->is_aside && each->work.find.state == FIND_ACCEPTED) counted--;
    const uint64_t wanted = self->shared->miner->wanted_solutions;
    return wanted == 0 || counted < 0 || (uint64_t)counted < wanted;
}

/* ---- Sweeps ---- */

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
    TRY(return_journal(
        self, finds_visit_lost(borrow_journal(self), RECHECKED_FINDS, note_lost, &lost, error)));
    if (check_coins(&self->settling, lost.coins, lost.count, false, error) != CMILL_OK)
        return CMILL_OK;
    for (size_t i = 0; i < lost.count; i++) {
        const webcash_find reopened = {.id = lost.ids[i], .state = FIND_SENT};
        if (lost.coins[i].health != NEVER_SEEN)
            TRY(return_journal(self, finds_mark(borrow_journal(self), &reopened, error)));
    }
    return CMILL_OK;
}

static cmill_status open_each(find_queue *self, find_state state, cmill_error *error) {
    webcash_find find = {0};
    for (;;) {
        journal *finds = borrow_journal(self->shared);
        TRY(return_journal(self->shared, finds_next(finds, state, find.id, &find, error)));
        if (!find.id) return CMILL_OK;
        TRY(open_settlement(self, &find, error));
    }
}

static cmill_status sweep(find_queue *self, cmill_error *error) {
    TRY(reopen_lost(self->shared, error));
    self->sweep_due = monotonic_seconds() + SWEEP_SECONDS;
    return open_each(self, FIND_SENT, error);
}

/* ---- Turns ---- */

/* A server that refuses everything for a while must not use up the backlog. */
static void hold_back_reports(find_queue *self) {
    self->lost_in_a_row++;
    self->report_due =
        monotonic_seconds() +
        backoff_seconds(self->lost_in_a_row, 0.25, longest_retry_pause(self->shared->miner));
}

static void set_aside(find_queue *self, open_find *stuck) {
    stuck->is_aside = true;
    if (!stuck->is_resumed) hold_back_reports(self);
    emit(self->shared->miner, EVENT_WARNING, "set_aside", describe_find(&stuck->work.find),
         "find %" PRId64 " is set aside, and will be tried again between the others",
         stuck->work.find.id);
}

static bool is_old_and_unanswered(const open_find *each) {
    return each->is_resumed && each->work.find.state == FIND_SENT;
}

/* Reports a failed turn and sets the time of the next. Returns false instead if the miner is
 * stopping and the find has to be left for the next run. */
static bool plan_retry(find_queue *self, open_find *failed) {
    miner *owner = self->shared->miner;
    const settlement *work = &failed->work;
    const bool is_accepted = work->find.state == FIND_ACCEPTED,
               is_stopping = miner_is_stopping(owner);
    const double now = monotonic_seconds();
    const double grace =
        grace_unit(&self->shared->settling) * (is_accepted ? ACCEPTED_GRACE : SENT_GRACE);
    const double left = is_stopping ? owner->stopped_at + grace - now : INFINITY;
    if (left <= 0 || (is_stopping && failed->is_aside)) return false;
    const double longest =
        work->failures < QUICK_RETRIES ? QUICK_PAUSE_SECONDS : SLOW_PAUSE_SECONDS;
    const double pause = backoff_seconds(work->failures, 0.25, fmin(longest, 3 * owner->timeout));
    cmill_error reason;
    cmill_error_format(&reason, "%s find %" PRId64 ": %s", is_accepted ? "replacing" : "reporting",
                       work->find.id, work->last_error.message);
    failed->due = now + note_server_error(
                            owner, self->shared->url.name, reason.message,
                            is_stopping ? fmin(fmin(pause, STOPPING_PAUSE_SECONDS), left) : pause);
    if (is_stopping || failed->is_aside) return true;
    if (is_old_and_unanswered(failed)) {
        for (open_find *each = self->open; each; each = each->next)
            if (!each->is_aside && is_old_and_unanswered(each)) set_aside(self, each);
    } else if (work->failures >= FAILURES_BEFORE_ASIDE ||
               now > failed->began + SECONDS_BEFORE_ASIDE) {
        set_aside(self, failed);
    }
    return true;
}

static void give_turn(find_queue *self, open_find *chosen) {
    webcash_miner *shared = self->shared;
    const webcash_find *find = &chosen->work.find;
    const bool is_new = find->state == FIND_FOUND;
    const bool may_report =
        wants_reports(self) && has_target(shared) && miner_should_keep_sending(shared->miner, true);
    const double began = monotonic_seconds();
    const turn_outcome outcome = take_turn(&chosen->work, may_report);
    const double now = monotonic_seconds();
    if (chosen->is_aside) self->aside_due = now + NEW_FINDS_SHARE * (now - began);
    if (outcome == TURN_FAILED && plan_retry(self, chosen)) return;
    if (outcome == TURN_HELD && !miner_is_stopping(shared->miner) && wants_reports(self)) {
        chosen->due = now + (has_target(shared) ? 0 : fmin(shared->miner->timeout, 1));
        return;
    }
    if (outcome == TURN_SETTLED) {
        shared->unsettled--;
    } else if (find->state != FIND_FOUND) {
        self->has_postponed = true;
        emit(shared->miner, EVENT_WARNING, "postponed", describe_find(find),
             "find %" PRId64 " is not settled; it stays in the journal, for the next run",
             find->id);
    }
    if (find->state == FIND_REFUSED && !chosen->is_aside && !chosen->is_resumed)
        hold_back_reports(self);
    if (find->state == FIND_REPLACED) {
        self->lost_in_a_row = 0;
        self->report_due = 0;
        if (is_new) backlog_note_pace(shared, now - began);
    }
    close_settlement(self, chosen);
}

/* Returns the find that is due first, of those that are set aside or of the others, or NULL. */
static open_find *first_due(const find_queue *self, bool is_aside) {
    open_find *first = NULL;
    for (open_find *each = self->open; each; each = each->next)
        if (each->is_aside == is_aside && (!first || each->due < first->due)) first = each;
    return first;
}

static bool can_report(const find_queue *self) {
    const webcash_miner *shared = self->shared;
    /* After a stop, no report follows one that is left open. */
    if (miner_is_stopping(shared->miner) && (self->open || self->has_postponed)) return false;
    return shared->backlog > 0 && has_target(shared) && wants_reports(self) &&
           monotonic_seconds() >= self->report_due;
}

/* Does the most urgent thing, or waits briefly if nothing is due. */
static cmill_status take_step(find_queue *self, cmill_error *error) {
    miner *owner = self->shared->miner;
    if (miner_is_stopping(owner) && !self->has_seen_stop) {
        self->has_seen_stop = true;
        for (open_find *each = self->open; each; each = each->next) each->due = 0;
    }
    const double now = monotonic_seconds();
    open_find *urgent = first_due(self, false), *aside = first_due(self, true);
    if (urgent) {
        if (now >= urgent->due)
            give_turn(self, urgent);
        else
            miner_wait(owner, urgent->due - now);
    } else if (now >= self->sweep_due && !owner->stopping) {
        TRY(sweep(self, error));
    } else if (aside && now >= aside->due && (now >= self->aside_due || !can_report(self))) {
        give_turn(self, aside);
    } else if (can_report(self)) {
        webcash_find find;
        bool is_unsure = false;
        TRY(take_from_backlog(self->shared, &find, &is_unsure, error));
        if (is_unsure && !confirm_target(self->shared)) hold_back_reports(self);
        if (find.id) TRY(open_settlement(self, &find, error));
    } else {
        miner_wait(owner, 0.1);
    }
    return CMILL_OK;
}

static cmill_status settle_until_stopped(find_queue *self, cmill_error *error) {
    webcash_miner *shared = self->shared;
    TRY(open_each(self, FIND_ACCEPTED, error));
    TRY(open_each(self, FIND_SENT, error));
    while (self->open ||
           (wants_reports(self) &&
            miner_should_keep_sending(shared->miner, can_report(self) || shared->unsaved))) {
        publish_figures(shared);
        TRY(take_step(self, error));
    }
    return CMILL_OK;
}

void settle_finds(void *state) {
    find_queue queue = {.shared = state};
    miner *owner = queue.shared->miner;
    cmill_error error;
    miner_check(owner, settle_until_stopped(&queue, &error), &error);
    while (queue.open) close_settlement(&queue, queue.open);
    publish_figures(queue.shared);
    miner_stop(owner);
}

static cmill_status count_unsettled(webcash_miner *self, cmill_error *error) {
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
    return FAIL_SERVER(
        error,
        "%s has not replaced %" PRId64 " accepted find%s; the secrets are safe "
        "in the journal, so run this again soon. If that does not help, a reply may have been "
        "lost, and webcash export --unsettled prints both codes of each find",
        self->url.name, accepted, accepted == 1 ? "" : "s");
}

void report_unsettled(void *state) {
    webcash_miner *self = state;
    cmill_error error;
    if (self->miner->failure == CMILL_OK)
        miner_check(self->miner, count_unsettled(self, &error), &error);
}
