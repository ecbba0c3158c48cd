/* Bytes and numbers as text: decimal, hex, base58 and base64. */
#ifndef CMILL_FORMAT_CODEC_H
#define CMILL_FORMAT_CODEC_H

#include "base/u256.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DECIMAL_DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdefABCDEF"
#define BASE58_ALPHABET "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"

/* 0 to 15, or -1. */
int cmill_hex_digit(char character);

/* Past a leading 0x or 0X, if there is one. */
const char *cmill_hex_skip_prefix(const char *text);

/* True if `text` is exactly `size` bytes of hex, with or without 0x. */
bool cmill_hex_decode(uint8_t *bytes, size_t size, const char *text);

bool cmill_hex_equals(const uint8_t bytes[32], const char *text);

/* Writes 2 * size lower-case digits and a terminator. */
void cmill_hex_encode(char *text, const uint8_t *bytes, size_t size);

/* True if `text` is one or more digits of the base, up to 16, and their number fits. */
bool cmill_digits_decode(u256 *number, const char *text, int base);

enum { MAX_DECIMAL_DIGITS = 78 };
void cmill_decimal_encode(char text[MAX_DECIMAL_DIGITS + 1], u256 number);

/* Returns the number of bytes, or SIZE_MAX if `text` is not base58 or needs more than `capacity`.
 */
size_t cmill_base58_decode(uint8_t *bytes, size_t capacity, const char *text);

/* Standard alphabet, padded: 4 characters for every 3 bytes or fewer, and no terminator. */
void cmill_base64_encode(char *text, const void *bytes, size_t size);

/* Decodes up to the first character that is not of the standard alphabet, and returns the number of
 * bytes, which is at most three quarters of `size`. */
size_t cmill_base64_decode(void *bytes, const char *text, size_t size);

/* How many characters at the start of `text` are of the standard alphabet, which '=' is not. */
size_t cmill_base64_span(const char *text, size_t size);

#endif
