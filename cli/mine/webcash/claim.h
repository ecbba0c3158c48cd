/* Webcash amounts and claim codes. A claim code is the text that stands for a coin: its amount, and
 * either its secret or the hash of that. These functions need no lock. */
#ifndef CMILL_CLI_MINE_WEBCASH_CLAIM_H
#define CMILL_CLI_MINE_WEBCASH_CLAIM_H

#include <stdbool.h>
#include <stdint.h>

enum { SECRET_SIZE = 32 };

/* Parses a decimal, which may have an exponent, exactly into a count of 1e-8 webcash. Returns false
 * unless that is a whole number below 2^63. */
bool parse_amount(const char *text, int64_t *amount);

typedef struct {
    char text[24];
} amount_text;

/* Formats a count of 1e-8 webcash as a decimal with no trailing zeros. */
amount_text format_amount(int64_t amount);

/* What a server knows of a coin. */
typedef struct {
    int64_t amount;
    uint8_t hash[32]; /* of the secret's text */
} public_claim;

/* Parses e<amount>:secret:<text> or e<amount>:public:<hash>, and returns whether it is valid. */
bool parse_claim(const char *code, public_claim *claim);

typedef struct {
    char text[104];
} claim_code;

/* Returns e<amount>:secret:<hex>, with which the coin can be spent. */
claim_code format_secret_claim(int64_t amount, const uint8_t secret[SECRET_SIZE]);

/* Returns e<amount>:public:<hash>, with which it can only be looked up. */
claim_code format_public_claim(const public_claim *claim);

/* Replaces, in place, anything in a server's message that could be a secret or a preimage with
 * "[hidden]". */
void hide_secrets(char *text);

#endif
