/* Settles one find. To settle a find is to report it to the server, and then to replace the secret
 * that the report revealed with a private one, or else to learn that the find is worthless. That is
 * done in turns, each of a few requests, so that other finds can go between them. */
#ifndef CMILL_CLI_MINE_WEBCASH_SETTLE_H
#define CMILL_CLI_MINE_WEBCASH_SETTLE_H

#include "mine/webcash/state.h"

#include <jansson.h>

/* A find that is being settled. The caller sets the first three fields, and zeroes the rest. */
typedef struct {
    webcash_miner *shared;
    webcash_find find;
    worker *finder; /* NULL if an earlier run made the find */

    bool has_begun;
    unsigned failures; /* turns in a row that left the find as it was */
    unsigned refusals;
    /* This is set once a report may have been accepted without the miner's learning so. */
    bool is_in_doubt;
    /* Until this time, a report that got no answer may still be in the server's queue. */
    double may_arrive_until;
    /* These count the refused replacements of a stale find, and give the time of the first. */
    unsigned stale_refusals;
    double first_stale_refusal;
    bool seemed_taken;      /* whether an earlier check showed only the revealed coin, as spent */
    cmill_error last_error; /* the last answer that was not a success */
} settlement;

typedef enum {
    TURN_SETTLED, /* Nothing is left to do. */
    TURN_FAILED,  /* The server did not do what was asked, and `last_error` says why. */
    TURN_HELD     /* The find needs a report, which was not allowed. */
} turn_outcome;

/* Takes a find as far as the server lets it go now. It reports the find only if it `may_report`, or
 * if the find is new, and never reports a stale find again. */
turn_outcome take_turn(settlement *self, bool may_report);

/* Returns the fields that name a find in an event. */
json_t *describe_find(const webcash_find *find);

#endif
