/* Remembers which nonces have been handed out for each recent message. The record outlives
 * connections, so a job that comes again, under any id, prefix or pool, goes on from where it
 * was. */
#ifndef CMILL_CLI_MINE_ERGO_NONCES_H
#define CMILL_CLI_MINE_ERGO_NONCES_H

#include "mine/ergo/work.h"

#include <stddef.h>

enum { REMEMBERED_SPANS = 1024 };

typedef struct {
    uint8_t msg[32];
    nonce_range nonces;
} used_span;

typedef struct {
    used_span spans[REMEMBERED_SPANS];
    size_t opened; /* all the spans ever started; a new one replaces the oldest */
} nonce_history;

/* Takes the lowest unused nonces of `range`, as one run of at most `max_count`, and sets *first to
 * the start of that run. Returns how many it took, which is 0 if none is left. */
uint64_t claim_nonces(nonce_history *history, const uint8_t msg[32], nonce_range range,
                      uint64_t max_count, uint64_t *first);

#endif
