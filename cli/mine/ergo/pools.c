/* Each pool's thread, which decides when to connect to the pool again, and the choice of the pool
 * to mine for. */
#include "mine/ergo/pools.h"

#include "mine/ergo/pool_connection.h"
#include "mine/events.h"
#include "net/stream.h"
#include "os/clock.h"

#include <math.h>

/* After a connection has lasted this long, the pause before reconnecting starts again from its
 * shortest. */
#define STEADY_SECONDS 60.0
/* A login that has never worked is tried again only after this long, since pools ban one that keeps
 * failing. The pauses for a login that has worked grow up to this. */
#define REFUSED_PAUSE_SECONDS 120.0

/* A pool is left after this many connections whose work it did not credit. */
enum { TOO_MANY_FRUITLESS = 2 };
/* It is left for this many times --timeout, and twice as long each time up to the maximum. */
#define FIRST_ABSENCE_FACTOR 12.0
#define MAX_ABSENCE_FACTOR 180.0

bool pool_is_wanted(const pool_connection *self) {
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

void pool_set_ready(pool_connection *self, bool is_ready) {
    self->is_ready = is_ready;
    self->is_failing = !is_ready;
    choose_active(self->list);
    miner_notify_all(miner_of(self));
}

/* Returns whether every pool refuses its login, and none has ever taken it. A restart shows that an
 * earlier run was mining. */
static bool are_logins_wrong(const pool_list *self) {
    for (size_t i = 0; i < self->count; i++)
        if (!self->pools[i].is_refusing || self->pools[i].has_logged_in) return false;
    return self->dispatcher->miner->restarts_in_a_row == 0;
}

static bool has_alternative(const pool_connection *self) {
    for (size_t i = 0; i < self->list->count; i++)
        if (!self->list->pools[i].is_failing) return true;
    return false;
}

/* Sets the address of the next connection. A port that the pool asked for serves only until a
 * connection ends in some other way. */
static void choose_port(pool_connection *self) {
    if (self->ending != ENDED_ON_REQUEST) self->url = self->given_url;
    if (self->ending != ENDED_ON_REQUEST || self->requested_port == 0) return;
    char text[sizeof self->url.name];
    snprintf(text, sizeof text, "%s://%s:%u", self->url.is_secure ? "ssl" : "tcp", self->url.host,
             (unsigned)self->requested_port);
    cmill_error ignored;
    if (parse_url(&self->url, "--pool", text, URL_STRATUM, &ignored) != CMILL_OK)
        self->url = self->given_url;
}

static double choose_pause(pool_connection *self) {
    const miner *owner = miner_of(self);
    if (self->is_refusing && !self->has_logged_in && owner->restarts_in_a_row == 0)
        return REFUSED_PAUSE_SECONDS;
    if (monotonic_seconds() > self->connected + STEADY_SECONDS) self->failures = 0;
    self->failures++;
    const double longest = longest_retry_pause(owner);
    if (self->is_refusing)
        return backoff_seconds(self->failures, 0.5, fmin(4 * longest, REFUSED_PAUSE_SECONDS));
    const double requested = self->ending == ENDED_ON_REQUEST ? (double)self->requested_wait : 0;
    return fmax(backoff_seconds(self->failures, 0.25, longest), fmin(requested, longest));
}

/* Returns how long to leave the pool to the others after a failure, which is 0 unless it has
 * credited nothing on a new connection either, or its job cannot be mined. */
static double choose_absence(pool_connection *self, cmill_status status) {
    const bool was_fruitless = self->refused_in_a_row > 0 || self->ending == ENDED_BY_WATCHDOG;
    if (was_fruitless) self->fruitless_connections++;
    const bool is_left = status == CMILL_ERROR_TOO_LARGE ||
                         (was_fruitless && self->fruitless_connections >= TOO_MANY_FRUITLESS);
    if (!is_left || self->list->count == 1) return 0;
    self->times_left++;
    const double timeout = miner_of(self)->timeout;
    return backoff_seconds(self->times_left, FIRST_ABSENCE_FACTOR * timeout,
                           MAX_ABSENCE_FACTOR * timeout);
}

/* Reports a failure, and waits until the pool is to be tried again. An absence ends early if no
 * other pool works either. */
static void wait_to_retry(pool_connection *self, cmill_status status, const cmill_error *error) {
    miner *owner = miner_of(self);
    const double pause = choose_pause(self), absence = choose_absence(self, status);
    const double back = monotonic_seconds() + absence;
    note_server_error(owner, self->url.name, error->message, fmax(pause, absence));
    miner_sleep(owner, pause);
    while (monotonic_seconds() < back && has_alternative(self) && !miner_is_stopping(owner))
        miner_wait(owner, 0.25);
}

/* This is a pool's thread. It reconnects after each failure, unless the logins are wrong. */
static void serve_pool(void *state) {
    pool_connection *self = state;
    miner *owner = miner_of(self);
    while (!miner_is_stopping(owner)) {
        if (!pool_is_wanted(self)) {
            self->is_failing = false; /* It will be tried afresh when it is needed. */
            miner_wait(owner, 1);
            continue;
        }
        choose_port(self);
        cmill_error error;
        const cmill_status status = pool_run_connection(self, &error);
        if (!miner_is_stopping(owner)) {
            pool_set_ready(self, false);
            self->is_failing = status != CMILL_OK;
            pool_give_up_on_shares(self, INFINITY);
        }
        channel_release(&self->stream);
        if (status == CMILL_OK || miner_is_stopping(owner)) continue;
        if (are_logins_wrong(self->list))
            miner_check(owner, cmill_fail_in(&error, status, self->url.name), &error);
        else
            wait_to_retry(self, status, &error);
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
