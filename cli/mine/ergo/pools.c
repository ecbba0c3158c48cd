/* Each pool's thread: it connects, passes jobs to the dispatcher, sends shares, and notices when
 * the pool has gone silent. stratum.c deals with the protocol itself. */
#include "mine/ergo/pools.h"

#include "mine/events.h"
#include "net/stream.h"
#include "os/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A pool may take this many times --timeout to send its first job, to answer a share, and to send
 * its next job. The last is long because blocks may come ten minutes apart. */
#define FIRST_JOB_TIMEOUT_FACTOR 2.0
#define VERDICT_TIMEOUT_FACTOR 2.0
#define NEXT_JOB_TIMEOUT_FACTOR 90.0

/* The connection is dropped once this many shares in a row have gone unanswered. */
enum { TOO_MANY_UNANSWERED = 3 };

/* After a connection has lasted this long, the pause before reconnecting starts again from its
 * shortest. */
#define STEADY_SECONDS 60.0
/* A refused login is tried again only after this long, since pools ban one that keeps failing. */
#define REFUSED_PAUSE_SECONDS 120.0

static miner *miner_of(const pool_connection *self) {
    return self->list->dispatcher->miner;
}

/* Returns whether every pool before this one is failing. */
static bool is_wanted(const pool_connection *self) {
    for (const pool_connection *before = self->list->pools; before < self; before++)
        if (!before->is_failing) return false;
    return true;
}

/* Makes the first pool that is ready the active one, and gives its job to the dispatcher. */
static void choose_active(pool_list *self) {
    pool_connection *first = self->pools;
    while (first < self->pools + self->count && !first->is_ready) first++;
    if (first == self->pools + self->count) first = NULL;
    if (first == self->active) return;
    self->active = first;
    dispatcher_withdraw_job(self->dispatcher, true);
    self->dispatcher->miner->server = NULL;
    if (!first) return;
    note_server_up(self->dispatcher->miner, first->url.name);
    dispatcher_set_job(self->dispatcher, &first->session.job, true);
}

static void set_ready(pool_connection *self, bool is_ready) {
    self->is_ready = is_ready;
    self->is_failing = !is_ready;
    choose_active(self->list);
    miner_notify_all(miner_of(self));
}

/* Returns a pool's text in quotes. If the text repeats the password, it is cut off there. */
static cmill_error quote(const pool_connection *self, const char *text) {
    enum { MIN_REAL_PASSWORD_LENGTH = 4 };
    const char *password = self->login.password;
    const bool repeats = strlen(password) >= MIN_REAL_PASSWORD_LENGTH && strstr(text, password);
    cmill_error quoted;
    if (repeats)
        cmill_error_format(&quoted, "'%.*s[hidden]'",
                           (int)min_u64((size_t)(strstr(text, password) - text), 300), text);
    else
        cmill_error_format(&quoted, "'%.300s'", text);
    return quoted;
}

/* ---- What the pool says ---- */

static cmill_status send_line(pool_connection *self, const json_t *message, cmill_error *error) {
    const size_t size = json_dumpb(message, NULL, 0, JSON_COMPACT);
    char *line = size ? malloc(size + 1) : NULL;
    if (!line) return FAIL_MEMORY(error, "a request");
    json_dumpb(message, line, size, JSON_COMPACT);
    line[size] = '\n';
    const cmill_status status = stream_send(&self->stream, line, size + 1, error);
    free(line);
    return status;
}

static sent_share *find_share(pool_connection *self, uint64_t id) {
    for (sent_share *share = self->shares; share < self->shares + MAX_UNANSWERED_SHARES; share++)
        if (share->id == id) return share;
    return NULL;
}

static void handle_verdict(pool_connection *self, const stratum_event *event) {
    sent_share *share = find_share(self, event->id);
    if (!share) return;
    share->id = 0;
    self->unanswered_in_a_row = 0;
    if (event->is_accepted) self->failures = 0;
    const verdict refusal = event->is_stale ? STALE : REJECTED;
    dispatcher_record_verdict(self->list->dispatcher, &share->find,
                              event->is_accepted ? ACCEPTED : refusal,
                              event->is_accepted ? NULL : quote(self, event->text).message);
}

/* Passes a pool's notice to the operator, but at most one a second. */
static void pass_notice_on(pool_connection *self, event_kind kind, const char *text) {
    if (monotonic_seconds() < self->last_notice + 1) return;
    self->last_notice = monotonic_seconds();
    emit(miner_of(self), kind, kind == EVENT_INFO ? "note" : "warning", NULL, "%s: %s",
         self->url.name, text);
}

static cmill_status handle_event(void *state, const stratum_event *event, cmill_error *error) {
    pool_connection *self = state;
    switch (event->kind) {
    case STRATUM_SEND: return send_line(self, event->message, error);
    case STRATUM_REFUSED:
        self->is_refusing = true;
        return FAIL_SERVER(error, "it refused the login: %s", quote(self, event->text).message);
    case STRATUM_JOB:
        self->has_new_job = true;
        if (event->voids_older_jobs) self->voids_older_jobs = true;
        self->last_job = monotonic_seconds();
        break;
    case STRATUM_ZERO_TARGET:
        self->has_new_job = false;
        self->last_job = monotonic_seconds();
        if (self->is_ready) self->last_notice = 0; /* The loss of a job is always reported. */
        pass_notice_on(
            self, EVENT_WARNING,
            "its job has a target of zero, which no share can meet; waiting for another");
        set_ready(self, false);
        break;
    case STRATUM_VERDICT: handle_verdict(self, event); break;
    case STRATUM_NOTICE: pass_notice_on(self, EVENT_INFO, quote(self, event->text).message); break;
    }
    return CMILL_OK;
}

