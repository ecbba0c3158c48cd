/* Compares the plain references with OpenSSL, libsodium and published answers. */
#include "support.h"

#include "assign/reference.h"
#include "bittensor/reference.h"
#include "hash/blake2b.h"
#include "hash/keccak.h"
#include "hash/sha256.h"
#include "integrate/reference.h"
#include "webcash/reference.h"

#include <openssl/evp.h>
#include <sodium.h>

static void assert_openssl_agrees(const uint8_t *digest, const EVP_MD *kind, const void *data,
                                  size_t size) {
    uint8_t expected[EVP_MAX_MD_SIZE];
    unsigned length;
    assert_int_equal(EVP_Digest(data, size, expected, &length, kind, NULL), 1);
    assert_memory_equal(digest, expected, length);
}

TEST(hashes_match_openssl_and_libsodium_at_every_length) {
    assert_true(sodium_init() >= 0);
    uint64_t seed = test_seed();
    uint8_t data[600], digest[64], expected[32];
    for (size_t size = 0; size <= sizeof data; size++) {
        random_bytes(data, size, &seed);
        cmill_sha256(digest, data, size);
        assert_openssl_agrees(digest, EVP_sha256(), data, size);
        cmill_keccak256(digest, data, size, KECCAK_SHA3_PAD);
        assert_openssl_agrees(digest, EVP_sha3_256(), data, size);
        cmill_blake2b(digest, 64, data, size);
        assert_openssl_agrees(digest, EVP_blake2b512(), data, size);
        cmill_blake2b(digest, 32, data, size);
        crypto_generichash_blake2b(expected, sizeof expected, data, size, NULL, 0);
        assert_memory_equal(digest, expected, sizeof expected);
    }
}

TEST(webcash_reference_hashes_prefix_and_tail) {
    char preimage[128 + CMILL_WEBCASH_TAIL_SIZE + 1];
    memset(preimage, 'Q', 128);
    cmill_webcash_unit unit;
    assert_ok(cmill_webcash_prepare(preimage, 128, &unit, &last_error));
    for (uint32_t nonce = 0; nonce < CMILL_WEBCASH_NONCES; nonce += 999) {
        char ending[16];
        snprintf(ending, sizeof ending, "%06u}", nonce);
        EVP_EncodeBlock((uint8_t *)preimage + 128, (const uint8_t *)ending, 7);
        const cmill_webcash_find find = cmill_webcash_reference(&unit, nonce);
        assert_memory_equal(find.tail, preimage + 128, sizeof find.tail);
        assert_openssl_agrees(find.hash, EVP_sha256(), preimage, sizeof preimage - 1);
    }
}

TEST(webcash_counts_zeros_through_every_byte) {
    for (uint32_t zeros = 0; zeros <= 256; zeros++) {
        uint8_t hash[32] = {0};
        if (zeros < 256) hash[zeros / 8] = (uint8_t)(0xff >> zeros % 8);
        assert_int_equal(cmill_webcash_zeros(hash), zeros);
    }
}

