/* One connection to a pool, from the login until the pool fails or is no longer needed. */
#ifndef CMILL_CLI_MINE_ERGO_POOL_CONNECTION_H
#define CMILL_CLI_MINE_ERGO_POOL_CONNECTION_H

#include "mine/ergo/pools.h"

/* Connects, logs in, and exchanges messages. It succeeds if the miner itself chose to end the
 * connection, and fails with CMILL_ERROR_TOO_LARGE for a job whose table fits on no device. The
 * caller closes the connection. */
cmill_status pool_run_connection(pool_connection *self, cmill_error *error);

/* Counts the unanswered shares that were sent before a time as stale. Returns when the newest of
 * them was sent, or 0 if there were none. */
double pool_give_up_on_shares(pool_connection *self, double sent_before);

#endif
