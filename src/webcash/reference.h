/* The reference implementation of Webcash's proof of work, which checks every result of the CPU and
 * GPU kernels. */
#ifndef CMILL_WEBCASH_REFERENCE_H
#define CMILL_WEBCASH_REFERENCE_H

#include "checkmill/webcash.h"

/* Returns the number of leading zero bits in a hash. */
uint32_t cmill_webcash_zeros(const uint8_t hash[32]);

/* Computes the tail, the hash and the number of zeros for one nonce. The result is always marked as
 * found, whatever the difficulty. */
cmill_webcash_find cmill_webcash_reference(const cmill_webcash_unit *unit, uint32_t nonce);

#endif
