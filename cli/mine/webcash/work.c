/* Writes the JSON of a work unit, padded so that its base64 fills whole SHA-256 blocks. */
#include "mine/webcash/work.h"

#include "format/codec.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* This many bytes become one 64-byte block of SHA-256 when they are encoded in base64. */
enum { BYTES_IN_A_BLOCK = 48 };

size_t write_prefix(preimage_text *prefix, const work_terms *terms, const unit_secrets *secrets) {
    const webcash_target *target = &terms->target;
    char subsidy[sizeof(claim_code) + 2] = "";
    /* A server refuses a claim code whose amount is zero. */
    if (target->subsidy > 0)
        snprintf(subsidy, sizeof subsidy, "\"%s\"",
                 format_secret_claim(target->subsidy, secrets->subsidy).text);
    char json[sizeof prefix->text / 2 + BYTES_IN_A_BLOCK];
    const size_t length = (size_t)snprintf(
        json, sizeof json,
        "{\"legalese\": {\"terms\": true}, \"webcash\": [\"%s\"%s%s], \"subsidy\": [%s], "
        "\"difficulty\": %" PRId64 ", \"timestamp\": %" PRId64 ", \"nonce\": ",
        format_secret_claim(kept_amount(target), secrets->kept).text, *subsidy ? ", " : "", subsidy,
        subsidy, target->difficulty, terms->timestamp);
    const size_t size = (length / BYTES_IN_A_BLOCK + 1) * BYTES_IN_A_BLOCK;
    memset(json + length, ' ', size - length);
    json[size - 1] = '1'; /* A JSON number may not start with a zero, as the nonce's digits may. */
    cmill_base64_encode(prefix->text, json, size);
    return size / 3 * 4;
}
