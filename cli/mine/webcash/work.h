/* Builds the text that a Webcash miner hashes. A preimage is the base64 of a JSON object that holds
 * the new coin's claim code. A work unit is all of a preimage but its tail, which holds the nonce.
 * These functions need no lock. */
#ifndef CMILL_CLI_MINE_WEBCASH_WORK_H
#define CMILL_CLI_MINE_WEBCASH_WORK_H

#include "mine/webcash/claim.h"

#include <stddef.h>

typedef struct {
    int64_t difficulty;
    int64_t reward, subsidy; /* the reward includes the subsidy, which goes to the server */
} webcash_target;

/* What the work units of a batch have in common. */
typedef struct {
    webcash_target target;
    int64_t timestamp; /* by the server's clock */
} work_terms;

typedef struct {
    uint8_t kept[SECRET_SIZE], subsidy[SECRET_SIZE];
} unit_secrets;

typedef struct {
    char text[1024];
} preimage_text;

/* Returns the part of the reward that the miner keeps. */
static inline int64_t kept_amount(const webcash_target *target) {
    return target->reward - target->subsidy;
}

/* Adds an amount to a total, which stops at the largest number instead of overflowing. */
static inline void add_amount(int64_t *total, int64_t amount) {
    if (amount > 0) *total = amount > INT64_MAX - *total ? INT64_MAX : *total + amount;
}

/* Writes a work unit's base64 prefix, with no terminator, and returns its size. There is room after
 * it for a tail. */
size_t write_prefix(preimage_text *prefix, const work_terms *terms, const unit_secrets *secrets);

#endif
