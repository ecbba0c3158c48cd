/* Shows that the checks can fail. This file defines the portable kernels itself, so the linker
 * takes these and not the library's. They give the reference's answers until a fault is set. */
#include "support.h"

#include "assign/codebook.h"
#include "assign/reference.h"
#include "bittensor/kernel.h"
#include "bittensor/reference.h"
#include "call/context.h"
#include "ergo/kernel.h"
#include "ergo/reference.h"
#include "integrate/kernel.h"
#include "webcash/kernel.h"
#include "webcash/reference.h"

typedef enum {
    HONEST,
    WEBCASH_BOASTS,
    WEBCASH_STRAYS,
    WEBCASH_SILENT,
    ERGO_BAD_ROWS,
    ERGO_BOASTS,
    ERGO_SILENT,
    BITTENSOR_BOASTS,
    BITTENSOR_SILENT,
    INTEGRAL_DRIFTS,
    PLAID_WRONG_CODE,
    PLAID_WILD_CODE,
} fault_kind;

static fault_kind fault;
static cmill_context *context;

static void scan_webcash(webcash_best *bests, size_t unit_count, uint32_t first, uint32_t count) {
    if (fault == WEBCASH_SILENT) return;
    if (fault == WEBCASH_STRAYS) first += count;
    for (webcash_best *best = bests; best < bests + unit_count; best++)
        for (uint32_t nonce = first; nonce < first + count; nonce++) {
            uint32_t zeros = cmill_webcash_reference(best->unit, nonce).zeros;
            if (fault == WEBCASH_BOASTS) zeros++;
            if (zeros >= best->zeros) {
                best->zeros = zeros;
                best->nonce = nonce;
            }
        }
}

static void ergo_rows(u256 *rows, uint32_t height, const uint32_t *indexes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint8_t row[32];
        cmill_ergo_reference_row(row, height, indexes[i]);
        rows[i] = u256_load_be(row);
        if (fault == ERGO_BAD_ROWS && indexes[i] == 60) rows[i].limb[0] ^= 1;
    }
}

static void ergo_hits(uint8_t (*hits)[32], const cmill_ergo_job *job, const u256 *table,
                      uint64_t first, size_t count) {
    (void)table;
    ergo_memo_entry memo[64] = {0};
    for (size_t i = 0; i < count; i++) {
        cmill_ergo_reference_hit(hits[i], job, first + i, memo, COUNT_OF(memo));
        if (fault == ERGO_BOASTS || fault == ERGO_SILENT)
            memset(hits[i], fault == ERGO_BOASTS ? 0 : 0xff, 8);
    }
}

static uint64_t scan_bittensor(const uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE], uint64_t first,
                               uint64_t count, uint64_t top_limit) {
    if (fault == BITTENSOR_SILENT) return count;
    for (uint64_t i = 0; i < count; i++) {
        uint8_t seal[32];
        cmill_bittensor_reference(seal, prefix, first + i);
        if (load_le64(seal + 24) <= top_limit || fault == BITTENSOR_BOASTS) return i;
    }
    return count;
}

static void sum_f64(double sums[ACCUMULATORS], const void *samples, size_t strips) {
    memset(sums, 0, ACCUMULATORS * sizeof *sums);
    for (size_t i = 0; i < strips * STRIP_SAMPLES; i++)
        sums[i % ACCUMULATORS] += ((const double *)samples)[i];
}

static void sum_f32(double sums[ACCUMULATORS], const void *samples, size_t strips) {
    memset(sums, 0, ACCUMULATORS * sizeof *sums);
    for (size_t i = 0; i < strips * STRIP_SAMPLES; i++)
        sums[i % ACCUMULATORS] += ((const float *)samples)[i];
    if (fault == INTEGRAL_DRIFTS) sums[5] += 1e-7;
}

static uint64_t no_scratch(size_t width, size_t centroids, size_t rows) {
    (void)width;
    (void)centroids;
    (void)rows;
    return 0;
}

