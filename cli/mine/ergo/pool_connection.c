/* Passes a pool's jobs to the dispatcher, sends it shares, and notices when it has gone silent or
 * credits nothing. stratum.c deals with the protocol itself. */
#include "mine/ergo/pool_connection.h"

#include "base/ascii.h"
#include "mine/events.h"
#include "net/secrets.h"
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

/* The connection is dropped once this many shares in a row have gone unanswered, or been refused.
 */
enum { TOO_MANY_UNANSWERED = 3, TOO_MANY_REFUSED = 5 };
/* This many accepted shares in a row show that a pool is working. */
enum { ENOUGH_ACCEPTED = 3 };

/* The miner reconnects for a new prefix at most this often. If the pool gave the same prefix
 * again, or another that is spent, it waits for the longer time. */
#define RENEWAL_SECONDS 0.5
#define SAME_PREFIX_SECONDS 60.0

/* Returns a pool's text in quotes, without the password. */
static cmill_error quote(const pool_connection *self, const char *text) {
    char *hidden = channel_hide_secrets(&self->stream, text);
    cmill_error quoted;
    cmill_error_format(&quoted, "'%.300s'", hidden ? hidden : HIDDEN);
    free(hidden);
    return quoted;
}

/* The login is logged without its password, however short that is. */
static void log_sent(const pool_connection *self, const json_t *message, const char *line,
                     size_t size) {
    const char *method = json_string_value(json_object_get(message, "method"));
    if (!method || strcmp(method, "mining.authorize") != 0) {
        channel_trace(&self->stream, true, "", line, size);
        return;
    }
    json_t *copy = json_deep_copy(message);
    const bool is_hidden =
        json_array_set_new(json_object_get(copy, "params"), 1, json_string(HIDDEN)) == 0;
    char *text = is_hidden ? json_dumps(copy, JSON_COMPACT) : NULL;
    if (text) channel_trace(&self->stream, true, "", text, strlen(text));
    free(text);
    json_decref(copy);
}

/* ---- What the pool says ---- */

static cmill_status send_line(pool_connection *self, const json_t *message, cmill_error *error) {
    const size_t size = json_dumpb(message, NULL, 0, JSON_COMPACT);
    char *line = size ? malloc(size + 1) : NULL;
    if (!line) return FAIL_MEMORY(error, "a request");
    json_dumpb(message, line, size, JSON_COMPACT);
    line[size] = '\n';
    log_sent(self, message, line, size);
    const cmill_status status = stream_send(&self->stream, line, size + 1, error);
    free(line);
    return status;
}

static sent_share *find_share(pool_connection *self, uint64_t id) {
    for (sent_share *share = self->shares; share < self->shares + MAX_UNANSWERED_SHARES; share++)
        if (share->id == id) return share;
    return NULL;
}

/* Shares that were on their way together count as one, since a new job can make them all stale. */
static void count_refusal(pool_connection *self, const sent_share *share) {
    self->accepted_in_a_row = 0;
    if (share->sent < self->last_refusal) return;
    self->last_refusal = monotonic_seconds();
    self->refused_in_a_row++;
}

static void count_acceptance(pool_connection *self) {
    self->last_accepted = monotonic_seconds();
    self->failures = self->refused_in_a_row = 0;
    self->accepted_in_a_row++;
    if (self->accepted_in_a_row >= ENOUGH_ACCEPTED)
        self->fruitless_connections = self->times_left = 0;
}

/* Miningcore pays for its last few jobs, although it says that each new one voids them. A share
 * that was on its way when its job ended shows whether this pool does. */
static void learn_from_late_share(pool_connection *self, bool is_accepted) {
    if (!is_accepted) self->refuses_late_finds = true;
    if (self == self->list->active)
        self->list->dispatcher->sends_late_finds = !self->refuses_late_finds;
}

