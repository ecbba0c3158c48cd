/* Notices a miner that looks healthy while little or nothing is credited, whatever the cause. It
 * compares the accepted finds with the number that the hashes should have brought. After one poor
 * period it warns, and after a second in a row it asks for a new connection. */
#ifndef CMILL_CLI_MINE_WATCHDOG_H
#define CMILL_CLI_MINE_WATCHDOG_H

#include "mine/miner.h"

/* The first four fields are the miner's when the current period began. */
typedef struct {
    double began, expected_finds;
    uint64_t accepted;
    const char *server;
    bool has_warned; /* whether the period before was poor */
} watchdog;

/* Ends the current period, if it is long enough to judge. A zeroed watchdog is ready for this. */
void watchdog_check(watchdog *self, miner *owner);

#endif
