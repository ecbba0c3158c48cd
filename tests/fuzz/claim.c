/* Fuzzes the readers of Webcash amounts and claim codes, and the hiding of secrets. */
#include "mine/webcash/claim.h"

#include "format/codec.h"
#include "fuzz.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = as_text(data, size);
    int64_t amount;
    if (parse_amount(text, &amount))
        expect(fabs((double)amount - strtod(text, NULL) * 1e8) <= 1e-15 * (double)amount);
    public_claim claim, again;
    if (parse_claim(text, &claim)) {
        expect(claim.amount > 0 && parse_claim(format_public_claim(&claim).text, &again));
        expect(claim.amount == again.amount &&
               memcmp(claim.hash, again.hash, sizeof claim.hash) == 0);
    }
    hide_secrets(text);
    for (const char *at = text; *at; at++) expect(strspn(at, HEX_DIGITS) < 24);
    free(text);
    return 0;
}
