/* Tests the parts of the mine commands that need no server: Webcash's amounts, claim codes and work
 * units, and Ergo's addresses and nonces. */
#include "format/codec.h"
#include "mine/ergo/address.h"
#include "mine/ergo/nonces.h"
#include "mine/webcash/work.h"
#include "support.h"

TEST(amounts_are_read_exactly_or_not_at_all) {
    static const char *const pairs[][2] = {{"0", "0"},
                                           {"1.", "1"},
                                           {"100.50", "100.5"},
                                           {"1E-8", "0.00000001"},
                                           {"2e+5", "200000"},
                                           {"0.1000000000000", "0.1"},
                                           {"9.765625e-2", "0.09765625"},
                                           {"92233720368.54775807", "92233720368.54775807"}};
    int64_t amount;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        assert_true(parse_amount(pairs[i][0], &amount));
        assert_string_equal(format_amount(amount).text, pairs[i][1]);
    }
    static const char *const bad[] = {
        "", ".5", "-1", "1e", "1e-9", "0.000000011", "1,5", " 1", "1e999", "92233720368.54775808"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) assert_false(parse_amount(bad[i], &amount));
}

TEST(a_claim_is_known_by_the_hash_of_its_text) {
    public_claim claim;
    assert_true(parse_claim("1.0:secret:abc", &claim));
    assert_string_equal(
        format_public_claim(&claim).text, /* SHA-256 of "abc", from FIPS 180 */
        "e1:public:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    static const char *const bad[] = {"e0:secret:a", "e1:secret:", "e1:public:ab", "e1:other:a",
                                      "e1"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) assert_false(parse_claim(bad[i], &claim));
}

TEST(a_prefix_of_any_terms_is_whole_blocks) {
    const unit_secrets secrets = {{1}, {2}};
    for (int shift = 0; shift < 63; shift++) {
        const work_terms terms = {{256, INT64_MAX >> shift, INT64_MAX >> shift >> 1},
                                  INT64_MIN >> shift};
        preimage_text prefix;
        const size_t size = write_prefix(&prefix, &terms, &secrets);
        assert_true(size + CMILL_WEBCASH_TAIL_SIZE < sizeof prefix.text);
        assert_ok(cmill_webcash_prepare(prefix.text, size, &(cmill_webcash_unit){0}, &last_error));
    }
}

TEST(work_is_written_in_decimal) {
    char text[MAX_DECIMAL_DIGITS + 1];
    cmill_decimal_encode(text, (u256){0});
    assert_string_equal(text, "0");
    cmill_decimal_encode(text, (u256){{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}});
    assert_string_equal(
        text, "115792089237316195423570985008687907853269984665640564039457584007913129639935");
}

/* There is one address of each kind on each network. They come from sigma-rust's tests. */
TEST(any_one_wrong_character_spoils_an_address) {
    static const char *const addresses[] = {"9fRAWhdxEsTcdb8PhGNrZfwqa65zfkuYHAMmkQLcic1gdLSV5vA",
                                            "8UApt8czfFVuTgQmMwtsRBZ4nfWquNiSwCWUjMg",
                                            "4MQyML64GnzMxZgm",
                                            "3WvsT2Gm4EpsM9Pg18PdY6XyhNNMqXDsvJTbbf6ihLvAmSb7u5RN",
                                            "rbcrmKEYduUvADj9Ts3dSVSG27h54pgrq5fPuwB",
                                            "Ms7smJwLGbUAjuWQ"};
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        assert_ok(check_payout_address(addresses[i], &last_error));
        for (size_t at = 0; addresses[i][at]; at++) {
            char login[80];
            snprintf(login, sizeof login, "%s.rig", addresses[i]);
            login[at] = login[at] == '2' ? '3' : '2';
            assert_refused(check_payout_address(login, &last_error), "checksum");
        }
    }
}

/* This claims nonces from ranges that overlap, at both ends of the 64-bit range, and compares the
 * result with a plain table of the used ones. */
TEST(each_nonce_of_a_message_is_handed_out_once) {
    enum { SPAN = 300, MESSAGES = 2 };
    static nonce_history history;
    uint64_t seed = test_seed();
    for (int round = 0; round < 40; round++) {
        const uint64_t base = round % 2 ? UINT64_MAX - (SPAN - 1) : 0;
        bool used[MESSAGES][SPAN] = {0};
        for (int turn = 0; turn < 200; turn++) {
            const uint8_t msg[32] = {(uint8_t)random_below(&seed, MESSAGES), (uint8_t)round};
            const uint64_t low = random_below(&seed, SPAN),
                           high = low + random_below(&seed, SPAN - low);
            const uint64_t max_count = 1 + random_below(&seed, 20);
            uint64_t lowest = low, free_run = 0, first = 0;
            while (lowest <= high && used[msg[0]][lowest]) lowest++;
            while (lowest + free_run <= high && free_run < max_count &&
                   !used[msg[0]][lowest + free_run])
                used[msg[0]][lowest + free_run++] = true;
            assert_int_equal(claim_nonces(&history, msg, (nonce_range){base + low, base + high},
                                          max_count, &first),
                             free_run);
            if (free_run > 0) assert_int_equal(first, base + lowest);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(amounts_are_read_exactly_or_not_at_all),
        cmocka_unit_test(a_claim_is_known_by_the_hash_of_its_text),
        cmocka_unit_test(a_prefix_of_any_terms_is_whole_blocks),
        cmocka_unit_test(work_is_written_in_decimal),
        cmocka_unit_test(any_one_wrong_character_spoils_an_address),
        cmocka_unit_test(each_nonce_of_a_message_is_handed_out_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
