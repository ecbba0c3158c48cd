/* Reads and writes bytes and numbers as text: decimal, hex, base58 and base64. */
#ifndef CMILL_FORMAT_CODEC_H
#define CMILL_FORMAT_CODEC_H

#include "base/u256.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DECIMAL_DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdefABCDEF"
#define BASE58_ALPHABET "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"

/* Returns the value of a hex digit of either case, or -1 for any other character. */
int cmill_hex_digit(char character);

/* Returns the text after a leading 0x or 0X, or all of it if it has none. */
const char *cmill_hex_skip_prefix(const char *text);

/* Decodes hex, with or without 0x. Returns false unless `text` is exactly `size` bytes of it. */
bool cmill_hex_decode(uint8_t *bytes, size_t size, const char *text);

/* Returns whether `text` is the hex of these 32 bytes, with or without 0x. */
bool cmill_hex_equals(const uint8_t bytes[32], const char *text);

/* Writes 2 * size lower-case digits and a terminator. */
void cmill_hex_encode(char *text, const uint8_t *bytes, size_t size);

/* Decodes a number in a base of up to 16. Returns false unless `text` is one or more digits of that
 * base and their number fits. */
bool cmill_digits_decode(u256 *number, const char *text, int base);

enum { MAX_DECIMAL_DIGITS = 78 }; /* those of 2^256 - 1 */

/* Writes a number in decimal, with a terminator. */
void cmill_decimal_encode(char text[MAX_DECIMAL_DIGITS + 1], u256 number);

/* Decodes base58. Returns the number of bytes, or SIZE_MAX if `text` is not base58 or needs more
 * than `capacity`. */
size_t cmill_base58_decode(uint8_t *bytes, size_t capacity, const char *text);

/* Writes padded base64 in the standard alphabet: 4 characters for every 3 bytes or fewer. It writes
 * no terminator. */
void cmill_base64_encode(char *text, const void *bytes, size_t size);

/* Decodes up to the first character that is not of the standard alphabet, and returns the number of
 * bytes, which is at most three quarters of `size`. */
size_t cmill_base64_decode(void *bytes, const char *text, size_t size);

/* Returns how many of the `size` characters at the start of `text` are of base64's standard
 * alphabet. The padding '=' is not. */
size_t cmill_base64_span(const char *text, size_t size);

#endif
