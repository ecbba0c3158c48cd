/* Turns one find in the journal into a coin that only this miner can spend. That takes two
 * requests: a report, and then a replacement of the secret that the report revealed.
 *
 * A find's state is on disk before the request that it stands for is sent. Whenever an answer is
 * anything but success, and for every find that an earlier run left, the miner asks the server what
 * it knows of the two secrets, and that decides the next step. If it will not say, the replacement
 * is tried anyway, since its success proves that the report was accepted. Either request may be
 * repeated safely. */
#include "mine/webcash/settle.h"

#include "mine/events.h"
#include "mine/webcash/backlog.h"
#include "mine/webcash/server.h"
#include "mine/webcash/target.h"
#include "os/clock.h"

#include <inttypes.h>

/* This many failures in a row, which take about 8 s, count as a definite refusal. */
enum { FAILURES_AS_REFUSAL = 6 };

/* Moves the find to a new state, and records that in the journal. If the write fails, this stops
 * the miner and returns false. The find can still go on then, since its secrets were saved
 * earlier. */
static bool advance(settlement *self, find_state state) {
    self->find.state = state;
    self->failures = self->refusals = 0;
    cmill_error error;
    const cmill_status status = finds_mark(borrow_journal(self->shared), &self->find, &error);
    return miner_check(self->shared->miner, return_journal(self->shared, status), &error);
}

json_t *describe_find(const webcash_find *find) {
    return json_pack("{s:I, s:s}", "find", (json_int_t)find->id, "amount",
                     format_amount(find->revealed.amount).text);
}

static void conclude(settlement *self, find_state state, verdict outcome, const char *reason) {
    advance(self, state);
    if (outcome == ACCEPTED) self->shared->accepted++;
    /* Some servers want the difficulty to be exactly theirs, so a fall voids the waiting finds. */
    if (outcome == REJECTED && self->find.terms.target.difficulty > self->shared->target.difficulty)
        self->shared->refuses_harder_finds = true;
    char what[32];
    snprintf(what, sizeof what, "find %" PRId64, self->find.id);
    emit_verdict(self->shared->miner, self->finder, outcome, describe_find(&self->find), what,
                 reason);
}

static void note_replaced(settlement *self) {
    const webcash_find *find = &self->find;
    advance(self, FIND_REPLACED);
    self->shared->last_replaced = monotonic_seconds();
    add_amount(&self->shared->balance, find->revealed.amount);
    emit(self->shared->miner, EVENT_RESULT, "replaced", describe_find(find),
         "find %" PRId64 " replaced: e%s has a private secret", find->id,
         format_amount(find->revealed.amount).text);
    miner_count_solution(self->shared->miner);
}

static void note_taken(settlement *self) {
    advance(self, FIND_TAKEN);
    emit(self->shared->miner, EVENT_WARNING, "taken", describe_find(&self->find),
         "find %" PRId64
         " was spent before it could be replaced: from an export, or by someone who "
         "saw its report",
         self->find.id);
}

static bool is_open(const webcash_find *find) {
    return find->state == FIND_SENT || find->state == FIND_ACCEPTED;
}

static void allow_for_late_arrival(settlement *self) {
    self->may_arrive_until = monotonic_seconds() + report_timeout(&self->shared->settling);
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
    TRY(check_coins(&self->shared->settling, coins, COUNT_OF(coins), true, error));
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
    if (answer != DONE && answer != REFUSED) self->is_in_doubt = true;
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

/* Counts an answer to the replacement of a stale find, and returns whether the server has now
 * definitely refused it. A server whose database is down fails every replacement, so failures count
 * only if it has replaced another coin since they began. */
static bool is_finally_refused(settlement *self, server_answer answer) {
    if (answer != FAILED) return answer == REFUSED;
    if (self->stale_refusals++ == 0) self->first_stale_refusal = monotonic_seconds();
    return self->stale_refusals >= FAILURES_AS_REFUSAL &&
           self->shared->last_replaced > self->first_stale_refusal;
}

/* Tries to replace a find whose report may or may not have been accepted. */
static void try_replacement(settlement *self) {
    const webcash_find *find = &self->find;
    const bool was_past_hope =
        is_stale(self->shared, find) && monotonic_seconds() >= self->may_arrive_until;
    cmill_error error;
    const server_answer answer = send_replacement(&self->shared->settling, find->revealed_code.text,
                                                  find->private_code.text, &error);
    if (answer == DONE) {
        conclude(self, FIND_ACCEPTED, ACCEPTED, NULL);
        note_replaced(self);
    } else if (was_past_hope && is_finally_refused(self, answer)) {
        conclude(self, FIND_STALE, STALE,
                 "the target or the time has moved on, and the server refuses to replace it; "
                 "webcash export --unsettled still prints its codes");
    }
}

/* Finds out what became of the find, as far as the server will show. */
static void learn_true_state(settlement *self) {
    const webcash_find *find = &self->find;
    if (find->state == FIND_SENT && seems_stale(self->shared, find)) confirm_target(self->shared);
    cmill_error error;
    if (ask_server(self, &error) == CMILL_OK || find->state != FIND_SENT) return;
    if (self->refusals > 0 && !self->is_in_doubt)
        conclude(self, FIND_REFUSED, REJECTED, self->last_error.message);
    else
        try_replacement(self);
}

turn_outcome take_turn(settlement *self, bool may_report) {
    const webcash_find *find = &self->find;
    const bool is_new = find->state == FIND_FOUND;
    if (is_new) {
        if (!advance(self, FIND_SENT)) return TURN_HELD;
        may_report = true; /* The journal now says that it was sent. */
    } else if (!self->has_begun ||
               (find->state == FIND_SENT && (!may_report || seems_stale(self->shared, find)))) {
        if (!self->has_begun) allow_for_late_arrival(self);
        self->is_in_doubt = true;
        learn_true_state(self);
    }
    self->has_begun = true;
    while (is_open(find)) {
        const find_state before = find->state;
        const bool needs_report = before == FIND_SENT;
        if (needs_report && !may_report) return TURN_HELD;
        if (needs_report && !is_new && seems_stale(self->shared, find)) {
            cmill_error_format(&self->last_error,
                               "it is stale, and the server has not said whether it has the coin");
            self->failures++;
            return TURN_FAILED;
        }
        if ((needs_report ? report(self) : replace(self)) == DONE) continue;
        learn_true_state(self);
        if (find->state != before) continue;
        self->failures++;
        return TURN_FAILED;
    }
    return TURN_SETTLED;
}
