/* Compares each build of the Webcash, Ergo and Bittensor CPU kernels with the reference
 * implementation. */
#include "checks.h"

#include "bittensor/kernel.h"
#include "bittensor/reference.h"
#include "ergo/kernel.h"
#include "ergo/reference.h"
#include "os/memory.h"
#include "webcash/kernel.h"
#include "webcash/reference.h"

static void compare_webcash(cpu_features features, const cmill_webcash_unit *units,
                            size_t unit_count, uint32_t difficulty, uint32_t first,
                            uint32_t count) {
    webcash_best *bests = allocate(unit_count * sizeof *bests);
    for (size_t i = 0; i < unit_count; i++)
        bests[i] = (webcash_best){&units[i], difficulty, WEBCASH_NO_NONCE};
    const webcash_kernel *kernel = pick_kernel(cmill_webcash_builds, features);
    kernel->scan(bests, unit_count, first, count);
    for (size_t i = 0; i < unit_count; i++) {
        webcash_best expected = {&units[i], difficulty, WEBCASH_NO_NONCE};
        for (uint32_t nonce = first; nonce < first + count; nonce++) {
            const uint32_t zeros = cmill_webcash_reference(&units[i], nonce).zeros;
            if (zeros >= expected.zeros) {
                expected.zeros = zeros;
                expected.nonce = nonce;
            }
        }
        assert_int_equal(bests[i].nonce, expected.nonce);
        assert_int_equal(bests[i].zeros, expected.zeros);
    }
    free(bests);
}

/* Short ranges at a low difficulty have many ties, and let a nonce in every lane be the best. */
void check_webcash_ranges(cmill_context *context, uint64_t seed) {
    cmill_webcash_unit units[5];
    for (uint32_t trial = 0; trial < 1200; trial++) {
        random_bytes(units, sizeof units, &seed);
        const uint64_t prefix_size = trial % 7 ? 512 : 64 * (1 + random_below(&seed, 1ULL << 40));
        for (size_t i = 0; i < COUNT_OF(units); i++) units[i].prefix_size = prefix_size;
        const uint32_t count = 1 + (uint32_t)random_below(&seed, trial % 50 ? 70 : 2500);
        /* The trials visit each thousand of nonces in turn, often crossing into the next. The last
         * trials end at the very last nonce. */
        const uint64_t wanted = trial * 1000ULL + 999 - random_below(&seed, trial % 2 ? 40 : 1000);
        compare_webcash(context->features, units, 1 + trial % COUNT_OF(units),
                        (uint32_t)random_below(&seed, 6),
                        (uint32_t)min_u64(wanted, CMILL_WEBCASH_NONCES - count), count);
    }
}

/* The kernel computes only the first 32 bits of a digest. This hash, which was found by brute
 * force, has more zeros than that. */
void check_webcash_past_32_zeros(cmill_context *context, uint64_t seed) {
    enum { PREFIX_NUMBER = 27097, NONCE = 814276, ZEROS = 36 };
    char prefix[65];
    snprintf(prefix, sizeof prefix, "%064d", PREFIX_NUMBER);
    cmill_webcash_unit unit;
    assert_ok(cmill_webcash_prepare(prefix, 64, &unit, &last_error));
    assert_int_equal(cmill_webcash_reference(&unit, NONCE).zeros, ZEROS);
    for (uint32_t difficulty = 30; difficulty <= ZEROS + 1; difficulty++)
        compare_webcash(context->features, &unit, 1, difficulty,
                        NONCE - (uint32_t)random_below(&seed, 100), 100);
}

void check_ergo_rows(cmill_context *context, uint64_t seed) {
    for (size_t count = 1; count <= 2 * ERGO_GRAIN + 1; count += 4) {
        const uint32_t height = (uint32_t)next_random(&seed);
        uint32_t *indexes = allocate(count * sizeof *indexes);
        u256 *rows = allocate(count * sizeof *rows);
        random_bytes(indexes, count * sizeof *indexes, &seed);
        const ergo_kernel *kernel = pick_kernel(cmill_ergo_builds, context->features);
        kernel->rows(rows, height, indexes, count);
        for (size_t i = 0; i < count; i++) {
            uint8_t got[32], expected[32];
            u256_store_be(got, rows[i]);
            cmill_ergo_reference_row(expected, height, indexes[i]);
            assert_memory_equal(got, expected, sizeof got);
        }
        free(indexes);
        free(rows);
    }
}

enum { MEMO_SIZE = 4096 };

static void compare_hits(cpu_features features, const cmill_ergo_job *job, const u256 *table,
                         ergo_memo_entry *memo) {
    uint8_t(*hits)[32] = allocate(job->count * sizeof *hits);
    const ergo_kernel *kernel = pick_kernel(cmill_ergo_builds, features);
    kernel->hits(hits, job, table, job->start, job->count);
    for (size_t i = 0; i < job->count; i++) {
        uint8_t expected[32];
        cmill_ergo_reference_hit(expected, job, job->start + i, memo, MEMO_SIZE);
        assert_memory_equal(hits[i], expected, sizeof expected);
    }
    free(hits);
}