/* The schedule in ergoplatform/ergo's AutolykosPowScheme. */
TEST(ergo_table_grows_on_schedule) {
    static const uint32_t sizes[][2] = {
        {0, 67108864},        {614399, 67108864},    {614400, 70464240},      {665600, 73987410},
        {1843200, 227251815}, {4198400, 2143944600}, {UINT32_MAX, 2143944600}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_int_equal(cmill_ergo_rows(sizes[i][0]), sizes[i][1]);
}

TEST(ergo_reproduces_published_hits) {
    static const struct {
        uint32_t height;
        uint64_t nonce;
        const char *msg, *hit;
    } published[] = {
        /* ergoplatform/ergo, AutolykosPowSchemeSpec.scala */
        {614400, 0x3105, "548c3e602a8f36f8f2738f5f643b02425038044d98543a51cabaa9785e7e864f",
         "0002fcb113fe65e5754959872dfdbffea0489bf830beb4961ddc0e9e66a1412a"},
        /* A testnet share in leifjacky/erg-gominer-demo's README */
        {4738, 0xd7eb83fe00239534,
         "b15c08abeb302e990330fda83cbf7835a2172bbfbd8542796fb4255c1aaf4bde",
         "000079d2cfe14668445d1d78eb4fedf6676ae5c762260b0f1132752d84236b27"},
        /* The mainnet block at this height */
        {1821899, 0x421f5cc7dee7c0b6,
         "7a9ca95b15f6af2d06177d7422aac89dfe94b0aa929d0883d6b5bd7d97b33047",
         "0000000000008067ae9f092c51931a805918f0eced19ce7ba2681ff93c703b5f"},
    };
    for (size_t i = 0; i < COUNT_OF(published); i++) {
        cmill_ergo_job job = {.struct_size = sizeof job, .height = published[i].height};
        from_hex(job.msg, published[i].msg);
        from_hex(job.target, published[i].hit);
        uint8_t hit[32];
        bool valid;
        assert_ok(cmill_ergo_verify(&job, published[i].nonce, hit, &valid, &last_error));
        assert_hex(hit, published[i].hit);
        assert_false(valid); /* equality loses */
        job.target[31]++;
        assert_ok(cmill_ergo_verify(&job, published[i].nonce, hit, &valid, &last_error));
        assert_true(valid);
    }
}

/* RaoFoundation/subtensor, sdk/bittensor-core/src/pow/mod.rs */
TEST(bittensor_reproduces_published_seals) {
    uint8_t fields[3][32], prefix[CMILL_BITTENSOR_PREFIX_SIZE], seal[32];
    for (int i = 0; i < 3; i++) memset(fields[i], i + 1, 32);
    assert_ok(cmill_bittensor_prepare(1, fields[0], fields[1], fields[2], prefix, &last_error));
    cmill_bittensor_reference(seal, prefix, 0);
    assert_hex(seal, "7cdaced691a70795a7656ad9b76ef2c16b961686a14a790bcb22eed6226ef103");
    cmill_bittensor_reference(seal, prefix, 1);
    assert_hex(seal, "c2291b632879447b6fe0785b0f25b5151c85a7e07df23a7860cf029e8a03f466");
    cmill_bittensor_reference(seal, prefix, UINT64_MAX);
    assert_hex(seal, "69f1aef50783893195365b4fb62a4745085c31fee525a0984bc20301ab377aaf");
}

TEST(bittensor_limit_is_inclusive_and_little_endian) {
    uint8_t seal[32];
    memset(seal, 0x55, sizeof seal); /* (2^256 - 1) / 3 */
    assert_true(cmill_bittensor_seal_wins(seal, 3));
    seal[0]++;
    assert_false(cmill_bittensor_seal_wins(seal, 3));
    seal[31]--;
    assert_true(cmill_bittensor_seal_wins(seal, 3));
}

/* The addresses are from polkascan/py-scale-codec, test/test_ss58.py, or made from its first. */
TEST(ss58_addresses_are_read_or_refused) {
    uint8_t key[32];
    assert_ok(cmill_bittensor_parse_key("5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY", key,
                                        &last_error));
    assert_hex(key, "d43593c715fdd31c61141abd04a99fd6822c8558854ccde39a5684e7a56da27d");
    assert_ok(cmill_bittensor_parse_key("r6Gr4gaMP8TsjhFbqvZhv3YvnasugLiRJpzpRHifsqqG18UXa", key,
                                        &last_error));
    assert_hex(key, "88f01441682a17b52d6ae12d1a5670cf675fd254897efabaa5069eb3a701ab73");

    static const char *const refused[][2] = {
        {"5GoKvZWG5ZPYL1WUovuHW3zJBWBP5eT8CbqjdRY4Q6iMaQub", "checksum"},
        {"5g1axYPrdA2VeKsqmz8WKpa8f3n4T9ou8Qv3f8BaeheH3ApS", "reserved"},
        {"4pbsSkWcBaYoFHrKJZp5fDVUKbqSYD9dhZZGvpp3vQ5ysVs5ybV", "not the address of an account"},
        {"5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQ", "47 characters"},
        {"5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcN0HGKutQY", "character 41"},
        {"0xd435", "4 hex digits"},
        {"0xd43z", "not hex"},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_refused(cmill_bittensor_parse_key(refused[i][0], key, &last_error), refused[i][1]);
}

static void assert_integral(cmill_rule rule, const double *y, size_t count, double dx,
                            double expected) {
    assert_true(fabs(cmill_integrate_reference(rule, y, count, dx) - expected) <=
                1e-15 * fabs(expected));
}

TEST(integrate_reference_is_exact_where_its_rules_are) {
    static const double cubes[] = {0, 1, 8, 27, 64, 125, 216};
    assert_integral(CMILL_RULE_SIMPSON13, cubes, 7, 1, 324);
    assert_integral(CMILL_RULE_SIMPSON38, cubes, 7, -0.5, -162);
    assert_integral(CMILL_RULE_TRAPEZOID, cubes, 3, 2, 10);
    /* As SciPy's simpson gives them. */
    assert_integral(CMILL_RULE_SIMPSON, cubes, 4, 1, 20.5);
    assert_integral(CMILL_RULE_SIMPSON, cubes, 6, 1, 156.5);
    assert_integral(CMILL_RULE_SIMPSON, cubes, 2, 1, 0.5);
    assert_integral(CMILL_RULE_SIMPSON, cubes + 1, 1, 1, 0);
}

TEST(assign_reference_follows_the_rule) {
    static const float centroids[][2] = {{NAN, 0}, {1, 0}, {1, 0}, {0, 1}, {INFINITY, 0}};
    assert_int_equal(cmill_assign_reference((float[]){1, 0}, (const float *)centroids, 5, 2), 1);
    assert_int_equal(cmill_assign_reference((float[]){-1, -0.5F}, (const float *)centroids, 5, 2),
                     3);
    assert_int_equal(cmill_assign_reference((float[]){0, 0}, (const float *)centroids, 5, 2), 1);
    assert_int_equal(cmill_assign_reference((float[]){NAN, 1}, (const float *)centroids, 5, 2), 0);
    /* In index order the 1 is lost before the large terms cancel. */
    assert_true(cmill_assign_score((float[]){1, 1, 1}, (float[]){0x1p60F, 1, -0x1p60F}, 3) == 0);
    assert_true(cmill_assign_score((float[]){1, 1, 1}, (float[]){0x1p60F, -0x1p60F, 1}, 3) == 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hashes_match_openssl_and_libsodium_at_every_length),
        cmocka_unit_test(webcash_reference_hashes_prefix_and_tail),
        cmocka_unit_test(webcash_counts_zeros_through_every_byte),
        cmocka_unit_test(ergo_table_grows_on_schedule),
        cmocka_unit_test(ergo_reproduces_published_hits),
        cmocka_unit_test(bittensor_reproduces_published_seals),
        cmocka_unit_test(bittensor_limit_is_inclusive_and_little_endian),
        cmocka_unit_test(ss58_addresses_are_read_or_refused),
        cmocka_unit_test(integrate_reference_is_exact_where_its_rules_are),
        cmocka_unit_test(assign_reference_follows_the_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
