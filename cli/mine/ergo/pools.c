#include "mine/ergo/pools.h"

#include "mine/events.h"
#include "net/stream.h"
#include "os/clock.h"

#include <math.h>
#include <stdlib.h>

/* How long a pool may take, in timeouts. Blocks may come ten minutes apart. */
#define FIRST_JOB_PATIENCE 2.0
#define VERDICT_PATIENCE 2.0
#define NEXT_JOB_PATIENCE 90.0

enum { TOO_MANY_UNANSWERED = 3 };

/* A connection that lasted this long was no failure to come back. */
#define STEADY_SECONDS 60.0
/* Pools ban a login that keeps failing. */
#define REFUSED_PAUSE_SECONDS 120.0

static miner *miner_of(const pool_link *self) {
    return self->list->board->miner;
}

static bool is_wanted(const pool_link *self) {
    for (const pool_link *before = self->list->pools; before < self; before++)
        if (!before->is_failing) return false;
    return true;
}

static void choose_active(pool_list *self) {
    pool_link *first = self->pools;
    while (first < self->pools + self->count && !first->is_ready) first++;
    if (first == self->pools + self->count) first = NULL;
    if (first == self->active) return;
    self->active = first;
    board_withdraw(self->board, true);
    self->board->miner->server = NULL;
    if (!first) return;
    note_server_up(self->board->miner, first->url.name);
    board_post(self->board, &first->session.job, true);
}

static void set_ready(pool_link *self, bool is_ready) {
    self->is_ready = is_ready;
    self->is_failing = !is_ready;
    choose_active(self->list);
    miner_announce(miner_of(self));
}

/* The pool's words, but not the password if it repeats that. */
static cmill_error quote(const pool_link *self, const char *text) {
    enum { SHORTEST_REAL_PASSWORD = 4 };
    const char *password = self->login.password;
    const bool repeats = strlen(password) >= SHORTEST_REAL_PASSWORD && strstr(text, password);
    cmill_error quoted;
    if (repeats)
        cmill_error_format(&quoted, "'%.*s[hidden]'",
                           (int)min_u64((size_t)(strstr(text, password) - text), 300), text);
    else
        cmill_error_format(&quoted, "'%.300s'", text);
    return quoted;
}

/* ---- What the pool says ---- */

static cmill_status send_line(pool_link *self, const json_t *message, cmill_error *error) {
    const size_t size = json_dumpb(message, NULL, 0, JSON_COMPACT);
    char *line = size ? malloc(size + 1) : NULL;
    if (!line) return FAIL_MEMORY(error, "a request");
    json_dumpb(message, line, size, JSON_COMPACT);
    line[size] = '\n';
    const cmill_status status = stream_send(&self->stream, line, size + 1, error);
    free(line);
    return status;
}

static sent_share *find_share(pool_link *self, uint64_t id) {
    for (sent_share *share = self->shares; share < self->shares + MAX_UNANSWERED_SHARES; share++)
        if (share->id == id) return share;
    return NULL;
}

static void hear_verdict(pool_link *self, const stratum_event *event) {
    sent_share *share = find_share(self, event->id);
    if (!share) return;
    share->id = 0;
    self->unanswered_in_a_row = 0;
    if (event->is_accepted) self->failures = 0;
    board_settle(self->list->board, &share->find,
                 event->is_accepted ? ACCEPTED
                 : event->is_stale  ? STALE
                                    : REJECTED,
                 event->is_accepted ? NULL : quote(self, event->text).message);
}

static void pass_notice_on(pool_link *self, event_kind kind, const char *text) {
    if (monotonic_seconds() < self->last_notice + 1) return;
    self->last_notice = monotonic_seconds();
    emit(miner_of(self), kind, kind == EVENT_NEWS ? "note" : "warning", NULL, "%s: %s",
         self->url.name, text);
}

static cmill_status listen_to_pool(void *state, const stratum_event *event, cmill_error *error) {
    pool_link *self = state;
    switch (event->kind) {
    case STRATUM_SEND: return send_line(self, event->message, error);
    case STRATUM_REFUSED:
        self->is_refusing = true;
        return FAIL_SERVER(error, "it refused the login: %s", quote(self, event->text).message);
    case STRATUM_JOB:
        self->has_news = true;
        self->voids_older_jobs |= event->voids_older_jobs;
        self->last_job = monotonic_seconds();
        break;
    case STRATUM_ZERO_TARGET:
        self->has_news = false;
        self->last_job = monotonic_seconds();
        self->last_notice = self->is_ready ? 0 : self->last_notice;
        pass_notice_on(
            self, EVENT_WARNING,
            "its job has a target of zero, which no share can meet; waiting for another");
        set_ready(self, false);
        break;
    case STRATUM_VERDICT: hear_verdict(self, event); break;
    case STRATUM_NOTICE: pass_notice_on(self, EVENT_NEWS, quote(self, event->text).message); break;
    }
    return CMILL_OK;
}

