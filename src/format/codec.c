/* Converts between bytes or 256-bit numbers and their text in decimal, hex, base58 and base64. */
#include "format/codec.h"

#include <string.h>

int cmill_hex_digit(char character) {
    if (character >= '0' && character <= '9') return character - '0';
    if (character >= 'a' && character <= 'f') return character - 'a' + 10;
    if (character >= 'A' && character <= 'F') return character - 'A' + 10;
    return -1;
}

const char *cmill_hex_skip_prefix(const char *text) {
    return text[0] == '0' && (text[1] == 'x' || text[1] == 'X') ? text + 2 : text;
}

bool cmill_hex_decode(uint8_t *bytes, size_t size, const char *text) {
    text = cmill_hex_skip_prefix(text);
    if (strspn(text, HEX_DIGITS) != 2 * size || text[2 * size]) return false;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(cmill_hex_digit(text[2 * i]) * 16 + cmill_hex_digit(text[2 * i + 1]));
    return true;
}

bool cmill_hex_equals(const uint8_t bytes[32], const char *text) {
    uint8_t decoded[32];
    return cmill_hex_decode(decoded, sizeof decoded, text) &&
           memcmp(bytes, decoded, sizeof decoded) == 0;
}

void cmill_hex_encode(char *text, const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        text[2 * i] = HEX_DIGITS[bytes[i] >> 4];
        text[2 * i + 1] = HEX_DIGITS[bytes[i] & 15];
    }
    text[2 * size] = '\0';
}

bool cmill_digits_decode(u256 *number, const char *text, int base) {
    *number = (u256){0};
    for (const char *at = text; *at; at++) {
        const int digit = cmill_hex_digit(*at);
        if (digit < 0 || digit >= base) return false;
        if (!u256_multiply_add(number, (uint64_t)base, (uint64_t)digit)) return false;
    }
    return *text != '\0';
}

void cmill_decimal_encode(char text[MAX_DECIMAL_DIGITS + 1], u256 number) {
    /* The digits come lowest first, so they are written from the end and then moved down. */
    char *const end = text + MAX_DECIMAL_DIGITS;
    char *first = end;
    *end = '\0';
    do {
        const uint64_t digit = u256_divide(&number, 10);
        first--;
        *first = DECIMAL_DIGITS[digit];
    } while (!u256_is_zero(number));
    memmove(text, first, (size_t)(end - first) + 1);
}

size_t cmill_base58_decode(uint8_t *bytes, size_t capacity, const char *text) {
    static const char alphabet[] = BASE58_ALPHABET;
    memset(bytes, 0, capacity);
    for (const char *at = text; *at; at++) {
        const char *digit = strchr(alphabet, *at);
        if (!digit) return SIZE_MAX;
        /* The buffer is a big-endian number. This multiplies it by 58 and adds the digit. */
        size_t carry = (size_t)(digit - alphabet);
        for (size_t i = capacity; i-- > 0; carry >>= 8) {
            carry += (size_t)bytes[i] * 58;
            bytes[i] = (uint8_t)carry;
        }
        if (carry) return SIZE_MAX;
    }
    /* The number lies at the buffer's end. Each leading '1' of the text stands for one zero byte
     * before it. */
    size_t zeros = 0;
    while (zeros < capacity && !bytes[zeros]) zeros++;
    const size_t kept_zeros = strspn(text, "1");
    if (kept_zeros > zeros) return SIZE_MAX;
    const size_t size = capacity - zeros + kept_zeros;
    memmove(bytes, bytes + capacity - size, size);
    return size;
}

static const char base64_alphabet[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void cmill_base64_encode(char *text, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += 3, text += 4) {
        const size_t taken = size - at < 3 ? size - at : 3;
        uint32_t group = 0;
        for (size_t i = 0; i < taken; i++)
            group |= (uint32_t)((const uint8_t *)bytes)[at + i] << (16 - 8 * i);
        memset(text, '=', 4);
        for (size_t i = 0; i <= taken; i++) text[i] = base64_alphabet[group >> (18 - 6 * i) & 63];
    }
}

static bool is_base64(char c) {
    return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '+' ||
           c == '/';
}

size_t cmill_base64_span(const char *text, size_t size) {
    size_t span = 0;
    while (span < size && is_base64(text[span])) span++;
    return span;
}

size_t cmill_base64_decode(void *bytes, const char *text, size_t size) {
    uint32_t group = 0;
    size_t count = 0, bits = 0;
    for (size_t at = 0; at < size && is_base64(text[at]); at++) {
        group = group << 6 | (uint32_t)(strchr(base64_alphabet, text[at]) - base64_alphabet);
        bits += 6;
        if (bits < 8) continue;
        bits -= 8;
        ((uint8_t *)bytes)[count++] = (uint8_t)(group >> bits);
    }
    return count;
}
