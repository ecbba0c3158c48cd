/* Turns one find in the journal into a coin that only this miner can spend. That takes two
 * requests: a report, and then a replacement of the secret that the report revealed.
 *
 * A find's state is on disk before the request that it stands for is sent. Whenever an answer is
 * anything but success, and for every find that an earlier run left, the miner asks the server what
 * it knows of the two secrets, and that decides the next step. Either request may be repeated
 * safely. */
#include "mine/webcash/settle.h"

#include "mine/events.h"
#include "mine/webcash/server.h"
#include "mine/webcash/target.h"
#include "os/clock.h"

#include <inttypes.h>
#include <math.h>

/* This many failures in a row, which take about 8 s, count as a definite refusal. */
enum { FAILURES_AS_REFUSAL = 6 };

/* After a stop, a find in each state is still tried for this many times --timeout. */
#define ACCEPTED_GRACE 3.0
#define SENT_GRACE 0.3
/* Retries come sooner than for other requests, since others may be able to spend the coin until its
 * secret is replaced. */
#define MAX_PAUSE_SECONDS 5.0

typedef struct {
    webcash_miner *shared;
    webcash_find find;
    unsigned failures, refusals;
    /* Until this time, a report that got no answer may still be in the server's queue. */
    double may_arrive_until;
    bool seemed_taken;      /* whether an earlier check showed only the revealed coin, as spent */
    cmill_error last_error; /* the last answer that was not a success */
} settlement;

/* Moves the find to a new state, and records that in the journal. If the write fails, this stops
 * the miner and returns false. The find can still go on then, since its secrets were saved
 * earlier. */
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
    if (outcome == ACCEPTED) self->shared->accepted++;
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

static void allow_for_late_arrival(settlement *self) {
    self->may_arrive_until =
        monotonic_seconds() + REPORT_TIMEOUT_FACTOR * self->shared->miner->timeout;
}

/* Asks the server about the find's two secrets, and advances the find as far as the answer
 * proves. */
static cmill_status ask_server(settlement *self, cmill_error *error) {
    const webcash_find *find = &self->find;
    /* These are decided before the request. If the find was stale already and the server then does
     * not know it, its report cannot still be accepted. */
    const bool was_stale = is_stale(self->shared, find);
    const bool was_refused =
        self->refusals >= FAILURES_AS_REFUSAL && monotonic_seconds() >= self->may_arrive_until;
    coin_query coins[] = {{.claim = find->revealed}, {.claim = find->private}};
    TRY(check_coins(&self->shared->settling, coins, COUNT_OF(coins), error));
    const coin_query *revealed = &coins[0], *private = &coins[1];

    if (find->state == FIND_SENT) {
        if (revealed->health != NEVER_SEEN || private->health != NEVER_SEEN)
            conclude(self, FIND_ACCEPTED, ACCEPTED, NULL);
        else if (was_stale)
            conclude(self, FIND_STALE, STALE, "the target or the time has moved on");
        else if (was_refused)
            conclude(self, FIND_REFUSED, REJECTED, self->last_error.message);
    } else if (revealed->health == NEVER_SEEN && private->health == NEVER_SEEN &&
               self->refusals >= FAILURES_AS_REFUSAL) {
        conclude(self, FIND_REFUSED, REJECTED, "the server accepted it, but no longer knows of it");
    }
    if (private->health != NEVER_SEEN) {
        note_replaced(self);
    } else if (revealed->health == SPENT) {
        /* One such answer is no proof, since the server may have read one secret before our own
         * replacement and the other after it. */
        if (self->seemed_taken) note_taken(self);
        self->seemed_taken = true;
    }
    return CMILL_OK;
}

