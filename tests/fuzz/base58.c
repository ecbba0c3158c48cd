/* Fuzzes the base58 decoder, and the readers of Ergo and Bittensor addresses. */
#include "checkmill/bittensor.h"
#include "format/codec.h"
#include "fuzz.h"
#include "mine/ergo/address.h"

/* Dividing by 58 must give the text back, last digit first. */
static void expect_to_encode_as(uint8_t *bytes, size_t size, const char *text) {
    size_t zeros = 0;
    while (zeros < size && bytes[zeros] == 0) zeros++;
    expect(zeros == strspn(text, "1"));
    for (size_t left = strlen(text); left-- > 0;) {
        unsigned rest = 0;
        for (size_t i = 0; i < size; i++) {
            rest = rest << 8 | bytes[i];
            bytes[i] = (uint8_t)(rest / 58);
            rest %= 58;
        }
        expect(text[left] == BASE58_ALPHABET[rest]);
    }
    for (size_t i = 0; i < size; i++) expect(bytes[i] == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = as_text(data, size);
    uint8_t bytes[40], key[32];
    const size_t decoded = cmill_base58_decode(bytes, sizeof bytes, text);
    if (decoded != SIZE_MAX) expect_to_encode_as(bytes, decoded, text);
    cmill_error error;
    check_payout_address(text, &error);
    cmill_bittensor_parse_key(text, key, &error);
    free(text);
    return 0;
}