static cmill_status assign_rows(assign_batch *batch) {
    const cmill_plaid_codebook *codebook = batch->codebook;
    for (size_t i = 0; i < batch->pending_count; i++) {
        const size_t row = batch->pending[i];
        batch->codes[row] =
            cmill_assign_reference(batch->rows + row * codebook->width, codebook->centroids,
                                   codebook->count, codebook->width);
        if (row == 3 && fault == PLAID_WRONG_CODE) batch->codes[row] ^= 1;
        if (row == 3 && fault == PLAID_WILD_CODE) batch->codes[row] ^= 1 << 20;
    }
    batch->pending_count = 0;
    return CMILL_OK;
}

static float rough_score(const float *a, const float *b, size_t width) {
    return (float)cmill_assign_score(a, b, width);
}

static void subtract_plainly(float *to, const float *rows, const int64_t *codes, size_t count,
                             const cmill_plaid_codebook *codebook) {
    const size_t width = codebook->width;
    for (size_t i = 0; i < count * width; i++)
        to[i] = rows[i] - centroid_of(codebook, (size_t)codes[i / width])[i % width];
}

const webcash_kernel cmill_webcash_kernel_portable = {scan_webcash};
const ergo_kernel cmill_ergo_kernel_portable = {ergo_rows, ergo_hits};
const bittensor_kernel cmill_bittensor_kernel_portable = {scan_bittensor};
const integrate_kernel cmill_integrate_kernel_portable = {.sum_f32 = sum_f32, .sum_f64 = sum_f64};
const assign_kernel cmill_assign_kernel_portable = {.tile_rows = 8,
                                                    .bytes = {.levels = 127, .balance = 0.01},
                                                    .scratch_size = no_scratch,
                                                    .dot = cmill_assign_score,
                                                    .rough_dot = rough_score,
                                                    .subtract_centroids = subtract_plainly,
                                                    .score_tiles = assign_rows,
                                                    .score_rows = assign_rows};

TEST(each_fault_is_caught_by_the_check_meant_for_it) {
    static const struct {
        fault_kind fault;
        const char *message;
    } cases[] = {
        /* Caught by the call itself, in any job. */
        {WEBCASH_BOASTS, "webcash self-test: cpu gave a wrong hash"},
        {ERGO_BAD_ROWS, "ergo self-test: cpu gave a wrong table row"},
        {ERGO_BOASTS, "ergo self-test: cpu gave a wrong hit"},
        {BITTENSOR_BOASTS, "bittensor self-test: cpu gave a wrong seal"},
        {PLAID_WILD_CODE, "plaid self-test: cpu gave a wrong code"},
        /* Caught only by known answers. */
        {WEBCASH_SILENT, "webcash self-test: cpu gave a wrong nonce"},
        {ERGO_SILENT, "ergo self-test: cpu gave a wrong list"},
        {BITTENSOR_SILENT, "bittensor self-test: cpu gave a wrong nonce"},
        {INTEGRAL_DRIFTS, "integrate self-test: cpu gave a wrong integral"},
        {PLAID_WRONG_CODE, "plaid self-test: cpu gave a wrong code"},
    };
    fault = HONEST;
    assert_ok(cmill_device_selftest(context, 0, &last_error));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fault = cases[i].fault;
        assert_fails(cmill_device_selftest(context, 0, &last_error), CMILL_ERROR_DEVICE,
                     cases[i].message);
    }
}

TEST(a_true_find_outside_its_lease_is_refused) {
    const cmill_webcash_unit unit = {.prefix_size = 64};
    const cmill_webcash_job job = {
        .struct_size = sizeof job, .units = &unit, .unit_count = 1, .count = 10};
    cmill_webcash_find find;
    fault = WEBCASH_STRAYS;
    assert_fails(cmill_webcash_scan(context, &job, &find, NULL, &last_error), CMILL_ERROR_DEVICE,
                 "wrong nonce");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_is_caught_by_the_check_meant_for_it),
        cmocka_unit_test(a_true_find_outside_its_lease_is_refused),
    };
    context = make_context(1, 0);
    context->features = CPU_PORTABLE;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cmill_context_destroy(context);
    return failures;
}
