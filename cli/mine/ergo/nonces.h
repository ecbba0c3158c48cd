/* Which nonces have been handed out for each recent message. It outlives connections, so a job
 * that comes again, under any id, prefix or pool, goes on from where it was. */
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
    size_t opened; /* the oldest makes way for a new one */
} nonce_book;

/* Takes the lowest unused nonces of the range, at most `most` and in one run. Returns how many: 0
 * if none is left. */
uint64_t claim_nonces(nonce_book *book, const uint8_t msg[32], nonce_range range, uint64_t most,
                      uint64_t *first);

#endif
