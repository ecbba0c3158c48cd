/* Prints OpenSSL's rate on one thread at the hashing of one workload, as a number per second. */
#define OPENSSL_SUPPRESS_DEPRECATED /* only the old SHA-256 calls can resume from a midstate */
#include "base/util.h"
#include "os/clock.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    SHA256_CTX midstate;
    EVP_MD *algorithm;
    EVP_MD_CTX *hasher;
    uint8_t message[8200], digest[EVP_MAX_MD_SIZE];
} peer;

static bool digest(peer *self, const uint8_t *message, size_t size) {
    return EVP_DigestInit_ex(self->hasher, self->algorithm, NULL) &&
           EVP_DigestUpdate(self->hasher, message, size) &&
           EVP_DigestFinal_ex(self->hasher, self->digest, NULL);
}

/* Hashes one block, with no padding or comparing. No try can cost less than that. */
static bool webcash_try(peer *self) {
    SHA256_CTX state;
    memcpy(state.h, self->midstate.h, sizeof state.h);
    SHA256_Transform(&state, self->message);
    return true;
}

/* Hashes one try, from the first block's midstate. SHA3-256 costs the same as Keccak-256. */
static bool bittensor_try(peer *self) {
    SHA256_CTX state = self->midstate;
    uint8_t inner[SHA256_DIGEST_LENGTH];
    return SHA256_Update(&state, self->message, 131 - SHA256_CBLOCK) &&
           SHA256_Final(inner, &state) && digest(self, inner, sizeof inner);
}

/* Hashes one table row. BLAKE2b-512 costs the same as BLAKE2b-256. */
static bool ergo_row(peer *self) {
    return digest(self, self->message, sizeof self->message);
}

static double measure(bool (*step)(peer *self), const char *algorithm) {
    static peer self;
    self.algorithm = EVP_MD_fetch(NULL, algorithm, NULL);
    self.hasher = EVP_MD_CTX_new();
    bool working = self.algorithm && self.hasher && SHA256_Init(&self.midstate) &&
                   SHA256_Update(&self.midstate, self.message, SHA256_CBLOCK);
    const double started = monotonic_seconds();
    uint64_t steps = 0;
    while (working && (steps % 4096 || monotonic_seconds() - started < 1)) {
        memcpy(self.message, &steps, sizeof steps);
        working = step(&self);
        steps++;
    }
    const double rate = (double)steps / (monotonic_seconds() - started);
    EVP_MD_CTX_free(self.hasher);
    EVP_MD_free(self.algorithm);
    return working ? rate : 0;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name, *algorithm;
        bool (*step)(peer *self);
    } jobs[] = {{"webcash", "SHA256", webcash_try},
                {"bittensor", "SHA3-256", bittensor_try},
                {"ergo-table", "BLAKE2B-512", ergo_row}};
    for (size_t i = 0; i < COUNT_OF(jobs) && argc == 2; i++) {
        if (strcmp(argv[1], jobs[i].name) != 0) continue;
        const double rate = measure(jobs[i].step, jobs[i].algorithm);
        printf("%f\n", rate);
        return rate == 0;
    }
    fprintf(stderr, "usage: openssl_rates webcash|bittensor|ergo-table\n");
    return 2;
}
