#include "mine/ergo/nonces.h"

#include "base/util.h"

#include <string.h>

/* Of the message's spans that reach `nonce` or beyond, the lowest. */
static used_span *span_from(nonce_book *book, const uint8_t msg[32], uint64_t nonce) {
    used_span *lowest = NULL;
    const used_span *end = book->spans + min_u64(book->opened, REMEMBERED_SPANS);
    for (used_span *span = book->spans; span < end; span++)
        if (span->nonces.last >= nonce && memcmp(span->msg, msg, sizeof span->msg) == 0 &&
            (!lowest || span->nonces.first < lowest->nonces.first))
            lowest = span;
    return lowest;
}

uint64_t claim_nonces(nonce_book *book, const uint8_t msg[32], nonce_range range, uint64_t most,
                      uint64_t *first) {
    used_span *before = NULL, *next;
    while ((next = span_from(book, msg, range.first)) && next->nonces.first <= range.first) {
        if (next->nonces.last >= range.last) return 0;
        range.first = next->nonces.last + 1;
        before = next;
    }
    if (next) range.last = min_u64(range.last, next->nonces.first - 1);
    const uint64_t count = min_u64(most - 1, range.last - range.first) + 1;
    if (!before) {
        before = &book->spans[book->opened++ % REMEMBERED_SPANS];
        memcpy(before->msg, msg, sizeof before->msg);
        before->nonces.first = range.first;
    }
    before->nonces.last = range.first + (count - 1);
    *first = range.first;
    return count;
}
