/* Parses and formats Webcash amounts and claim codes, using only integer arithmetic. */
#include "mine/webcash/claim.h"

#include "format/codec.h"
#include "hash/sha256.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DECIMALS = 8, UNITS_IN_A_WEBCASH = 100000000, MAX_AMOUNT_LENGTH = 100 };

static bool parse_exponent(const char *text, long *exponent) {
    *exponent = 0;
    if (!*text) return true;
    if (*text != 'e' && *text != 'E') return false;
    const char *digits = text + 1;
    if (*digits == '+' || *digits == '-') digits++;
    const size_t count = strspn(digits, DECIMAL_DIGITS);
    if (count == 0 || count > 3 || digits[count]) return false;
    *exponent = strtol(text + 1, NULL, 10);
    return true;
}

/* Appends a decimal digit to a number, and returns false if that overflows. */
static bool append_digit(int64_t *number, int digit) {
    return !__builtin_mul_overflow(*number, 10, number) &&
           !__builtin_add_overflow(*number, digit, number);
}

bool parse_amount(const char *text, int64_t *amount) {
    const size_t whole_digits = strspn(text, DECIMAL_DIGITS);
    const char *end = text + whole_digits;
    if (*end == '.') end += 1 + strspn(end + 1, DECIMAL_DIGITS);
    long exponent;
    if (whole_digits == 0 || end - text > MAX_AMOUNT_LENGTH || !parse_exponent(end, &exponent))
        return false;
    /* This many digits make up the count of 1e-8 webcash. Any after them must be zeros. */
    long digits_left = (long)whole_digits + exponent + DECIMALS;
    *amount = 0;
    for (const char *at = text; at < end; at++) {
        if (*at == '.') continue;
        if (digits_left > 0) {
            if (!append_digit(amount, *at - '0')) return false;
            digits_left--;
        } else if (*at != '0') {
            return false;
        }
    }
    for (; digits_left > 0; digits_left--)
        if (!append_digit(amount, 0)) return false;
    return true;
}

amount_text format_amount(int64_t amount) {
    amount_text number;
    char *end = number.text + snprintf(number.text, sizeof number.text, "%" PRId64 ".%08" PRId64,
                                       amount / UNITS_IN_A_WEBCASH, amount % UNITS_IN_A_WEBCASH);
    while (end[-1] == '0') end--;
    if (end[-1] == '.') end--;
    *end = '\0';
    return number;
}

bool parse_claim(const char *code, public_claim *claim) {
    static const char secret[] = ":secret:", public[] = ":public:";
    if (*code == 'e') code++;
    const size_t length = strcspn(code, ":");
    char amount[MAX_AMOUNT_LENGTH + 1];
    if (length > MAX_AMOUNT_LENGTH) return false;
    memcpy(amount, code, length);
    amount[length] = '\0';
    if (!parse_amount(amount, &claim->amount) || claim->amount == 0) return false;
    code += length;
    if (strncmp(code, public, strlen(public)) == 0)
        return cmill_hex_decode(claim->hash, sizeof claim->hash, code + strlen(public));
    if (strncmp(code, secret, strlen(secret)) != 0) return false;
    code += strlen(secret);
    cmill_sha256(claim->hash, code, strlen(code));
    return *code != '\0';
}

static claim_code format_claim(int64_t amount, const char *kind, const uint8_t bytes[32]) {
    claim_code code;
    const int used =
        snprintf(code.text, sizeof code.text, "e%s:%s:", format_amount(amount).text, kind);
    cmill_hex_encode(code.text + used, bytes, 32);
    return code;
}

claim_code format_secret_claim(int64_t amount, const uint8_t secret[SECRET_SIZE]) {
    return format_claim(amount, "secret", secret);
}

claim_code format_public_claim(const public_claim *claim) {
    return format_claim(claim->amount, "public", claim->hash);
}

void hide_secrets(char *text) {
    /* A run of base64 characters this long is taken for a secret, since no word is so long. */
    enum { MIN_HIDDEN_LENGTH = 24 };
    static const char mark[] = {'[', 'h', 'i', 'd', 'd', 'e', 'n', ']'};
    const char *from = text, *end = text + strlen(text);
    while (from < end) {
        const size_t run = cmill_base64_span(from, (size_t)(end - from));
        const bool is_hidden = run >= MIN_HIDDEN_LENGTH;
        const size_t taken = run ? run : 1, kept = is_hidden ? sizeof mark : taken;
        memmove(text, is_hidden ? mark : from, kept);
        text += kept;
        from += taken;
    }
    *text = '\0';
}
