/* Reads a Bittensor account id from hex digits or from an SS58 address. Such an address is the
 * base58 encoding of a network number of one or two bytes, the 32-byte id, and a two-byte
 * checksum. */
#include "base/error.h"
#include "checkmill/bittensor.h"
#include "format/codec.h"
#include "hash/blake2b.h"

#include <string.h>

enum { KEY_SIZE = 32, CHECKSUM_SIZE = 2, MAX_ADDRESS_SIZE = 2 + KEY_SIZE + CHECKSUM_SIZE };

#define WHAT_A_KEY_IS "give a public SS58 address (48 characters, starting with 5) or 64 hex digits"

static bool checksum_holds(const uint8_t *address, size_t body_size) {
    static const char label[] = {'S', 'S', '5', '8', 'P', 'R', 'E'};
    uint8_t message[sizeof label + MAX_ADDRESS_SIZE], digest[64];
    memcpy(message, label, sizeof label);
    memcpy(message + sizeof label, address, body_size);
    cmill_blake2b(digest, sizeof digest, message, sizeof label + body_size);
    return memcmp(digest, address + body_size, CHECKSUM_SIZE) == 0;
}

/* The error messages never quote the text, in case the user gave a secret phrase by mistake. */
cmill_status cmill_bittensor_parse_key(const char *text, uint8_t key[32], cmill_error *error) {
    REQUIRE_POINTER(text, error);
    REQUIRE_POINTER(key, error);
    if (cmill_hex_decode(key, KEY_SIZE, text)) return CMILL_OK;
    const char *digits = cmill_hex_skip_prefix(text);
    if (!digits[strspn(digits, HEX_DIGITS)])
        return FAIL_INPUT(error, "the key has %zu hex digits; " WHAT_A_KEY_IS, strlen(digits));
    const size_t span = strspn(text, BASE58_ALPHABET);
    if (text[span] && digits == text)
        return FAIL_INPUT(
            error,
            "character %zu of the key is not base58, which has no 0, O, I or l; " WHAT_A_KEY_IS,
            span + 1);
    if (text[span])
        return FAIL_INPUT(error, "the key starts with 0x but is not hex; " WHAT_A_KEY_IS);

    uint8_t address[MAX_ADDRESS_SIZE];
    const size_t size = cmill_base58_decode(address, sizeof address, text);
    const size_t network_size = address[0] < 64 ? 1 : 2;
    if (size != network_size + KEY_SIZE + CHECKSUM_SIZE || address[0] >= 128)
        return FAIL_INPUT(
            error, "the key (%zu characters) is not the address of an account; " WHAT_A_KEY_IS,
            span);
    if (!checksum_holds(address, network_size + KEY_SIZE))
        return FAIL_INPUT(
            error, "the address fails its checksum, so a character is mistyped; copy it again");
    const int network = network_size == 1
                            ? address[0]
                            : (address[0] & 63) << 2 | address[1] >> 6 | (address[1] & 63) << 8;
    if (network == 46 || network == 47)
        return FAIL_INPUT(error, "the address has the reserved format %d; " WHAT_A_KEY_IS, network);
    memcpy(key, address + network_size, KEY_SIZE);
    return CMILL_OK;
}
