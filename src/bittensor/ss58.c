/* Reads a Bittensor account id from hex digits, a receiving address or an SS58 address. The last is
 * the base58 encoding of a network number of one or two bytes, the 32-byte id, and a two-byte
 * checksum. */
#include "base/error.h"
#include "base/util.h"
#include "checkmill/bittensor.h"
#include "format/codec.h"
#include "hash/blake2b.h"

#include <stdio.h>
#include <string.h>

enum { KEY_SIZE = 32, CHECKSUM_SIZE = 2, MAX_ADDRESS_SIZE = 2 + KEY_SIZE + CHECKSUM_SIZE };

#define WHAT_A_KEY_IS "give a public SS58 address (48 characters, starting with 5) or 64 hex digits"
#define MISTYPED "the address fails its checksum, so a character is mistyped; copy it again"

static bool checksum_holds(const uint8_t *address, size_t body_size) {
    static const char label[] = {'S', 'S', '5', '8', 'P', 'R', 'E'};
    uint8_t message[sizeof label + MAX_ADDRESS_SIZE], digest[64];
    memcpy(message, label, sizeof label);
    memcpy(message + sizeof label, address, body_size);
    cmill_blake2b(digest, sizeof digest, message, sizeof label + body_size);
    return memcmp(digest, address + body_size, CHECKSUM_SIZE) == 0;
}

/* A receiving address is a prefix and then the URL-safe base64 of a descriptor and a checksum. The
 * descriptor starts with its version. The checksum and the account id are BLAKE2b-256 hashes of a
 * label and the descriptor. */
typedef struct {
    const char *prefix, *family;
    uint8_t version;
    size_t descriptor_size;
} receiving_form;

static const receiving_form receiving_forms[] = {
    {"tao_", "hashed/v1", 1, 34}, {"tao_", "ms/v2", 2, 66}, {"bth2_", "ms/v2", 2, 66}};

enum { RECEIVING_CHECKSUM_SIZE = 8, MAX_RECEIVING_DIGITS = 100 };

static void hash_descriptor(uint8_t digest[KEY_SIZE], const receiving_form *form,
                            const char *purpose, const uint8_t *descriptor) {
    char message[128];
    const size_t used =
        (size_t)snprintf(message, sizeof message, "bittensor/%s/%s", form->family, purpose);
    memcpy(message + used, descriptor, form->descriptor_size);
    cmill_blake2b(digest, KEY_SIZE, message, used + form->descriptor_size);
}

/* Returns whether `text` has this form, and if so decodes what follows the prefix into `body`. */
static bool decode_receiving(const char *text, const receiving_form *form, uint8_t *body) {
    const size_t length = (4 * (form->descriptor_size + RECEIVING_CHECKSUM_SIZE) + 2) / 3;
    if (strncmp(text, form->prefix, strlen(form->prefix)) != 0) return false;
    text += strlen(form->prefix);
    if (strlen(text) != length || strpbrk(text, "+/")) return false;
    char digits[MAX_RECEIVING_DIGITS];
    memset(digits, 'A', sizeof digits);
    for (size_t i = 0; i < length; i++) {
        digits[i] = text[i];
        if (text[i] == '-') digits[i] = '+';
        if (text[i] == '_') digits[i] = '/';
    }
    if (cmill_base64_span(digits, sizeof digits) != sizeof digits) return false;
    cmill_base64_decode(body, digits, sizeof digits);
    return body[0] == form->version;
}

static cmill_status parse_receiving(const char *text, uint8_t key[KEY_SIZE], cmill_error *error) {
    for (size_t i = 0; i < COUNT_OF(receiving_forms); i++) {
        const receiving_form *form = &receiving_forms[i];
        uint8_t body[MAX_RECEIVING_DIGITS], checksum[KEY_SIZE];
        if (!decode_receiving(text, form, body)) continue;
        hash_descriptor(checksum, form, "receiving", body);
        if (memcmp(checksum, body + form->descriptor_size, RECEIVING_CHECKSUM_SIZE) != 0)
            return FAIL_INPUT(error, MISTYPED);
        hash_descriptor(key, form, "account", body);
        return CMILL_OK;
    }
    return FAIL_INPUT(error,
                      "the receiving address is cut short, or of an unknown kind; " WHAT_A_KEY_IS);
}

/* The error messages never quote the text, in case the user gave a secret phrase by mistake. */
cmill_status cmill_bittensor_parse_key(const char *text, uint8_t key[32], cmill_error *error) {
    REQUIRE_POINTER(text, error);
    REQUIRE_POINTER(key, error);
    if (cmill_hex_decode(key, KEY_SIZE, text)) return CMILL_OK;
    if (strncmp(text, "tao_", 4) == 0 || (strncmp(text, "bth", 3) == 0 && strchr(text, '_')))
        return parse_receiving(text, key, error);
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
    if (!checksum_holds(address, network_size + KEY_SIZE)) return FAIL_INPUT(error, MISTYPED);
    const int network = network_size == 1
                            ? address[0]
                            : (address[0] & 63) << 2 | address[1] >> 6 | (address[1] & 63) << 8;
    if (network == 46 || network == 47)
        return FAIL_INPUT(error, "the address has the reserved format %d; " WHAT_A_KEY_IS, network);
    memcpy(key, address + network_size, KEY_SIZE);
    return CMILL_OK;
}
