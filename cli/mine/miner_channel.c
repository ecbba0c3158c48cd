/* Fills in a channel_owner with the miner's own functions. */
#include "mine/miner_channel.h"

#include "framework/arguments.h"
#include "mine/events.h"
#include "os/file_lookup.h"
#include "os/system_error.h"

#include <math.h>

static void lock_miner(void *state) {
    miner *self = state;
    miner_lock(self);
    self->threads_in_network--;
    self->network_returns++;
}

static void unlock_miner(void *state) {
    miner *self = state;
    self->threads_in_network++;
    miner_unlock(self);
}

static void sleep_in_miner(void *state, double seconds) {
    miner_sleep(state, seconds);
}

static double stop_time_of_miner(void *state) {
    miner *self = state;
    return miner_is_stopping(self) ? self->stopped_at : INFINITY;
}

static void log_message(void *state, const char *server, bool is_sent, const char *text) {
    emit(state, EVENT_DETAIL, "protocol",
         json_pack("{s:o, s:b}", "server", json_escaped(server), "sent", is_sent), "%s %s %s",
         server, is_sent ? "<-" : "->", text);
}

cmill_status miner_open_channel(miner *self, channel *opened, const server_url *url,
                                cmill_error *error) {
    const char *ca_file = option_value(self->use, "--ca-file");
    const int code = ca_file ? check_readable(ca_file) : 0;
    if (code)
        return cmill_fail_in(error, cmill_fail_errno(error, code, "read", ca_file), "--ca-file");
    const bool logs_protocol = option_value(self->use, "--log-protocol");
    const channel_settings settings = {.owner = {.state = self,
                                                 .lock = lock_miner,
                                                 .unlock = unlock_miner,
                                                 .sleep = sleep_in_miner,
                                                 .stop_time = stop_time_of_miner,
                                                 .is_stopping = &self->stopping,
                                                 .trace = logs_protocol ? log_message : NULL,
                                                 .reconnects = &self->reconnects},
                                       .url = url,
                                       .timeout = self->timeout,
                                       .ca_file = ca_file,
                                       .pins = option_value(self->use, "--tls-pin"),
                                       .proxy = option_value(self->use, "--proxy")};
    return channel_open(opened, &settings, error);
}
