/* Polls the Webcash server for its target, and keeps the miner's timestamps in step with the
 * server's clock. */
#include "mine/webcash/target.h"

#include "mine/events.h"
#include "mine/webcash/server.h"
#include "os/clock.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

#define POLL_SECONDS 10.0
/* The server accepts a timestamp that is at most this far from its own clock. */
#define TIMESTAMP_WINDOW_SECONDS 7200.0
/* Mining goes on for this long while the server is down. That work still counts if it is reported
 * before its timestamp expires. */
#define TARGET_LIFE_SECONDS (TIMESTAMP_WINDOW_SECONDS / 2)
/* A jump of the server's clock by this much restarts the work, and a difference this large from the
 * local clock gives a warning. */
#define NOTABLE_SKEW_SECONDS 120.0

bool has_target(const webcash_miner *self) {
    return self->target_serial > 0 &&
           monotonic_seconds() < self->target_fetched + TARGET_LIFE_SECONDS;
}

work_terms present_terms(const webcash_miner *self) {
    return (work_terms){self->target, (int64_t)(monotonic_seconds() + self->clock_offset)};
}

bool is_stale(const webcash_miner *self, const webcash_find *find) {
    const webcash_target *then = &find->terms.target, *now = &self->target;
    const double age = (double)present_terms(self).timestamp - (double)find->terms.timestamp;
    return has_target(self) &&
           (then->difficulty < now->difficulty || then->reward != now->reward ||
            then->subsidy != now->subsidy || fabs(age) > TIMESTAMP_WINDOW_SECONDS);
}

static void restart_work(webcash_miner *self) {
    self->target_serial++;
    miner_change_job(self->miner, exp2((double)self->target.difficulty));
}

void adopt_target(webcash_miner *self, webcash_target target) {
    if (self->target_serial > 0 && memcmp(&target, &self->target, sizeof target) == 0) return;
    self->target = target;
    restart_work(self);
    const amount_text amount = format_amount(kept_amount(&target));
    emit(
        self->miner, EVENT_INFO, "job",
        json_pack("{s:I, s:s}", "difficulty", (json_int_t)target.difficulty, "amount", amount.text),
        "difficulty %" PRId64 "; a find is worth e%s", target.difficulty, amount.text);
}

/* Sets the offset to the server's clock from the Date header of a reply, or from the local clock if
 * there was none. */
static void set_clock(webcash_miner *self, time_t date) {
    const double local = (double)time(NULL), before = self->clock_offset;
    const double server = date > 0 ? (double)date : local;
    self->target_fetched = monotonic_seconds();
    /* The date is rounded down to whole seconds, so half a second is added. */
    self->clock_offset = server + 0.5 - self->target_fetched;
    if (fabs(self->clock_offset - before) < NOTABLE_SKEW_SECONDS) return;
    if (self->target_serial > 0) restart_work(self);
    if (fabs(server - local) >= NOTABLE_SKEW_SECONDS)
        emit(self->miner, EVENT_WARNING, "warning", NULL,
             "this machine's clock is %.0f s %s the server's; work takes the server's time",
             fabs(server - local), server > local ? "behind" : "ahead of");
}

cmill_status refresh_target(webcash_miner *self, channel *server, cmill_error *error) {
    const uint64_t serial = self->target_serial;
    webcash_target target;
    time_t date;
    TRY(fetch_target(server, &target, &date, error));
    note_server_up(self->miner, self->url.name);
    /* If the target changed during the request, the other reply that changed it may be the newer
     * one. */
    if (serial != self->target_serial) return CMILL_OK;
    set_clock(self, date);
    adopt_target(self, target);
    miner_notify_all(self->miner);
    return CMILL_OK;
}

void poll_target(void *state) {
    webcash_miner *self = state;
    miner *owner = self->miner;
    unsigned failures = 0;
    while (!miner_is_stopping(owner)) {
        cmill_error error;
        const cmill_status status = refresh_target(self, &self->polling, &error);
        if (miner_is_stopping(owner)) break;
        if (status == CMILL_OK) {
            failures = 0;
            miner_sleep(owner, POLL_SECONDS);
        } else {
            miner_sleep(owner, note_server_down(owner, self->url.name, error.message, &failures));
        }
    }
}