static server_answer report(settlement *self) {
    webcash_miner *shared = self->shared;
    int64_t difficulty = -1;
    const server_answer answer =
        send_report(&shared->settling, self->find.preimage.text, &difficulty, &self->last_error);
    if (answer == DONE) conclude(self, FIND_ACCEPTED, ACCEPTED, NULL);
    if (answer == DONE && difficulty >= 0)
        adopt_target(shared,
                     (webcash_target){difficulty, shared->target.reward, shared->target.subsidy});
    if (answer == UNANSWERED || (answer == REPEATED && self->may_arrive_until == 0))
        allow_for_late_arrival(self);
    if (answer != DONE && answer != UNANSWERED) {
        self->refusals += answer == REFUSED ? FAILURES_AS_REFUSAL : 1;
        /* A new target may be the reason. If the server is down, the polling thread reports
         * that. */
        cmill_error ignored;
        refresh_target(shared, &shared->settling, &ignored);
    }
    return answer;
}

static server_answer replace(settlement *self) {
    const server_answer answer =
        send_replacement(&self->shared->settling, self->find.revealed_code.text,
                         self->find.private_code.text, &self->last_error);
    if (answer == DONE) note_replaced(self);
    if (answer != DONE && answer != UNANSWERED) self->refusals++;
    return answer;
}

/* Reports a failed step, and waits before the next try. Returns false instead if the miner is
 * stopping and the find has to be left for the next run. */
static bool pause_to_retry(settlement *self, const char *step, const cmill_error *last_error) {
    miner *owner = self->shared->miner;
    const double grace =
        owner->timeout * (self->find.state == FIND_ACCEPTED ? ACCEPTED_GRACE : SENT_GRACE);
    const double left =
        miner_is_stopping(owner) ? owner->stopped_at + grace - monotonic_seconds() : INFINITY;
    cmill_error reason;
    cmill_error_format(&reason, "%s find %" PRId64 ": %s", step, self->find.id,
                       last_error->message);
    if (left <= 0) {
        emit(owner, EVENT_WARNING, "postponed", describe(&self->find),
             "%s; it stays in the journal, for the next run", reason.message);
        return false;
    }
    self->failures++;
    const double pause = fmin(backoff_seconds(self->failures, 0.25, MAX_PAUSE_SECONDS), left);
    miner_sleep(owner, note_server_error(owner, self->shared->url.name, reason.message, pause));
    return true;
}

static bool await_target(webcash_miner *self) {
    while (!has_target(self) && !miner_is_stopping(self->miner)) miner_wait(self->miner, 1);
    return has_target(self);
}

/* Asks the server about the find until it answers, and returns false if the find has to be left. An
 * accepted find is asked about only once, since it can be replaced without an answer. */
static bool learn_true_state(settlement *self) {
    cmill_error error;
    while (ask_server(self, &error) != CMILL_OK && self->find.state == FIND_SENT)
        if (!pause_to_retry(self, "asking after", &error)) return false;
    return true;
}

/* Returns whether the find may be reported, once there is a target. The first try goes ahead even
 * if the miner is stopping, since the journal already says that the find was sent. */
static bool may_report(webcash_miner *self, bool is_first_try) {
    if (!wants_reports(self) || !await_target(self)) return false;
    return is_first_try || miner_should_keep_sending(self->miner, true);
}

static void settle(settlement *self) {
    const webcash_find *find = &self->find;
    if (find->state == FIND_FOUND) {
        if (!advance(self, FIND_SENT)) return;
    } else {
        if (find->state == FIND_SENT) allow_for_late_arrival(self);
        if (!learn_true_state(self)) return;
    }
    for (bool is_first = true; is_open(find); is_first = false) {
        const find_state before = find->state;
        const bool needs_report = before == FIND_SENT;
        if (needs_report && !may_report(self->shared, is_first)) return;
        const server_answer answer = needs_report ? report(self) : replace(self);
        if (answer == DONE) continue;
        if (!learn_true_state(self)) return;
        if (find->state != before) continue;
        if (!pause_to_retry(self, needs_report ? "reporting" : "replacing", &self->last_error))
            return;
    }
}

void settle_find(webcash_miner *self, webcash_find *find) {
    settlement work = {.shared = self, .find = *find};
    settle(&work);
    find->state = work.find.state;
    if (find->state == FIND_SENT) self->has_unanswered = true;
}
