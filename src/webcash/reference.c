/* Computes Webcash's proof of work for one nonce, with none of the kernels' shortcuts. */
#include "webcash/reference.h"

#include "format/codec.h"
#include "hash/sha256.h"

uint32_t cmill_webcash_zeros(const uint8_t hash[32]) {
    uint32_t zeros = 0;
    while (zeros < 256 && !(hash[zeros / 8] & 0x80 >> zeros % 8)) zeros++;
    return zeros;
}

cmill_webcash_find cmill_webcash_reference(const cmill_webcash_unit *unit, uint32_t nonce) {
    cmill_webcash_find find = {.nonce = nonce, .found = true};
    /* The preimage ends with the last six digits of the nonce field and the JSON's closing
     * brace. */
    char ending[] = "000000}";
    for (size_t digit = 6; digit-- > 0; nonce /= 10) ending[digit] = (char)('0' + nonce % 10);
    cmill_base64_encode(find.tail, ending, sizeof ending - 1);
    cmill_sha256_resume(find.hash, unit->midstate, unit->prefix_size, find.tail, sizeof find.tail);
    find.zeros = cmill_webcash_zeros(find.hash);
    return find;
}
