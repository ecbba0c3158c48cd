/* Fills in a channel_owner with the miner's own functions. */
#include "mine/miner_channel.h"

#include "framework/arguments.h"
#include "os/file_lookup.h"
#include "os/system_error.h"

#include <math.h>

static void lock_miner(void *state) {
    miner_lock(state);
}

static void unlock_miner(void *state) {
    miner_unlock(state);
}

static void sleep_in_miner(void *state, double seconds) {
    miner_sleep(state, seconds);
}

static double stop_time_of_miner(void *state) {
    miner *self = state;
    return miner_is_stopping(self) ? self->stopped_at : INFINITY;
}

cmill_status miner_open_channel(miner *self, channel *opened, const server_url *url,
                                cmill_error *error) {
    const char *ca_file = option_value(self->use, "--ca-file");
    const int code = ca_file ? check_readable(ca_file) : 0;
    if (code)
        return cmill_fail_in(error, cmill_fail_errno(error, code, "read", ca_file), "--ca-file");
    const channel_settings settings = {.owner = {.state = self,
                                                 .lock = lock_miner,
                                                 .unlock = unlock_miner,
                                                 .sleep = sleep_in_miner,
                                                 .stop_time = stop_time_of_miner,
                                                 .is_stopping = &self->stopping},
                                       .url = url,
                                       .timeout = self->timeout,
                                       .ca_file = ca_file};
    return channel_open(opened, &settings, error);
}
