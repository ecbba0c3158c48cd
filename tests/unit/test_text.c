/* Tests how numbers, times, encodings and the names of columns are read from text. */
#include "support.h"
#include "table/column_name.h"
#include "table/number_text.h"
#include "table/time_text.h"

#include <time.h>

static powers_of_ten powers;

static text_span span_of(const char *text) {
    return (text_span){text, strlen(text)};
}

static number_form read_number(const char *text, char mark, double *value) {
    char padded[1200] = "";
    snprintf(padded, sizeof padded, "%s", text);
    return cmill_number_read(&powers, span_of(padded), mark, value);
}

static void expect_as_strtod(const char *text) {
    double ours;
    const double theirs = strtod(text, NULL);
    if (read_number(text, '.', &ours) != A_NUMBER || load_le64(&ours) != load_le64(&theirs))
        fail_msg("%s was read as %a, not %a", text, ours, theirs);
}

TEST(numbers_round_as_strtod_does) {
    uint64_t seed = test_seed();
    char text[1100];
    for (int i = 0; i < 60000; i++) {
        double value;
        store_le64(&value, next_random(&seed));
        if (!isfinite(value) || !isfinite(nextafter(fabs(value), INFINITY))) continue;
        if (i % 2) value = ldexp(frexp(value, &(int){0}), (int)random_below(&seed, 140) - 70);
        snprintf(text, sizeof text, i % 4 == 1 ? "%.*f" : "%.*e", (int)random_below(&seed, 24),
                 value);
        expect_as_strtod(text);
        /* Try the point halfway to the next double, as nearly as this many digits can give it. */
        const long double tie = ((long double)value + nextafter(value, 2 * value)) / 2;
        snprintf(text, sizeof text, "%.*Le", i % 50 ? 16 + i % 7 : 1000, tie);
        expect_as_strtod(text);
        if (i % 50) continue;
        strchr(text, 'e')[-1] = '1';
        expect_as_strtod(text);
    }
    static const char *const edges[] = {"-0",
                                        "0e999999999999",
                                        "1e999999999999",
                                        "1e-999999999999",
                                        "9007199254740993",
                                        "4.9e-324",
                                        "2.4e-324",
                                        "1.7976931348623158e308",
                                        "1.7976931348623159e308",
                                        "18446744073709551616",
                                        "9999999999999999999",
                                        "000000000000000000000001.5",
                                        "+.5",
                                        "5."};
    for (size_t i = 0; i < COUNT_OF(edges); i++) expect_as_strtod(edges[i]);
}