static void handle_verdict(pool_connection *self, const stratum_event *event) {
    sent_share *share = find_share(self, event->id);
    if (!share) return;
    share->id = 0;
    self->unanswered_in_a_row = 0;
    miner_of(self)->latency = monotonic_seconds() - share->sent;
    if (event->is_accepted)
        count_acceptance(self);
    else
        count_refusal(self, share);
    /* A job that came just before this verdict has not reached the dispatcher yet. */
    if (share->find.generation != self->list->dispatcher->generation ||
        (self->voids_older_jobs && strcmp(share->find.job.id, self->session.job.id) != 0))
        learn_from_late_share(self, event->is_accepted);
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

/* A pool may choose the port, but not the host: anyone on the way could send this request, and take
 * the miner's work and password elsewhere. */
static cmill_status handle_reconnect(pool_connection *self, const stratum_event *event,
                                     cmill_error *error) {
    if (!*event->text || ascii_equal_ignoring_case(event->text, self->url.host)) {
        self->ending = ENDED_ON_REQUEST;
        self->requested_port = event->port;
        self->requested_wait = event->wait_seconds;
        return FAIL_SERVER(error, "it asked for a new connection");
    }
    emit(miner_of(self), EVENT_WARNING, "warning", NULL,
         "%s: it asked the miner to move to the host %s, port %u, which is not followed; "
         "give that as --pool if you trust it",
         self->url.name, quote(self, event->text).message, (unsigned)event->port);
    return CMILL_OK;
}

static void explain_difficulty(pool_connection *self) {
    if (self->has_explained_difficulty) return;
    self->has_explained_difficulty = true;
    emit(
        miner_of(self), EVENT_WARNING, "warning", NULL,
        "%s sets a difficulty beside its jobs' targets. Most pools have allowed for it already; if "
        "shares are rare, as with ErgoStratumServer, add --multiply-target",
        self->url.name);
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
        pool_set_ready(self, false);
        break;
    case STRATUM_LINE:
        channel_trace(&self->stream, false, "", event->line, event->line_size);
        break;
    case STRATUM_RECONNECT: return handle_reconnect(self, event, error);
    case STRATUM_DIFFICULTY: explain_difficulty(self); break;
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
    const cmill_status status = stratum_feed(&self->session, bytes, size, error);
    if (self->session.is_authorized) self->has_logged_in = true;
    TRY(status);
    if (self->has_new_job || self->is_ready)
        TRY(dispatcher_check_room(self->list->dispatcher, self->session.job.height, error));
    if (!self->has_new_job) return CMILL_OK;
    if (self == self->list->active)
        dispatcher_set_job(self->list->dispatcher, &self->session.job, self->voids_older_jobs);
    else
        pool_set_ready(self, true);
    self->has_new_job = self->voids_older_jobs = self->has_reported_idling = false;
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

double pool_give_up_on_shares(pool_connection *self, double sent_before) {
    double newest = 0;
    for (sent_share *share = self->shares; share < self->shares + MAX_UNANSWERED_SHARES; share++) {
        if (!share->id || share->sent >= sent_before) continue;
        share->id = 0;
        self->unanswered_in_a_row++;
        count_refusal(self, share);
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
    /* A job is still good if the pool accepts shares for it. */
    const double job_due =
        self->last_job == 0
            ? self->connected + FIRST_JOB_TIMEOUT_FACTOR * timeout
            : fmax(self->last_job, self->last_accepted) + NEXT_JOB_TIMEOUT_FACTOR * timeout;
    if (now > job_due)
        return FAIL_SERVER(error, "it has sent no job for %.3g s",
                           now - fmax(self->connected, self->last_job));
    const double newest_unanswered =
        pool_give_up_on_shares(self, now - VERDICT_TIMEOUT_FACTOR * timeout);
    if (newest_unanswered > self->last_received || self->unanswered_in_a_row >= TOO_MANY_UNANSWERED)
        return FAIL_SERVER(error, "it has stopped answering shares");
    return CMILL_OK;
}

static cmill_status check_credit(pool_connection *self, cmill_error *error) {
    if (self->refused_in_a_row >= TOO_MANY_REFUSED)
        return FAIL_SERVER(error, "it refuses share after share");
    const bool is_due = self->reconnects != miner_of(self)->reconnects;
    self->reconnects = miner_of(self)->reconnects;
    if (!is_due || self != self->list->active) return CMILL_OK;
    self->ending = ENDED_BY_WATCHDOG;
    return FAIL_SERVER(error, "it credits far less work than the miner does");
}

/* Returns whether to reconnect because the job's nonces are spent. A new connection usually gets
 * another prefix, and so more nonces. The last shares are settled first. */
static bool needs_new_prefix(pool_connection *self) {
    const ergo_dispatcher *dispatcher = self->list->dispatcher;
    if (self != self->list->active || !dispatcher->is_used_up || dispatcher->batches_running > 0 ||
        dispatcher->find_count > 0 || awaits_verdict(self))
        return false;
    const double now = monotonic_seconds();
    const bool is_same = dispatcher->job.nonces.first == self->spent_nonces.first &&
                         dispatcher->job.nonces.last == self->spent_nonces.last;
    if ((is_same || !dispatcher->has_claimed) && now < self->renewed + SAME_PREFIX_SECONDS) {
        if (!self->has_reported_idling)
            emit(dispatcher->miner, EVENT_WARNING, "warning", NULL,
                 "%s: every nonce has been tried, and a new connection got the same prefix as an "
                 "earlier one; the "
                 "devices are idle until the next job",
                 self->url.name);
        self->has_reported_idling = true;
        return false;
    }
    if (now < self->renewed + RENEWAL_SECONDS) return false;
    emit(dispatcher->miner, self->has_explained_prefix ? EVENT_INFO : EVENT_WARNING,
         self->has_explained_prefix ? "note" : "warning", NULL,
         "%s: every nonce that its prefix leaves has been tried; reconnecting for another%s",
         self->url.name,
         self->has_explained_prefix ? "" : ". A shorter prefix (extraNonce1Size) would avoid this");
    self->has_explained_prefix = true;
    self->spent_nonces = dispatcher->job.nonces;
    self->renewed = now;
    self->ending = ENDED_FOR_PREFIX;
    return true;
}

static bool should_stay_connected(pool_connection *self) {
    const bool has_shares = self == self->list->active && self->list->dispatcher->find_count > 0;
    return miner_should_keep_sending(miner_of(self), has_shares || awaits_verdict(self)) &&
           (pool_is_wanted(self) || awaits_verdict(self));
}

cmill_status pool_run_connection(pool_connection *self, cmill_error *error) {
    self->is_refusing = self->has_new_job = false;
    self->connected = INFINITY;
    const bool is_renewal = self->ending == ENDED_FOR_PREFIX;
    self->ending = ENDED_PLAINLY;
    if (!is_renewal) self->unanswered_in_a_row = self->refused_in_a_row = 0;
    TRY(stream_connect(&self->stream, error));
    self->connected = self->last_received = monotonic_seconds();
    self->last_job = 0;
    if (!is_renewal) self->reconnects = miner_of(self)->reconnects;
    self->next_id = FIRST_SHARE_ID;
    TRY(stratum_begin(&self->session, &self->login, handle_event, self, error));
    while (should_stay_connected(self) && !needs_new_prefix(self)) {
        TRY(receive_from_pool(self, error));
        TRY(send_share(self, error));
        TRY(check_timeouts(self, error));
        TRY(check_credit(self, error));
    }
    return CMILL_OK;
}
