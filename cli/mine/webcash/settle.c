/* From a find in the journal to a coin that only this miner can spend.
 *
 * A find's state is on disk before the request that it stands for is sent. Whenever an answer is
 * anything but success, and for every find that an earlier run left, the server is asked what it
 * knows of the two secrets, and that decides the next step. Either request may be repeated safely.
 */
#include "mine/events.h"
#include "mine/webcash/mine.h"

#include <inttypes.h>
#include <math.h>

enum { REPORT_REFUSALS = 3, REPLACEMENT_REFUSALS = 6 };

/* How long a find is tried for after a stop, in timeouts. */
#define ACCEPTED_PATIENCE 3.0
#define SENT_PATIENCE 0.3
/* How soon a find that was set aside is taken up again. */
#define SWEEP_SECONDS 600.0

typedef struct {
    webcash_miner *shared;
    webcash_find find;
    unsigned failures, refusals;
    bool seemed_taken;
    cmill_error trouble; /* the last answer that was not a success */
} settlement;

/* The find goes on even if the disk has failed, which stops the miner: its secrets are saved. */
static bool advance(settlement *self, find_state state) {
    self->find.state = state;
    self->failures = self->refusals = 0;
    cmill_error error;
    return miner_check(self->shared->miner, finds_mark(&self->shared->finds, &self->find, &error),
                       &error);
}

static json_t *describe(const webcash_find *find) {
    return json_pack("{s:I, s:s}", "find", (json_int_t)find->id, "amount",
                     format_amount(find->revealed.amount).text);
}

static void conclude(settlement *self, find_state state, verdict outcome, const char *reason) {
    advance(self, state);
    self->shared->accepted += outcome == ACCEPTED;
    char what[32];
    snprintf(what, sizeof what, "find %" PRId64, self->find.id);
    emit_verdict(self->shared->miner, outcome, describe(&self->find), what, reason);
}

static void note_replaced(settlement *self) {
    const webcash_find *find = &self->find;
    advance(self, FIND_REPLACED);
    emit(self->shared->miner, EVENT_RESULT, "replaced", describe(find),
         "find %" PRId64 " replaced: e%s has a private secret", find->id,
         format_amount(find->revealed.amount).text);
    miner_count_solution(self->shared->miner);
}

static void note_taken(settlement *self) {
    advance(self, FIND_TAKEN);
    emit(self->shared->miner, EVENT_WARNING, "taken", describe(&self->find),
         "find %" PRId64
         " was spent before it could be replaced: from an export, or by someone who "
         "saw its report",
         self->find.id);
}

static bool wants_reports(const webcash_miner *self) {
    const uint64_t wanted = self->miner->wanted_solutions;
    return wanted == 0 || (uint64_t)self->accepted < wanted;
}

static bool is_open(const webcash_find *find) {
    return find->state == FIND_SENT || find->state == FIND_ACCEPTED;
}

static bool is_overtaken(const webcash_miner *self, const webcash_find *find) {
    const work_terms present = present_terms(self);
    return has_target(self) && is_outdated(&find->terms, &present);
}

static cmill_status ask_server(settlement *self, cmill_error *error) {
    const webcash_find *find = &self->find;
    /* Judged first: a report that is unknown after it was overtaken cannot still be on its way. */
    const bool was_overtaken = is_overtaken(self->shared, find);
    coin_query coins[] = {{.claim = find->revealed}, {.claim = find->private}};
    TRY(check_coins(&self->shared->settling, coins, COUNT_OF(coins), error));
    const coin_query *revealed = &coins[0], *private = &coins[1];

    if (find->state == FIND_SENT) {
        if (revealed->health != NEVER_SEEN || private->health != NEVER_SEEN)
            conclude(self, FIND_ACCEPTED, ACCEPTED, NULL);
        else if (was_overtaken)
            conclude(self, FIND_STALE, STALE, "the target or the time has moved on");
        else if (self->refusals >= REPORT_REFUSALS)
            conclude(self, FIND_REFUSED, REJECTED, self->trouble.message);
    }
    if (private->health != NEVER_SEEN) {
        note_replaced(self);
    } else if (revealed->health == SPENT) {
        /* Once is not proof: the server may have read the two either side of our replacement. */
        if (self->seemed_taken) note_taken(self);
        self->seemed_taken = true;
    }
    return CMILL_OK;
}

static server_answer report(settlement *self) {
    webcash_miner *shared = self->shared;
    int64_t difficulty = -1;
    const server_answer answer =
        send_report(&shared->settling, self->find.preimage.text, &difficulty, &self->trouble);
    if (answer == DONE) conclude(self, FIND_ACCEPTED, ACCEPTED, NULL);
    if (answer == DONE && difficulty >= 0)
        adopt_target(shared,
                     (webcash_target){difficulty, shared->target.reward, shared->target.subsidy});
    if (answer == REFUSED || answer == FAILED) {
        self->refusals += answer == REFUSED ? REPORT_REFUSALS : 1;
        cmill_error ignored; /* the poll will tell of a server that is down */
        refresh_target(shared, &shared->settling, &ignored);
    }
    return answer;
}

static server_answer replace(settlement *self) {
    const server_answer answer =
        send_replacement(&self->shared->settling, self->find.revealed_code.text,
                         self->find.private_code.text, &self->trouble);
    if (answer == DONE) note_replaced(self);
    self->refusals += answer == REFUSED || answer == FAILED;
    return answer;
}