static cmill_status hear_pool(pool_link *self, cmill_error *error) {
    char bytes[16 << 10];
    size_t size;
    TRY(stream_receive(&self->stream, bytes, sizeof bytes, &size, error));
    if (size > 0) self->last_heard = monotonic_seconds();
    TRY(stratum_feed(&self->session, bytes, size, error));
    if (!self->has_news) return CMILL_OK;
    if (self == self->list->active)
        board_post(self->list->board, &self->session.job, self->voids_older_jobs);
    else
        set_ready(self, true);
    self->has_news = self->voids_older_jobs = false;
    return CMILL_OK;
}

/* ---- Shares ---- */

/* One at a time, so that the pool is heard between them. */
static cmill_status send_share(pool_link *self, cmill_error *error) {
    ergo_board *board = self->list->board;
    sent_share *share = find_share(self, 0);
    if (!share || self != self->list->active || !miner_has_business(board->miner, true) ||
        !board_take_find(board, &share->find))
        return CMILL_OK;
    share->id = self->next_id++;
    share->sent = monotonic_seconds();
    if (board->find_count > 0) stream_wake(&self->stream);
    return stratum_submit(&self->session, share->id, &share->find.job, share->find.solution.nonce,
                          error);
}

/* Returns when the newest of them was sent, or 0 if there were none. */
static double give_up_on_shares(pool_link *self, double sent_before) {
    double newest = 0;
    for (sent_share *share = self->shares; share < self->shares + MAX_UNANSWERED_SHARES; share++) {
        if (!share->id || share->sent >= sent_before) continue;
        share->id = 0;
        self->unanswered_in_a_row++;
        newest = fmax(newest, share->sent);
        board_settle(self->list->board, &share->find, STALE, "the pool did not answer");
    }
    return newest;
}

static bool awaits_verdict(const pool_link *self) {
    for (size_t i = 0; i < MAX_UNANSWERED_SHARES; i++)
        if (self->shares[i].id) return true;
    return false;
}

/* ---- Connections ---- */

static cmill_status check_clock(pool_link *self, cmill_error *error) {
    const double now = monotonic_seconds(), timeout = miner_of(self)->timeout;
    if (!self->session.is_authorized && now > self->connected + timeout)
        return FAIL_SERVER(error, "it did not answer the login within %.3g s", timeout);
    if (self->last_job == 0 ? now > self->connected + FIRST_JOB_PATIENCE * timeout
                            : now > self->last_job + NEXT_JOB_PATIENCE * timeout)
        return FAIL_SERVER(error, "it has sent no job for %.3g s",
                           now - fmax(self->connected, self->last_job));
    if (give_up_on_shares(self, now - VERDICT_PATIENCE * timeout) > self->last_heard ||
        self->unanswered_in_a_row >= TOO_MANY_UNANSWERED)
        return FAIL_SERVER(error, "it has stopped answering shares");
    return CMILL_OK;
}

static bool has_business(pool_link *self) {
    const bool has_shares = self == self->list->active && self->list->board->find_count > 0;
    return miner_has_business(miner_of(self), has_shares || awaits_verdict(self)) &&
           (is_wanted(self) || awaits_verdict(self));
}

static cmill_status converse(pool_link *self, cmill_error *error) {
    self->is_refusing = self->has_news = false;
    self->connected = INFINITY;
    TRY(stream_connect(&self->stream, error));
    self->connected = self->last_heard = monotonic_seconds();
    self->last_job = 0;
    self->unanswered_in_a_row = 0;
    self->next_id = FIRST_SHARE_ID;
    TRY(stratum_begin(&self->session, &self->login, listen_to_pool, self, error));
    while (has_business(self)) {
        TRY(hear_pool(self, error));
        TRY(send_share(self, error));
        TRY(check_clock(self, error));
    }
    return CMILL_OK;
}

static bool all_refuse(const pool_list *self) {
    for (size_t i = 0; i < self->count; i++)
        if (!self->pools[i].is_refusing) return false;
    return true;
}

static void serve_pool(void *state) {
    pool_link *self = state;
    miner *owner = miner_of(self);
    while (!miner_is_stopping(owner)) {
        if (!is_wanted(self)) {
            miner_wait(owner, 1);
            continue;
        }
        cmill_error error;
        const cmill_status status = converse(self, &error);
        if (!miner_is_stopping(owner)) {
            set_ready(self, false);
            self->is_failing = status != CMILL_OK;
            give_up_on_shares(self, INFINITY);
        }
        channel_release(&self->stream);
        if (status == CMILL_OK || miner_is_stopping(owner)) continue;
        if (all_refuse(self->list)) {
            miner_check(owner, cmill_fail_in(&error, status, self->url.name), &error);
        } else if (self->is_refusing) {
            miner_sleep(owner, note_server_error(owner, self->url.name, error.message,
                                                 REFUSED_PAUSE_SECONDS));
        } else {
            if (monotonic_seconds() > self->connected + STEADY_SECONDS) self->failures = 0;
            miner_sleep(owner,
                        note_server_down(owner, self->url.name, error.message, &self->failures));
        }
    }
}

static void wake_active(void *list) {
    pool_link *active = ((pool_list *)list)->active;
    if (active) stream_wake(&active->stream);
}

void pools_connect(pool_list *self) {
    self->board->wake_sender = wake_active;
    self->board->sender = self;
    for (size_t i = 0; i < self->count; i++) {
        self->pools[i].list = self;
        miner_spawn(self->board->miner, serve_pool, &self->pools[i]);
    }
}
