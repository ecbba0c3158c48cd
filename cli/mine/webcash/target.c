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
/* A doubted date is checked this soon, unless this many in a row have all disagreed. */
#define RECHECK_SECONDS 0.25
enum { MAX_DOUBTED_DATES = 3 };

bool has_target(const webcash_miner *self) {
    return self->target_serial > 0 &&
           monotonic_seconds() < self->target_fetched + TARGET_LIFE_SECONDS;
}

work_terms present_terms(const webcash_miner *self) {
    return (work_terms){self->target, (int64_t)(monotonic_seconds() + self->clock_offset)};
}

bool seems_stale(const webcash_miner *self, const webcash_find *find) {
    const webcash_target *then = &find->terms.target, *now = &self->target;
    const double age = (double)present_terms(self).timestamp - (double)find->terms.timestamp;
    return has_target(self) &&
           (then->difficulty < now->difficulty ||
            (self->refuses_harder_finds && then->difficulty > now->difficulty) ||
            then->reward != now->reward || then->subsidy != now->subsidy ||
            fabs(age) > TIMESTAMP_WINDOW_SECONDS);
}

bool is_stale(const webcash_miner *self, const webcash_find *find) {
    return self->is_target_confirmed && seems_stale(self, find);
}

static bool is_present_target(const webcash_miner *self, webcash_target target) {
    return self->target_serial > 0 && memcmp(&target, &self->target, sizeof target) == 0;
}

static void restart_work(webcash_miner *self) {
    self->target_serial++;
    miner_change_job(self->miner, exp2((double)self->target.difficulty));
}

void adopt_target(webcash_miner *self, webcash_target target) {
    if (is_present_target(self, target)) return;
    self->target = target;
    self->is_target_confirmed = self->refuses_harder_finds = false;
    restart_work(self);
    const amount_text amount = format_amount(kept_amount(&target));
    emit(
        self->miner, EVENT_INFO, "job",
        json_pack("{s:I, s:s}", "difficulty", (json_int_t)target.difficulty, "amount", amount.text),
        "difficulty %" PRId64 "; a find is worth e%s", target.difficulty, amount.text);
}

/* Sets the offset to the server's clock from the Date header of a reply. Until a reply has one, the
 * local clock serves. Returns false if the date is doubted and the work should wait for another. */
static bool set_clock(webcash_miner *self, time_t date) {
    /* Both times are rounded down to whole seconds, so half a second is added. */
    const double local = (double)time(NULL), now = monotonic_seconds() - 0.5;
    if (self->target_serial == 0) self->clock_offset = local - now;
    const double offset = date > 0 ? (double)date - now : self->clock_offset;
    const bool has_jumped = fabs(offset - self->clock_offset) >= NOTABLE_SKEW_SECONDS;
    const bool is_confirmed =
        self->doubted_dates > 0 && fabs(offset - self->doubted_offset) < NOTABLE_SKEW_SECONDS;
    if (has_jumped && !is_confirmed) {
        self->doubted_offset = offset;
        self->doubted_dates++;
        return self->target_serial > 0 || self->doubted_dates >= MAX_DOUBTED_DATES;
    }
    self->doubted_dates = 0;
    self->clock_offset = offset;
    if (!has_jumped) return true;
    if (self->target_serial > 0) restart_work(self);
    if (fabs((double)date - local) >= NOTABLE_SKEW_SECONDS)
        emit(self->miner, EVENT_WARNING, "warning", NULL,
             "this machine's clock is %.0f s %s the server's; work takes the server's time",
             fabs((double)date - local), (double)date > local ? "behind" : "ahead of");
    return true;
}

cmill_status refresh_target(webcash_miner *self, channel *server, cmill_error *error) {
    const uint64_t serial = self->target_serial;
    const double asked = monotonic_seconds();
    webcash_target target;
    time_t date;
    TRY(fetch_target(server, &target, &date, error));
    self->miner->latency = monotonic_seconds() - asked;
    note_server_up(self->miner, self->url.name);
    /* If the target changed during the request, the other reply that changed it may be the newer
     * one. */
    if (serial != self->target_serial || !set_clock(self, date)) return CMILL_OK;
    self->target_fetched = monotonic_seconds();
    if (is_present_target(self, target)) self->is_target_confirmed = true;
    adopt_target(self, target);
    miner_notify_all(self->miner);
    return CMILL_OK;
}

bool confirm_target(webcash_miner *self) {
    /* If the server is down, the polling thread reports that. */
    cmill_error ignored;
    if (!self->is_target_confirmed) refresh_target(self, &self->settling, &ignored);
    return self->is_target_confirmed;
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
            const bool is_in_doubt =
                self->doubted_dates > 0 && self->doubted_dates < MAX_DOUBTED_DATES;
            miner_sleep(owner,
                        is_in_doubt ? RECHECK_SECONDS : fmin(POLL_SECONDS, 3 * owner->timeout));
        } else {
            miner_sleep(owner, note_server_down(owner, self->url.name, error.message, &failures));
        }
    }
}
