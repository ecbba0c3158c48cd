/* Pauses a card while it is hotter than --temp-limit or --memory-temp-limit allows. */
#ifndef CMILL_CLI_MINE_HEAT_H
#define CMILL_CLI_MINE_HEAT_H

#include "mine/miner.h"

/* A card pauses at `high` degrees, and goes on at `low`. Both are INFINITY if there is no limit. */
typedef struct {
    double high, low;
} heat_limit;

typedef struct {
    heat_limit card, memory;
} heat_limits;

cmill_status read_heat_limits(const invocation *use, heat_limits *limits);

/* Waits briefly for the first readings, so that a card that is too hot already never starts. */
void start_heat_checks(miner *owner, const heat_limits *limits);

/* Pauses and resumes the cards by their latest readings. It never waits. */
void check_heat(miner *owner, const heat_limits *limits);

#endif
