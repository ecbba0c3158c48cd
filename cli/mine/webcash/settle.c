/* From one find in the journal to a coin that only this miner can spend.
 *
 * A find's state is on disk before the request that it stands for is sent. Whenever an answer is
 * anything but success, and for every find that an earlier run left, the server is asked what it
 * knows of the two secrets, and that decides the next step. Either request may be repeated safely.
 */
#include "mine/events.h"
#include "mine/webcash/state.h"
#include "os/clock.h"

#include <inttypes.h>
#include <math.h>

/* Failures, about 8 s of them, that are believed as a refusal would be. */
enum { CONVINCING_FAILURES = 6 };

/* How long a find is tried for after a stop, in timeouts. */
#define ACCEPTED_PATIENCE 3.0
#define SENT_PATIENCE 0.3
/* Shorter than for other requests, since a coin may be lying open. */
#define LONGEST_PAUSE_SECONDS 5.0

typedef struct {
    webcash_miner *shared;
    webcash_find find;
    unsigned failures, refusals;
    double may_land_until; /* a report that got no answer may be in the server's queue */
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

bool wants_reports(const webcash_miner *self) {
    const uint64_t wanted = self->miner->wanted_solutions;
    return !self->has_unanswered && (wanted == 0 || (uint64_t)self->accepted < wanted);
}

static bool is_open(const webcash_find *find) {
    return find->state == FIND_SENT || find->state == FIND_ACCEPTED;
}

static void allow_for_late_landing(settlement *self) {
    self->may_land_until =
        monotonic_seconds() + REPORT_TIMEOUT_FACTOR * self->shared->miner->timeout;
}

static cmill_status ask_server(settlement *self, cmill_error *error) {
    const webcash_find *find = &self->find;
    /* Judged first: a report that is unknown after it was overtaken cannot still be on its way. */
    const bool was_overtaken = is_overtaken(self->shared, find);
    const bool was_refused =
        self->refusals >= CONVINCING_FAILURES && monotonic_seconds() >= self->may_land_until;
    coin_query coins[] = {{.claim = find->revealed}, {.claim = find->private}};
    TRY(check_coins(&self->shared->settling, coins, COUNT_OF(coins), error));
    const coin_query *revealed = &coins[0], *private = &coins[1];

    if (find->state == FIND_SENT) {
        if (revealed->health != NEVER_SEEN || private->health != NEVER_SEEN)
            conclude(self, FIND_ACCEPTED, ACCEPTED, NULL);
        else if (was_overtaken)
            conclude(self, FIND_STALE, STALE, "the target or the time has moved on");
        else if (was_refused)
            conclude(self, FIND_REFUSED, REJECTED, self->trouble.message);
    } else if (revealed->health == NEVER_SEEN && private->health == NEVER_SEEN &&
               self->refusals >= CONVINCING_FAILURES) {
        conclude(self, FIND_REFUSED, REJECTED, "the server accepted it, but no longer knows of it");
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
    if (answer == UNANSWERED || (answer == REPEATED && self->may_land_until == 0))
        allow_for_late_landing(self);
    if (answer != DONE && answer != UNANSWERED) {
        self->refusals += answer == REFUSED ? CONVINCING_FAILURES : 1;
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
    self->refusals += answer != DONE && answer != UNANSWERED;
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
    if (left <= 0) {
        emit(owner, EVENT_WARNING, "postponed", describe(&self->find),
             "%s; it stays in the journal, for the next run", reason.message);
        return false;
    }
    const double pause = fmin(backoff_seconds(++self->failures, 0.25, LONGEST_PAUSE_SECONDS), left);
    miner_sleep(owner, note_server_error(owner, self->shared->url.name, reason.message, pause));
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
    if (find->state == FIND_SENT) allow_for_late_landing(self);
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

void settle_find(webcash_miner *self, webcash_find *find) {
    settlement work = {self, *find, .failures = 0};
    settle(&work);
    find->state = work.find.state;
    self->has_unanswered |= find->state == FIND_SENT;
}
