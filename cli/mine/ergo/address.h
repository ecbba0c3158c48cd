/* Checks the payout address in a pool login, so that a typing mistake does not lose the rewards. */
#ifndef CMILL_CLI_MINE_ERGO_ADDRESS_H
#define CMILL_CLI_MINE_ERGO_ADDRESS_H

#include "checkmill/core.h"

/* One of these stands between the address and the name of the worker in a login. */
#define WORKER_SEPARATORS "./"

/* Fails unless the login, up to its worker and after any "solo:", is an Ergo address. */
cmill_status check_payout_address(const char *login, cmill_error *error);

#endif