/* False if the find has to be left as it is for now. */
static bool pause_to_retry(settlement *self, const char *step, const cmill_error *trouble) {
    miner *owner = self->shared->miner;
    const double patience =
        owner->timeout * (self->find.state == FIND_ACCEPTED ? ACCEPTED_PATIENCE : SENT_PATIENCE);
    const double left =
        miner_is_stopping(owner) ? owner->stopped_at + patience - monotonic_seconds() : INFINITY;
    cmill_error reason;
    cmill_error_format(&reason, "%s find %" PRId64 ": %s", step, self->find.id, trouble->message);
    if (left <= 0 || self->refusals >= REPLACEMENT_REFUSALS) {
        emit(owner, EVENT_WARNING, "postponed", describe(&self->find),
             "%s; it stays in the journal, to be tried again", reason.message);
        return false;
    }
    miner_sleep(owner, fmin(note_server_down(owner, self->shared->url.name, reason.message,
                                             &self->failures),
                            left));
    return true;
}

static bool await_target(webcash_miner *self) {
    while (!has_target(self) && !miner_is_stopping(self->miner)) miner_wait(self->miner, 1);
    return has_target(self);
}

/* Learns the find's true state. An accepted one may be replaced without that. */
static bool resolve_doubt(settlement *self) {
    cmill_error error;
    while (ask_server(self, &error) != CMILL_OK && self->find.state == FIND_SENT)
        if (!pause_to_retry(self, "asking after", &error)) return false;
    return true;
}

static void settle(settlement *self) {
    webcash_miner *shared = self->shared;
    const webcash_find *find = &self->find;
    if (find->state == FIND_FOUND ? !advance(self, FIND_SENT) : !resolve_doubt(self)) return;
    for (bool is_first = true; is_open(find); is_first = false) {
        const find_state before = find->state;
        if (before == FIND_SENT && !(wants_reports(shared) && await_target(shared) &&
                                     (is_first || miner_has_business(shared->miner, true))))
            return;
        if ((before == FIND_SENT ? report(self) : replace(self)) == DONE) continue;
        if (!resolve_doubt(self)) return;
        if (find->state == before &&
            !pause_to_retry(self, before == FIND_SENT ? "reporting" : "replacing", &self->trouble))
            return;
    }
}

/* Leaves in `find` the oldest that is still worth a report, and closes those before it. */
static cmill_status skip_overtaken(webcash_miner *self, webcash_find *find, cmill_error *error) {
    int64_t skipped = 0;
    TRY(journal_begin(&self->finds, error));
    cmill_status status;
    while ((status = finds_next(&self->finds, FIND_FOUND, 0, find, error)) == CMILL_OK &&
           find->id && is_overtaken(self, find)) {
        find->state = FIND_STALE;
        if ((status = finds_mark(&self->finds, find, error)) != CMILL_OK) break;
        skipped++;
    }
    TRY(journal_commit(&self->finds, status, error));
    self->backlog = find->id ? self->backlog - skipped - 1 : 0;
    self->miner->verdicts[STALE] += (uint64_t)skipped;
    if (skipped > 0)
        emit(self->miner, EVENT_NEWS, "stale", json_pack("{s:I}", "count", (json_int_t)skipped),
             "%" PRId64 " unreported find%s stale: the target or the time has moved on", skipped,
             skipped == 1 ? " is" : "s are");
    miner_announce(self->miner);
    return CMILL_OK;
}

/* Settles what an earlier run left, or this one set aside. */
static cmill_status sweep(webcash_miner *self, cmill_error *error) {
    static const find_state states[] = {FIND_ACCEPTED, FIND_SENT};
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        for (int64_t after = 0;;) {
            settlement each = {.shared = self};
            TRY(finds_next(&self->finds, states[i], after, &each.find, error));
            if (!each.find.id) break;
            after = each.find.id;
            settle(&each);
        }
    }
    return CMILL_OK;
}

static cmill_status settle_until_stopped(webcash_miner *self, cmill_error *error) {
    miner *owner = self->miner;
    TRY(sweep(self, error));
    double sweep_due = monotonic_seconds() + SWEEP_SECONDS;
    while (wants_reports(self) &&
           miner_has_business(owner, self->backlog > 0 && has_target(self))) {
        if (monotonic_seconds() >= sweep_due) {
            TRY(sweep(self, error));
            sweep_due = monotonic_seconds() + SWEEP_SECONDS;
        } else if (self->backlog > 0 && has_target(self)) {
            settlement next = {.shared = self};
            TRY(skip_overtaken(self, &next.find, error));
            if (next.find.id) settle(&next);
        } else {
            miner_wait(owner, 1);
        }
    }
    return CMILL_OK;
}

static cmill_status account_for_rest(webcash_miner *self, cmill_error *error) {
    int64_t sent = 0, accepted = 0;
    TRY(finds_count(&self->finds, FIND_SENT, &sent, error));
    TRY(finds_count(&self->finds, FIND_ACCEPTED, &accepted, error));
    if (sent + self->backlog > 0)
        emit(self->miner, sent ? EVENT_WARNING : EVENT_NEWS, "unsettled",
             json_pack("{s:I, s:I}", "unanswered", (json_int_t)sent, "unreported",
                       (json_int_t)self->backlog),
             "the journal has %" PRId64 " unanswered and %" PRId64 " unreported finds, which the "
             "next run takes up; unreported ones last two hours",
             sent, self->backlog);
    if (accepted == 0) return CMILL_OK;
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
        miner_check(self->miner, account_for_rest(self, &error), &error);
}
