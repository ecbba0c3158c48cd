/* The text that is hashed. None of this needs the miner's lock. */
#ifndef CMILL_CLI_MINE_WEBCASH_WORK_H
#define CMILL_CLI_MINE_WEBCASH_WORK_H

#include "mine/webcash/claim.h"

#include <stddef.h>

typedef struct {
    int64_t difficulty;
    int64_t reward, subsidy; /* the first includes the second */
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

static inline int64_t kept_amount(const webcash_target *target) {
    return target->reward - target->subsidy;
}

/* Writes a work unit's base64 prefix, with no terminator, and returns its size. There is room after
 * it for a tail. */
size_t write_prefix(preimage_text *prefix, const work_terms *terms, const unit_secrets *secrets);

#endif
