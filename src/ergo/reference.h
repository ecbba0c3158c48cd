/* Autolykos v2, as its definition reads. */
#ifndef CMILL_ERGO_REFERENCE_H
#define CMILL_ERGO_REFERENCE_H

#include "base/u256.h"
#include "checkmill/ergo.h"

/* Big-endian, with a zero first byte. */
void cmill_ergo_reference_row(uint8_t row[32], uint32_t height, uint32_t index);

/* Returns whether `built` equals the reference's value for row `index`. */
bool cmill_ergo_row_is_right(u256 built, uint32_t height, uint32_t index);

/* Rows of one height that the reference itself has hashed, so that checking many winners does not
 * hash the same ones again. Zeroed slots are empty. */
typedef struct {
    uint32_t index_plus_one;
    uint8_t row[32];
} ergo_memo_slot;

/* job->rows is not 0. There is at least one slot. */
void cmill_ergo_reference_hit(uint8_t hit[32], const cmill_ergo_job *job, uint64_t nonce,
                              ergo_memo_slot *memo, size_t slots);

#endif