static cmill_status receive_from_pool(pool_connection *self, cmill_error *error) {
    char bytes[16 << 10];
    size_t size;
    TRY(stream_receive(&self->stream, bytes, sizeof bytes, &size, error));
    if (size > 0) self->last_received = monotonic_seconds();
    TRY(stratum_feed(&self->session, bytes, size, error));
    if (!self->has_new_job) return CMILL_OK;
    if (self == self->list->active)
        dispatcher_set_job(self->list->dispatcher, &self->session.job, self->voids_older_jobs);
    else
        set_ready(self, true);
    self->has_new_job = self->voids_older_jobs = false;
    return CMILL_OK;
}

/* ---- Shares ---- */

/* Sends the next share, if there is one. Shares go one at a time, so that the pool's messages are
 * read between them. */
static cmill_status send_share(pool_connection *self, cmill_error *error) {
    ergo_dispatcher *dispatcher = self->list->dispatcher;
    sent_share *share = find_share(self, 0);
    if (!share || self != self->list->active ||
        !miner_should_keep_sending(dispatcher->miner, true) ||
        !dispatcher_take_find(dispatcher, &share->find))
        return CMILL_OK;
    share->id = self->next_id++;
    share->sent = monotonic_seconds();
    if (dispatcher->find_count > 0) stream_wake(&self->stream);
    return stratum_submit(&self->session, share->id, &share->find.job, share->find.solution.nonce,
                          error);
}

/* Counts the unanswered shares that were sent before a time as stale. Returns when the newest of
 * them was sent, or 0 if there were none. */
static double give_up_on_shares(pool_connection *self, double sent_before) {
    double newest = 0;
    for (sent_share *share = self->shares; share < self->shares + MAX_UNANSWERED_SHARES; share++) {
        if (!share->id || share->sent >= sent_before) continue;
        share->id = 0;
        self->unanswered_in_a_row++;
        newest = fmax(newest, share->sent);
        dispatcher_record_verdict(self->list->dispatcher, &share->find, STALE,
                                  "the pool did not answer");
    }
    return newest;
}

static bool awaits_verdict(const pool_connection *self) {
    for (size_t i = 0; i < MAX_UNANSWERED_SHARES; i++)
        if (self->shares[i].id) return true;
    return false;
}

/* ---- Connections ---- */

static cmill_status check_timeouts(pool_connection *self, cmill_error *error) {
    const double now = monotonic_seconds(), timeout = miner_of(self)->timeout;
    if (!self->session.is_authorized && now > self->connected + timeout)
        return FAIL_SERVER(error, "it did not answer the login within %.3g s", timeout);
    const double job_due = self->last_job == 0
                               ? self->connected + FIRST_JOB_TIMEOUT_FACTOR * timeout
                               : self->last_job + NEXT_JOB_TIMEOUT_FACTOR * timeout;
    if (now > job_due)
        return FAIL_SERVER(error, "it has sent no job for %.3g s",
                           now - fmax(self->connected, self->last_job));
    const double newest_unanswered =
        give_up_on_shares(self, now - VERDICT_TIMEOUT_FACTOR * timeout);
    if (newest_unanswered > self->last_received || self->unanswered_in_a_row >= TOO_MANY_UNANSWERED)
        return FAIL_SERVER(error, "it has stopped answering shares");
    return CMILL_OK;
}

static bool should_stay_connected(pool_connection *self) {
    const bool has_shares = self == self->list->active && self->list->dispatcher->find_count > 0;
    return miner_should_keep_sending(miner_of(self), has_shares || awaits_verdict(self)) &&
           (is_wanted(self) || awaits_verdict(self));
}

/* Connects, logs in, and exchanges messages until the pool fails or is no longer needed. */
static cmill_status run_connection(pool_connection *self, cmill_error *error) {
    self->is_refusing = self->has_new_job = false;
    self->connected = INFINITY;
    TRY(stream_connect(&self->stream, error));
    self->connected = self->last_received = monotonic_seconds();
    self->last_job = 0;
    self->unanswered_in_a_row = 0;
    self->next_id = FIRST_SHARE_ID;
    TRY(stratum_begin(&self->session, &self->login, handle_event, self, error));
    while (should_stay_connected(self)) {
        TRY(receive_from_pool(self, error));
        TRY(send_share(self, error));
        TRY(check_timeouts(self, error));
    }
    return CMILL_OK;
}

static bool all_refuse(const pool_list *self) {
    for (size_t i = 0; i < self->count; i++)
        if (!self->pools[i].is_refusing) return false;
    return true;
}

/* This is a pool's thread. It reconnects after each failure, unless every pool has refused its
 * login. */
static void serve_pool(void *state) {
    pool_connection *self = state;
    miner *owner = miner_of(self);
    while (!miner_is_stopping(owner)) {
        if (!is_wanted(self)) {
            miner_wait(owner, 1);
            continue;
        }
        cmill_error error;
        const cmill_status status = run_connection(self, &error);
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
    pool_connection *active = ((pool_list *)list)->active;
    if (active) stream_wake(&active->stream);
}

void pools_connect(pool_list *self) {
    self->dispatcher->wake_sender = wake_active;
    self->dispatcher->sender = self;
    for (size_t i = 0; i < self->count; i++) {
        self->pools[i].list = self;
        miner_spawn(self->dispatcher->miner, serve_pool, &self->pools[i]);
    }
}
