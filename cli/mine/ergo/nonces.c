/* Hands out nonces, and records those that are used as spans of consecutive ones. */
#include "mine/ergo/nonces.h"

#include "base/util.h"

#include <string.h>

/* Returns the lowest of the message's spans that end at `nonce` or later, or NULL. */
static used_span *span_from(nonce_history *history, const uint8_t msg[32], uint64_t nonce) {
    used_span *lowest = NULL;
    const used_span *end = history->spans + min_u64(history->opened, REMEMBERED_SPANS);
    for (used_span *span = history->spans; span < end; span++)
        if (span->nonces.last >= nonce && memcmp(span->msg, msg, sizeof span->msg) == 0 &&
            (!lowest || span->nonces.first < lowest->nonces.first))
            lowest = span;
    return lowest;
}

uint64_t claim_nonces(nonce_history *history, const uint8_t msg[32], nonce_range range,
                      uint64_t max_count, uint64_t *first) {
    /* Skip the spans that cover the start of the range. The last of them is then extended. */
    used_span *before = NULL;
    used_span *next = span_from(history, msg, range.first);
    while (next && next->nonces.first <= range.first) {
        if (next->nonces.last >= range.last) return 0;
        range.first = next->nonces.last + 1;
        before = next;
        next = span_from(history, msg, range.first);
    }
    if (next) range.last = min_u64(range.last, next->nonces.first - 1);
    /* The range may hold all 2^64 nonces, so both counts are compared with one taken off. */
    const uint64_t count = min_u64(max_count - 1, range.last - range.first) + 1;
    if (!before) {
        before = &history->spans[history->opened % REMEMBERED_SPANS];
        history->opened++;
        memcpy(before->msg, msg, sizeof before->msg);
        before->nonces.first = range.first;
    }
    before->nonces.last = range.first + (count - 1);
    *first = range.first;
    return count;
}
