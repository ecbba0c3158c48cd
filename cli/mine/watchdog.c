/* Judges each period of mining by its accepted finds. */
#include "mine/watchdog.h"

#include "mine/events.h"
#include "os/clock.h"

#include <inttypes.h>

/* A period is poor if fewer than a fifth of at least 20 expected finds are accepted. By the Poisson
 * distribution, bad luck alone does that in three periods of a million. */
#define MIN_EXPECTED_FINDS 20.0
#define POOR_FRACTION 0.2
/* A period lasts at least this many times --timeout, so that the server has had time to answer. */
#define MIN_PERIOD_FACTOR 6.0

static void begin_period(watchdog *self, const miner *owner, bool has_warned) {
    *self = (watchdog){.began = monotonic_seconds(),
                       .expected_finds = owner->expected_finds,
                       .accepted = owner->verdicts[ACCEPTED],
                       .server = owner->server ? owner->server : self->server,
                       .has_warned = has_warned};
}

void watchdog_check(watchdog *self, miner *owner) {
    /* A pool is not blamed for the work that another one lost. */
    if (self->began == 0 || (owner->server && owner->server != self->server))
        begin_period(self, owner, false);
    const double seconds = monotonic_seconds() - self->began;
    const double expected = owner->expected_finds - self->expected_finds;
    if (expected < MIN_EXPECTED_FINDS || seconds < MIN_PERIOD_FACTOR * owner->timeout) return;
    const uint64_t accepted = owner->verdicts[ACCEPTED] - self->accepted;
    const bool is_poor = (double)accepted < POOR_FRACTION * expected;
    const bool reconnects = is_poor && self->has_warned;
    if (reconnects) owner->reconnects++;
    if (is_poor)
        emit(owner, EVENT_WARNING, "watchdog",
             json_pack("{s:f, s:I, s:f, s:b}", "expected", expected, "accepted",
                       (json_int_t)accepted, "seconds", seconds, "reconnects", reconnects),
             "%" PRIu64 " finds were accepted in %.0f s, where the hash rate predicts %.0f; %s",
             accepted, seconds, expected,
             reconnects ? "reconnecting" : "the miner will reconnect if this goes on");
    begin_period(self, owner, is_poor && !reconnects);
}
