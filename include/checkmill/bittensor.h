/* Bittensor's proof-of-work registration. A prefix describes the challenge, and a nonce's seal is
 * Keccak-256(SHA-256(prefix || nonce)). The nonce wins if its seal is small enough. */
#ifndef CHECKMILL_BITTENSOR_H
#define CHECKMILL_BITTENSOR_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

#define CMILL_BITTENSOR_PREFIX_SIZE 123

typedef struct cmill_bittensor_job {
    size_t struct_size;
    /* CMILL_BITTENSOR_PREFIX_SIZE bytes, from cmill_bittensor_prepare or the official SDK. */
    const uint8_t *prefix;
    /* At least 1. A seal wins if, read little-endian, it is at most (2^256 - 1) / difficulty. */
    uint64_t difficulty;
    uint64_t start; /* the first nonce */
    uint64_t count; /* at least 1; nonces wrap from 2^64 - 1 to 0 */
} cmill_bittensor_job;

typedef struct cmill_bittensor_find {
    uint8_t seal[32];
    uint64_t nonce;
    bool found; /* if false, the rest is zero */
} cmill_bittensor_find;

/* Reads an account id from an SS58 address of any network, from a receiving address (tao_...), or
 * from 64 hex digits. */
CMILL_API cmill_status cmill_bittensor_parse_key(const char *text, uint8_t key[32],
                                                 cmill_error *error);

/* Makes the prefix of a challenge. `netuid` is the number of the subnet, and must not be 0. */
CMILL_API cmill_status cmill_bittensor_prepare(uint16_t netuid, const uint8_t block_hash[32],
                                               const uint8_t hotkey[32], const uint8_t coldkey[32],
                                               uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE],
                                               cmill_error *error);

/* Finds the first winning nonce, counting up from the job's start. It is recomputed by the
 * reference.
 *
 * After CMILL_CANCELLED, there is no winner among the first run->done nonces. `find` may still hold
 * a later winner, which a GPU found before all the nonces ahead of it had been tried. */
CMILL_API cmill_status cmill_bittensor_scan(cmill_context *context, const cmill_bittensor_job *job,
                                            cmill_bittensor_find *find, cmill_run *run,
                                            cmill_error *error);

/* Computes one nonce's seal with the reference, and sets *valid to whether it wins. The job's range
 * is ignored. `valid` may be NULL, and then the difficulty is ignored too. */
CMILL_API cmill_status cmill_bittensor_verify(const cmill_bittensor_job *job, uint64_t nonce,
                                              uint8_t seal[32], bool *valid, cmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