void check_ergo_hits(cmill_context *context, uint64_t seed) {
    static const uint32_t sizes[] = {1, 2, 3, 64, 257, 1U << 26, 2143944600, UINT32_MAX};
    static const uint64_t counts[] = {1, 7, 8, 9, 17, 33, 200};
    for (size_t size = 0; size < COUNT_OF(sizes); size++) {
        cmill_ergo_job job = {.height = (uint32_t)next_random(&seed),
                              .rows = sizes[size],
                              .start = next_random(&seed),
                              .count = 11};
        random_bytes(job.msg, sizeof job.msg, &seed);
        ergo_memo_entry *memo = calloc(MEMO_SIZE, sizeof *memo);
        assert_non_null(memo);
        compare_hits(context->features, &job, NULL, memo);
        if (job.rows <= MEMO_SIZE) {
            /* The table and the memo get the same invented rows. Limbs of all zeros or all ones
             * make carries ripple through the sum. */
            u256 *table = allocate(job.rows * sizeof *table);
            for (uint32_t i = 0; i < job.rows; i++) {
                for (size_t limb = 0; limb < 4; limb++)
                    table[i].limb[limb] =
                        random_below(&seed, 2) ? next_random(&seed) : random_below(&seed, 2) - 1;
                table[i].limb[3] >>= 8;
                memo[i].index_plus_one = i + 1;
                u256_store_be(memo[i].row, table[i]);
            }
            for (size_t i = 0; i < COUNT_OF(counts); i++) {
                job.count = counts[i];
                /* The range either crosses 2^32 or ends at 2^64. */
                job.start = i % 2 ? (1ULL << 32) - 5 : 0 - job.count;
                compare_hits(context->features, &job, table, memo);
            }
            free(table);
        }
        free(memo);
    }
}

/* Uses a table of mainnet's size. Only the rows that the tries need are written, so it takes little
 * real memory. */
void check_ergo_past_4_gib(cmill_context *context, uint64_t seed) {
    cmill_ergo_job job = {.height = 1400000,
                          .rows = cmill_ergo_rows(1400000),
                          .start = next_random(&seed),
                          .count = 9};
    pages memory;
    if (!cmill_pages_allocate(&memory, job.rows * sizeof(u256), false)) skip();
    u256 *table = (void *)memory.data;
    enum { ENTRIES = 1 << 20 };
    ergo_memo_entry *memo = calloc(ENTRIES, sizeof *memo);
    assert_non_null(memo);
    bool passed_4_gib = false;
    /* The memo shows which rows the reference needed. A second pass with another memo size finds
     * the rows that collided in the first. */
    for (size_t pass = 0; pass < 2; pass++) {
        uint8_t hit[32];
        for (size_t i = 0; i < job.count; i++)
            cmill_ergo_reference_hit(hit, &job, job.start + i, memo, ENTRIES - pass);
        for (const ergo_memo_entry *entry = memo; entry < memo + ENTRIES; entry++) {
            if (entry->index_plus_one) table[entry->index_plus_one - 1] = u256_load_be(entry->row);
            passed_4_gib |= entry->index_plus_one > 1U << 27;
        }
    }
    assert_true(passed_4_gib);
    compare_hits(context->features, &job, table, memo);
    free(memo);
    cmill_pages_release(&memory);
}

void check_bittensor_ranges(cmill_context *context, uint64_t seed) {
    enum { COUNT = 150 };
    const bittensor_kernel *kernel = pick_kernel(cmill_bittensor_builds, context->features);
    const uint64_t edges[] = {1 << 8, 1ULL << 32, 1ULL << 40, 7ULL << 48, 0, next_random(&seed)};
    for (size_t edge = 0; edge < COUNT_OF(edges); edge++) {
        uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE], seal[32];
        random_bytes(prefix, sizeof prefix, &seed);
        const uint64_t first = edges[edge] - 50 - random_below(&seed, 50);
        uint64_t tops[COUNT];
        for (size_t i = 0; i < COUNT; i++) {
            cmill_bittensor_reference(seal, prefix, first + i);
            tops[i] = load_le64(seal + 24);
        }
        for (size_t from = 0; from < COUNT; from++) {
            /* These two limits pin down the top word of each seal exactly. */
            assert_int_equal(kernel->scan(prefix, first + from, 1, tops[from]), 0);
            assert_int_equal(kernel->scan(prefix, first + from, 1, tops[from] - 1), 1);

            const uint64_t count = 1 + random_below(&seed, COUNT - from),
                           limit = UINT64_MAX / (1 + random_below(&seed, 80));
            uint64_t expected = 0;
            while (expected < count && tops[from + expected] > limit) expected++;
            assert_int_equal(kernel->scan(prefix, first + from, count, limit), expected);
        }
    }
}
