/* Webcash's proof of work. A preimage is a base64 prefix followed by a 12-byte tail, which encodes
 * a nonce from 0 to 999,999. It wins if its SHA-256 hash begins with enough zero bits. */
#ifndef CHECKMILL_WEBCASH_H
#define CHECKMILL_WEBCASH_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

#define CMILL_WEBCASH_NONCES 1000000
#define CMILL_WEBCASH_TAIL_SIZE 12

/* A work unit is a prefix that has been hashed and is ready to scan. Make one with
 * cmill_webcash_prepare, or fill it in from a midstate that you already have. */
typedef struct cmill_webcash_unit {
    uint32_t midstate[8]; /* SHA-256's state words after the prefix */
    uint64_t prefix_size; /* bytes: a multiple of 64, above 0 and below 2^60 */
} cmill_webcash_unit;

/* The best nonce that a scan found for one work unit. */
typedef struct cmill_webcash_find {
    uint8_t hash[32];
    uint32_t nonce;
    uint32_t zeros;                     /* leading zero bits of the hash */
    char tail[CMILL_WEBCASH_TAIL_SIZE]; /* prefix + tail is the preimage; no terminator */
    bool found;                         /* if false, the rest is zero */
} cmill_webcash_find;

typedef struct cmill_webcash_job {
    size_t struct_size;
    const cmill_webcash_unit *units; /* their prefix sizes may differ */
    size_t unit_count;               /* at least 1 */
    uint64_t difficulty;             /* leading zero bits wanted, 0 to 256 */
    uint64_t start;                  /* the first nonce */
    /* the nonces to try, up to the last, 999,999; default: all the rest */
    uint64_t count;
} cmill_webcash_job;

/* Makes a work unit from a prefix. The prefix must be base64 text without padding, and `size` must
 * be a multiple of 64. */
CMILL_API cmill_status cmill_webcash_prepare(const char *prefix, size_t size,
                                             cmill_webcash_unit *unit, cmill_error *error);

/* Tries the job's nonces with every unit. finds[i] gets the best nonce of units[i] that reaches the
 * difficulty, which is the one with the most zeros, or the larger one on a tie. Each find is
 * recomputed by the reference. Units with the same prefix size share part of the work, so pass many
 * at once.
 *
 * After CMILL_CANCELLED, `finds` holds the best of the nonces that were tried. */
CMILL_API cmill_status cmill_webcash_scan(cmill_context *context, const cmill_webcash_job *job,
                                          cmill_webcash_find *finds, cmill_run *run,
                                          cmill_error *error);

/* Hashes a whole base64 preimage with the reference, and counts the hash's leading zero bits. The
 * preimage is valid at any difficulty up to `zeros`. */
CMILL_API cmill_status cmill_webcash_verify(const char *preimage, size_t size, uint8_t hash[32],
                                            uint32_t *zeros, cmill_error *error);

#ifdef __cplusplus
}
#endif
#endif
