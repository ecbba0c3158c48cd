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

/* Returns a character's place in the alphabet plus one, or 0 if it is not there. A table is used
 * because a server decodes many kilobytes for each query, and branches would be unpredictable. */
static uint32_t base64_rank(char character) {
#define RANKS_2(first, rank) [first] = (rank), [(first) + 1] = (rank) + 1
#define RANKS_8(first, rank)                                                                       \
    RANKS_2(first, rank), RANKS_2((first) + 2, (rank) + 2), RANKS_2((first) + 4, (rank) + 4),      \
        RANKS_2((first) + 6, (rank) + 6)
#define RANKS_26(first, rank)                                                                      \
    RANKS_8(first, rank), RANKS_8((first) + 8, (rank) + 8), RANKS_8((first) + 16, (rank) + 16),    \
        RANKS_2((first) + 24, (rank) + 24)
    static const uint8_t ranks[256] = {RANKS_26('A', 1), RANKS_26('a', 27), RANKS_8('0', 53),
                                       RANKS_2('8', 61), ['+'] = 63,        ['/'] = 64};
    return ranks[(uint8_t)character];
}

size_t cmill_base64_span(const char *text, size_t size) {
    size_t span = 0;
    while (span < size && base64_rank(text[span])) span++;
    return span;
}

size_t cmill_base64_decode(void *bytes, const char *text, size_t size) {
    uint8_t *to = bytes;
    for (; size >= 4; size -= 4, text += 4) {
        const uint32_t group = (base64_rank(text[0]) - 1) << 18 | (base64_rank(text[1]) - 1) << 12 |
                               (base64_rank(text[2]) - 1) << 6 | (base64_rank(text[3]) - 1);
        if (group >> 24) break; /* A character that is not in the alphabet sets the high bits. */
        *to++ = (uint8_t)(group >> 16);
        *to++ = (uint8_t)(group >> 8);
        *to++ = (uint8_t)group;
    }
    size = cmill_base64_span(text, size);
    /* Each of the last few characters completes a byte that the one before it began. */
    for (size_t i = 1; i < size; i++)
        *to++ = (uint8_t)((base64_rank(text[i - 1]) - 1) << 2 * i |
                          (base64_rank(text[i]) - 1) >> (6 - 2 * i));
    return (size_t)(to - (uint8_t *)bytes);
}