TEST(numbers_have_other_spellings) {
    static const struct {
        const char *text;
        char mark;
        number_form form;
        double value;
    } cases[] = {
        {"1.5D+03", '.', A_NUMBER, 1500},
        {"1,5d-1", ',', A_NUMBER, 0.15},
        {"0.25-100", '.', A_NUMBER, 0.25e-100},
        {"\xe2\x88\x92"
         "2",
         0, A_NUMBER, -2},
        {"1,234.5", '.', A_NUMBER, 1234.5},
        {"1.234.567", ',', A_NUMBER, 1234567},
        {"1\xc2\xa0"
         "234,5",
         ',', A_NUMBER, 1234.5},
        {"12'345", 0, A_NUMBER, 12345},
        {"1,234", '.', A_NUMBER_IF_GROUPED, 1234},
        {"1,234", ',', A_NUMBER, 1.234},
        {"-Infinity", 0, A_NUMBER, -INFINITY},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double value;
        assert_int_equal(read_number(cases[i].text, cases[i].mark, &value), cases[i].form);
        assert_true(value == cases[i].value);
    }
    static const char *const others[] = {
        "",      "-",      ".",    "e5",    "1e",     "1e+",      "1.2.3",
        "0x10",  "1 2",    "1,5",  "0,234", "1,2345", "1234,567", "1,234,56",
        "1-100", "1.5-10", "12 V", "5%",    "--1",    "nano",     "1_000"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_int_equal(read_number(others[i], '.', &(double){0}), NOT_A_NUMBER);
}

static double seconds_of(const char *text) {
    moment time, epoch;
    assert_true(time_read(span_of(text), &time));
    assert_true(time_read(span_of("1970-01-01"), &epoch));
    return (double)(time.seconds - epoch.seconds) + time.fraction;
}

TEST(times_agree_with_the_calendar) {
    uint64_t seed = test_seed();
    for (int i = 0; i < 5000; i++) {
        const time_t time = (time_t)random_below(&seed, 30000000000) - 15000000000;
        char text[40];
        strftime(text, sizeof text, i % 2 ? "%Y-%m-%d %H:%M:%S" : "%Y%m%dT%H%M%SZ",
                 gmtime_r(&time, &(struct tm){0}));
        assert_true(seconds_of(text) == (double)time);
    }
    assert_true(seconds_of("1970-01-01T05:30:01,25+05:30") == 1.25);
    assert_true(seconds_of("1969-12-31T23:00 -0100") == 0);
    assert_true(seconds_of("1970-02") == 31 * 86400);
    assert_true(seconds_of("1970-01-01 10:00:00 PM") == 22 * 3600);
    assert_true(cmill_time_read_in(span_of("01/02/2024"), ANY_ORDER, &(moment){0}).is_ambiguous);
    static const char *const others[] = {"2023-02-29",
                                         "1900-02-29",
                                         "2024-13-01",
                                         "10:30",
                                         "2024-01-01T",
                                         "2024-01-01 25:00",
                                         "2024-01-01 13:00:00 PM",
                                         "2024-01-01T10:00+1",
                                         "2024"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(time_read(span_of(others[i]), &(moment){0}));
}

static const char *unlabelled_to_utf8(const char *text) {
    static char utf8[100];
    conversion work = {
        .from = text, .from_end = text + strlen(text), .to = utf8, .to_end = utf8 + sizeof utf8};
    text_converter converter = {0};
    assert_int_equal(cmill_unlabelled_convert(&converter, &work, NULL), CMILL_OK);
    cmill_converter_close(&converter);
    *work.to = '\0';
    return utf8;
}

TEST(each_unlabelled_field_is_utf8_or_windows_1252) {
    static const char *const cases[][2] = {
        {"é€😀", "é€😀"},
        {"\xe9\x80", "é€"},
        {"é;\xe9;é", "é;é;é"},
        {"Ma\xdf\xb2 \xb5", "Maß² µ"}, /* its first two such bytes would pass for UTF-8 */
        {BYTE_ORDER_MARK "\xe9", BYTE_ORDER_MARK "é"},
        {"\x81\x8d\x8f\x90\x9d", "\xc2\x81\xc2\x8d\xc2\x8f\xc2\x90\xc2\x9d"},
        /* These would be overlong forms, a surrogate and a code point that is too large. */
        {"\xc1\xbf,\xe0\x80\xbf,\xf0\x80\x80\xbf", "Á¿,à€¿,ð€€¿"},
        {"\xed\xbf\xbf,\xf4\xbf\xbf\xbf", "í¿¿,ô¿¿¿"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(unlabelled_to_utf8(cases[i][0]), cases[i][1]);
}

TEST(an_invalid_byte_is_found_wherever_it_lies) {
    static const char *const valid[] = {"a", "é", "€", "\xe0\xa4\x95", "😀"};
    static const char *const invalid[] = {"\xb0",         "\xc3",         "\xc1\xbf",
                                          "\xe2\x82",     "\xe0\x80\xbf", "\xed\xa0\x80",
                                          "\xf0\x9f\x98", "\xff"};
    uint64_t seed = test_seed();
    for (int round = 0; round < 20000; round++) {
        char text[1600];
        const size_t kinds = 1 + random_below(&seed, COUNT_OF(valid));
        size_t size = 0;
        for (uint64_t left = random_below(&seed, 300); left > 0; left--)
            size += (size_t)snprintf(text + size, 5, "%s", valid[random_below(&seed, kinds)]);
        assert_ptr_equal(cmill_utf8_valid_end(text, text + size), text + size);
        const char *fault = text + size;
        size += (size_t)snprintf(text + size, sizeof text - size, "%s%*s",
                                 invalid[random_below(&seed, COUNT_OF(invalid))],
                                 (int)random_below(&seed, 300), "");
        assert_ptr_equal(cmill_utf8_valid_end(text, text + size), fault);
    }
}

/* Returns the strictest rule under which the names match, or CASE_RULE_COUNT. */
static case_rule strictest_match(const char *a, const char *b) {
    case_rule rule = SAME_CASE;
    while (rule < CASE_RULE_COUNT && !cmill_names_match(span_of(a), span_of(b), rule)) rule++;
    return rule;
}

TEST(names_match_across_encodings_and_cases) {
    assert_int_equal(strictest_match("a \"b\"", "a\t\"\"b\"\""), SAME_CASE);
    assert_int_equal(strictest_match("Stärke", "stärKE"), EITHER_CASE);
    assert_int_equal(strictest_match("Stärke", "Starke"), CASE_RULE_COUNT);
#ifdef HAVE_UTF8PROC
    const char *name = "Température €";
    assert_int_equal(strictest_match(name, unlabelled_to_utf8("Temp\xe9rature\xa0\x80")),
                     SAME_CASE);
    assert_int_equal(strictest_match(name, "Tempe\xcc\x81rature €"), SAME_CASE);
    assert_int_equal(strictest_match(name, "Temperature €"), CASE_RULE_COUNT);
    assert_int_equal(strictest_match(name, unlabelled_to_utf8("TEMP\xc9RATURE \x80")), EITHER_CASE);
    assert_int_equal(strictest_match("sıcaklık", "SICAKLIK"), EITHER_CASE);
    assert_int_equal(strictest_match("Größe", "GRÖSSE"), FOLDED_CASE);
    assert_int_equal(strictest_match("m²", "m2"), CASE_RULE_COUNT);
#endif
}

int main(void) {
    cmill_powers_of_ten_fill(&powers);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_round_as_strtod_does),
        cmocka_unit_test(numbers_have_other_spellings),
        cmocka_unit_test(times_agree_with_the_calendar),
        cmocka_unit_test(each_unlabelled_field_is_utf8_or_windows_1252),
        cmocka_unit_test(an_invalid_byte_is_found_wherever_it_lies),
        cmocka_unit_test(names_match_across_encodings_and_cases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
