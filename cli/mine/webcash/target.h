/* Follows the server's target, which is its difficulty and reward, and the server's clock. */
#ifndef CMILL_CLI_MINE_WEBCASH_TARGET_H
#define CMILL_CLI_MINE_WEBCASH_TARGET_H

#include "mine/webcash/finds.h"
#include "mine/webcash/state.h"

/* This is the thread that fetches the target periodically. `state` is the webcash_miner. */
void poll_target(void *state);

/* Fetches the target once over `server`, and adopts it. */
cmill_status refresh_target(webcash_miner *self, channel *server, cmill_error *error);

/* Fetches the target over the settling channel, unless it is confirmed already. Returns whether it
 * is confirmed now. */
bool confirm_target(webcash_miner *self);

/* Makes `target` the one to mine on. If it has changed, the devices start new work. */
void adopt_target(webcash_miner *self, webcash_target target);

/* Returns whether the target was fetched recently enough to mine on. */
bool has_target(const webcash_miner *self);

/* Returns the target and the server's time, for work that starts now. */
work_terms present_terms(const webcash_miner *self);

/* Returns whether the server would refuse the find, because the target has changed or its timestamp
 * is too far from the server's clock. */
bool seems_stale(const webcash_miner *self, const webcash_find *find);

/* Returns whether the find seems stale by a target that two replies have given, so that one wrong
 * reply cannot void it. */
bool is_stale(const webcash_miner *self, const webcash_find *find);

#endif
