#include "mine/webcash/work.h"

#include "format/codec.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* These many bytes become one block of SHA-256 in base64. */
enum { BYTES_IN_A_BLOCK = 48 };

size_t write_prefix(preimage_text *prefix, const work_terms *terms, const unit_secrets *secrets) {
    const webcash_target *target = &terms->target;
    char subsidy[sizeof(claim_code) + 2] = "";
    if (target->subsidy > 0) /* a server refuses a code for nothing */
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
    json[size - 1] = '1'; /* so that the nonce's digits never lead with a zero */
    cmill_base64_encode(prefix->text, json, size);
    return size / 3 * 4;
}
