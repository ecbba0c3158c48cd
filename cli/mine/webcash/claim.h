/* Amounts and claim codes. None of this needs the miner's lock. */
#ifndef CMILL_CLI_MINE_WEBCASH_CLAIM_H
#define CMILL_CLI_MINE_WEBCASH_CLAIM_H

#include <stdbool.h>
#include <stdint.h>

enum { SECRET_SIZE = 32 };

/* An amount is a count of 1e-8 webcash. This reads a decimal, which may have an exponent, exactly:
 * it is false for one that is not a whole count below 2^63. */
bool parse_amount(const char *text, int64_t *amount);

typedef struct {
    char text[24];
} amount_text;

amount_text format_amount(int64_t amount);

/* What a server knows of a coin. */
typedef struct {
    int64_t amount;
    uint8_t hash[32]; /* of the secret's text */
} public_claim;

/* Reads e<amount>:secret:<text> or e<amount>:public:<hash>. */
bool parse_claim(const char *code, public_claim *claim);

typedef struct {
    char text[104];
} claim_code;

claim_code format_secret_claim(int64_t amount, const uint8_t secret[SECRET_SIZE]);
claim_code format_public_claim(const public_claim *claim);

/* Cuts out of a server's words whatever could be a secret, or a preimage that holds some. */
void hide_secrets(char *text);

#endif
