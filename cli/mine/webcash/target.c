/* The server's difficulty, amounts and clock. */
#include "mine/events.h"
#include "mine/webcash/state.h"
#include "os/clock.h"

#include <inttypes.h>
#include <math.h>

#define POLL_SECONDS 10.0
/* How far a timestamp may lie from the server's clock. */
#define TIMESTAMP_WINDOW_SECONDS 7200.0
/* Work done while the server is down still counts if it is reported within the timestamp's window.
 */
#define TARGET_LIFE_SECONDS (TIMESTAMP_WINDOW_SECONDS / 2)
#define NOTABLE_SKEW_SECONDS 120.0

bool has_target(const webcash_miner *self) {
    return self->target_serial > 0 &&
           monotonic_seconds() < self->target_heard + TARGET_LIFE_SECONDS;
}

work_terms present_terms(const webcash_miner *self) {
    return (work_terms){self->target, (int64_t)(monotonic_seconds() + self->clock_offset)};
}

bool is_overtaken(const webcash_miner *self, const webcash_find *find) {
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
        self->miner, EVENT_NEWS, "job",
        json_pack("{s:I, s:s}", "difficulty", (json_int_t)target.difficulty, "amount", amount.text),
        "difficulty %" PRId64 "; a find is worth e%s", target.difficulty, amount.text);
}

static void set_clock(webcash_miner *self, time_t date) {
    const double local = (double)time(NULL), before = self->clock_offset;
    const double server = date > 0 ? (double)date : local;
    self->target_heard = monotonic_seconds();
    self->clock_offset = server + 0.5 - self->target_heard;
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
    /* Another reply came meanwhile, and may be the later news. */
    if (serial != self->target_serial) return CMILL_OK;
    set_clock(self, date);
    adopt_target(self, target);
    miner_announce(self->miner);
    return CMILL_OK;
}

void poll_target(void *state) {
    webcash_miner *self = state;
    miner *owner = self->miner;
    for (unsigned failures = 0; !miner_is_stopping(owner);) {
        cmill_error error;
        const cmill_status status = refresh_target(self, &self->polling, &error);
        if (miner_is_stopping(owner)) break;
        if (status == CMILL_OK) failures = 0;
        miner_sleep(owner, status == CMILL_OK
                               ? POLL_SECONDS
                               : note_server_down(owner, self->url.name, error.message, &failures));
    }
}
