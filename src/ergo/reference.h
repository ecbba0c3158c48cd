/* The reference implementation of Ergo's Autolykos v2, which checks the results of the CPU and GPU
 * kernels.
 *
 * Each block height has a table whose rows are hashes of their index and that height. To try a
 * nonce, hash it with the message to pick one row, hash that row with both to get a seed that picks
 * 32 more, and hash the sum of those. The result is the nonce's hit, and the nonce wins if its hit
 * is below the target. */
#ifndef CMILL_ERGO_REFERENCE_H
#define CMILL_ERGO_REFERENCE_H

#include "base/u256.h"
#include "checkmill/ergo.h"

/* Computes one row of the table, as a big-endian number whose first byte is zero. */
void cmill_ergo_reference_row(uint8_t row[32], uint32_t height, uint32_t index);

/* Returns whether `built` equals the reference's value for row `index`. */
bool cmill_ergo_row_is_right(u256 built, uint32_t height, uint32_t index);

/* An entry in a memo, which is a direct-mapped cache of rows that the reference itself has computed
 * for one height. It saves hashing the same rows again when many winners are checked. A zeroed
 * entry is empty. */
typedef struct {
    uint32_t index_plus_one;
    uint8_t row[32];
} ergo_memo_entry;

/* Computes the hit of one nonce without a table. job->rows must not be 0, and `memo_size`, the
 * number of entries in `memo`, must be at least 1. */
void cmill_ergo_reference_hit(uint8_t hit[32], const cmill_ergo_job *job, uint64_t nonce,
                              ergo_memo_entry *memo, size_t memo_size);

#endif
