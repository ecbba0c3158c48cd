/* Tests the parts of device handling that need no device: finding duplicate cards, parsing the
 * tuning, the work queue and the sample of results to check. */
#include "support.h"

#include "gpu/duplicates.h"
#include "gpu/tuning.h"
#include "scheduler/sample.h"
#include "scheduler/work_queue.h"

enum { OPENCL, WEBGPU, AMD = 0x1002, NVIDIA = 0x10de };

typedef struct {
    size_t backend;
    gpu_info info;
} listed;

static uint64_t distinct(const listed *cards, size_t count) {
    card_listing listings[8];
    for (size_t i = 0; i < count; i++)
        listings[i] = (card_listing){&cards[i].info, cards[i].backend};
    return cmill_distinct_cards(listings, count);
}

/* Returns a bit for the first listing of each real card among the arguments. */
#define DISTINCT(...) distinct((listed[]){__VA_ARGS__}, COUNT_OF(((listed[]){__VA_ARGS__})))

static listed card(size_t backend, uint32_t vendor, const char *name, const char *pci) {
    listed made = {backend, {.vendor_id = vendor}};
    snprintf(made.info.name, sizeof made.info.name, "%s", name);
    snprintf(made.info.pci, sizeof made.info.pci, "%s", pci);
    return made;
}

TEST(one_card_in_two_runtimes_counts_once) {
    assert_int_equal(DISTINCT(card(OPENCL, AMD, "gfx1100", "0000:03:00.0"),
                              card(WEBGPU, AMD, "RX 7900", "0000:03:00.0")),
                     0x1);
    assert_int_equal(
        DISTINCT(card(OPENCL, AMD, "gfx1100", ""), card(WEBGPU, AMD, "RX 7900", "0000:03:00.0")),
        0x1);
    /* A matching name is stronger evidence than a matching vendor, so WebGPU adds the card that
     * OpenCL lacks. */
    assert_int_equal(DISTINCT(card(OPENCL, AMD, "RX 7900", ""), card(WEBGPU, AMD, "780M", ""),
                              card(WEBGPU, AMD, "RX 7900", "")),
                     0x3);
}

TEST(different_cards_are_never_merged) {
    assert_int_equal(DISTINCT(card(OPENCL, NVIDIA, "4090", ""), card(OPENCL, NVIDIA, "4090", ""),
                              card(WEBGPU, NVIDIA, "4090", ""), card(WEBGPU, NVIDIA, "4090", "")),
                     0x3);
    assert_int_equal(DISTINCT(card(OPENCL, NVIDIA, "4090", "0000:01:00.0"),
                              card(WEBGPU, NVIDIA, "4090", "0000:02:00.0")),
                     0x3);
    assert_int_equal(DISTINCT(card(OPENCL, NVIDIA, "4090", ""), card(WEBGPU, AMD, "780M", "")),
                     0x3);
    assert_int_equal(DISTINCT({OPENCL, {.software = true}}, card(WEBGPU, 0, "", "")), 0x2);
}

TEST(a_card_whose_domain_is_guessed_still_finds_its_duplicate) {
    listed guessed = card(OPENCL, AMD, "gfx942", "0000:03:00.0");
    guessed.info.pci_domain_is_guessed = true;
    const listed in_domain_1 = card(WEBGPU, AMD, "MI300", "0001:03:00.0");
    assert_int_equal(DISTINCT(guessed, in_domain_1), 0x1);
    assert_int_equal(
        DISTINCT(guessed, guessed, in_domain_1, card(WEBGPU, AMD, "MI300", "0000:03:00.0")), 0x3);
    assert_int_equal(DISTINCT(guessed, card(WEBGPU, AMD, "MI300", "0001:04:00.0")), 0x3);
    assert_int_equal(DISTINCT(guessed, card(WEBGPU, NVIDIA, "4090", "0000:03:00.0"), in_domain_1),
                     0x3);
    assert_int_equal(DISTINCT(card(OPENCL, AMD, "gfx942", "0000:03:00.0"), in_domain_1), 0x3);
}

TEST(tuning_names_what_is_wrong) {
    gpu_tuning tuning;
    assert_ok(cmill_tuning_parse(&tuning, "launch=5, group=64,,launch=7", &last_error));
    assert_true(tuning.launch == 7 && tuning.group == 64 && tuning.launch_ms == 20);
    assert_refused(cmill_tuning_parse(&tuning, "group=100", &last_error), "64, 128 or 256");
    assert_refused(cmill_tuning_parse(&tuning, "launch", &last_error), "launch needs");
    assert_refused(cmill_tuning_parse(&tuning, "piece=1e3", &last_error), "piece needs");
    assert_refused(cmill_tuning_parse(&tuning, "shard=99999999999999999999", &last_error),
                   "shard needs");
    assert_refused(cmill_tuning_parse(&tuning, "lunch=1", &last_error), "'lunch'");
}

TEST(work_that_is_given_back_is_leased_again_exactly_once) {
    enum { JOBS = 3, LENGTH = 500 };
    uint64_t seed = test_seed();
    work_queue queue = cmill_work_queue_open(&(work_stage){.job_count = JOBS, .length = LENGTH});
    uint8_t visits[JOBS][LENGTH] = {0};
    work_range held[20] = {0};
    /* Each of 20 workers does a random part of its lease, gives back the rest and takes another. */
    bool busy = true;
    while (busy) {
        busy = false;
        for (work_range *range = held; range < held + COUNT_OF(held); range++) {
            const uint64_t kept = random_below(&seed, range->count + 1);
            for (uint64_t i = 0; i < kept; i++) visits[range->job][range->first + i]++;
            assert_true(cmill_work_queue_give_back(
                &queue, (work_range){range->job, range->first + kept, range->count - kept}));
        }
        for (work_range *range = held; range < held + COUNT_OF(held); range++) {
            work_lease lease = {0};
            const lease_request request = {
                .units = random_below(&seed, 99), .grain = 4, .max_steps = 40, .share = 2};
            if (cmill_work_queue_take(&queue, &request, &lease)) busy = true;
            assert_true(lease.count <= 40);
            *range = (work_range){lease.job, lease.first, lease.count};
        }
    }
    for (size_t i = 0; i < sizeof visits; i++) assert_int_equal(visits[i / LENGTH][i % LENGTH], 1);
    cmill_work_queue_close(&queue);
}

TEST(a_sample_has_both_ends_and_can_reach_everything) {
    enum { COUNT = 100, DRAWS = 8, TRIALS = 1000 };
    gpu_session session = {.context = &(cmill_context){0}, .seed = test_seed()};
    int times_drawn[COUNT] = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        check_sample sample = start_sample(&session, COUNT, DRAWS);
        for (size_t i = 0; i < COUNT; i++)
            if (is_sampled(&sample, i)) times_drawn[i]++;
    }
    assert_true(times_drawn[0] == TRIALS && times_drawn[COUNT - 1] == TRIALS);
    for (size_t i = 1; i + 1 < COUNT; i++) assert_in_range(times_drawn[i], 30, 150);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_card_in_two_runtimes_counts_once),
        cmocka_unit_test(different_cards_are_never_merged),
        cmocka_unit_test(a_card_whose_domain_is_guessed_still_finds_its_duplicate),
        cmocka_unit_test(tuning_names_what_is_wrong),
        cmocka_unit_test(work_that_is_given_back_is_leased_again_exactly_once),
        cmocka_unit_test(a_sample_has_both_ends_and_can_reach_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
