/* Decodes an Ergo address. It is the base58 of a byte for the network and the kind of address, a
 * body, and four bytes of the BLAKE2b hash of those. */
#include "mine/ergo/address.h"

#include "base/error.h"
#include "format/codec.h"
#include "hash/blake2b.h"

#include <string.h>

enum { MAX_ADDRESS_LENGTH = 1024, CHECKSUM_SIZE = 4, KEY_SIZE = 33, SCRIPT_HASH_SIZE = 24 };
enum { TESTNET = 0x10, PAY_TO_KEY = 1, PAY_TO_SCRIPT_HASH = 2, PAY_TO_SCRIPT = 3 };

#define OR_OVERRIDE "if the pool takes an account name, add --no-address-check"

static bool has_known_form(const uint8_t *address, size_t body_size) {
    switch (address[0] & ~TESTNET) {
    case PAY_TO_KEY: return body_size == KEY_SIZE && (address[1] == 2 || address[1] == 3);
    case PAY_TO_SCRIPT_HASH: return body_size == SCRIPT_HASH_SIZE;
    case PAY_TO_SCRIPT: return true;
    default: return false;
    }
}

cmill_status check_payout_address(const char *login, cmill_error *error) {
    static const char solo[] = "solo:";
    const char *start = login + (strncmp(login, solo, strlen(solo)) == 0 ? strlen(solo) : 0);
    const size_t length = strcspn(start, WORKER_SEPARATORS), span = strspn(start, BASE58_ALPHABET);
    if (span < length)
        return FAIL_INPUT(error,
                          "character %zu cannot be in an Ergo address, which is base58 (no 0, O, I "
                          "or l) with a checksum; " OR_OVERRIDE,
                          (size_t)(start - login) + span + 1);
    char text[MAX_ADDRESS_LENGTH + 1] = "";
    if (length <= MAX_ADDRESS_LENGTH) memcpy(text, start, length);
    uint8_t address[MAX_ADDRESS_LENGTH], digest[32];
    const size_t size = cmill_base58_decode(address, sizeof address, text);
    if (size == SIZE_MAX || size <= 1 + CHECKSUM_SIZE)
        return FAIL_INPUT(error, "%zu characters are not an Ergo address; " OR_OVERRIDE, length);
    cmill_blake2b(digest, sizeof digest, address, size - CHECKSUM_SIZE);
    if (memcmp(digest, address + size - CHECKSUM_SIZE, CHECKSUM_SIZE) != 0)
        return FAIL_INPUT(error,
                          "the payout address fails its checksum, so a character is mistyped; "
                          "copy it again, or " OR_OVERRIDE);
    if (has_known_form(address, size - 1 - CHECKSUM_SIZE)) return CMILL_OK;
    return FAIL_INPUT(error, "the payout address is of no kind that Ergo has; " OR_OVERRIDE);
}
