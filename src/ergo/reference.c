/* Computes Autolykos v2's table size, rows and hits, with none of the kernels' shortcuts. */
#include "ergo/reference.h"

#include "hash/blake2b.h"

uint32_t cmill_ergo_rows(uint32_t height) {
    enum { FIRST_GROWTH = 614400, GROWTH_PERIOD = 51200, LAST_GROWTH = 4198400 };
    uint32_t rows = 1U << 26;
    for (uint32_t at = FIRST_GROWTH; at <= height && at <= LAST_GROWTH; at += GROWTH_PERIOD)
        rows = rows / 100 * 105;
    return rows;
}

void cmill_ergo_reference_row(uint8_t row[32], uint32_t height, uint32_t index) {
    enum { PAD_WORDS = 1024 };
    uint8_t message[8 + 8 * PAD_WORDS];
    store_be32(message, index);
    store_be32(message + 4, height);
    for (size_t i = 0; i < PAD_WORDS; i++) store_be64(message + 8 + 8 * i, i);
    cmill_blake2b(row, 32, message, sizeof message);
    row[0] = 0;
}

bool cmill_ergo_row_is_right(u256 built, uint32_t height, uint32_t index) {
    uint8_t expected[32], bytes[32];
    cmill_ergo_reference_row(expected, height, index);
    u256_store_be(bytes, built);
    return memcmp(bytes, expected, sizeof bytes) == 0;
}

/* Returns a row from the memo, computing it first if it is not there. */
static const uint8_t *row_of(uint32_t height, uint32_t index, ergo_memo_entry *memo,
                             size_t memo_size) {
    ergo_memo_entry *entry = &memo[index % memo_size];
    if (entry->index_plus_one != index + 1) cmill_ergo_reference_row(entry->row, height, index);
    entry->index_plus_one = index + 1;
    return entry->row;
}

void cmill_ergo_reference_hit(uint8_t hit[32], const cmill_ergo_job *job, uint64_t nonce,
                              ergo_memo_entry *memo, size_t memo_size) {
    struct {
        uint8_t row[31], msg[32], nonce[8];
    } message;
    uint8_t digest[32], seed[32 + 3];
    memcpy(message.msg, job->msg, sizeof message.msg);
    store_be64(message.nonce, nonce);
    cmill_blake2b(digest, 32, (const uint8_t *)&message + sizeof message.row,
                  sizeof message - sizeof message.row);
    const uint32_t first_index = (uint32_t)(load_be64(digest + 24) % job->rows);

    memcpy(message.row, row_of(job->height, first_index, memo, memo_size) + 1, sizeof message.row);
    cmill_blake2b(seed, 32, &message, sizeof message);
    /* Each 4-byte window of the seed picks a row, and the last three windows wrap round to its
     * start. */
    memcpy(seed + 32, seed, 3);

    u256 sum = {0};
    for (size_t k = 0; k < 32; k++)
        sum = u256_add(sum, u256_load_be(row_of(job->height, load_be32(seed + k) % job->rows, memo,
                                                memo_size)));
    u256_store_be(digest, sum);
    cmill_blake2b(hit, 32, digest, sizeof digest);
}
