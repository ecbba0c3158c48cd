/* Ergo's self-test: short scans with known answers, which a device must pass before it is used. */
#include "ergo/table.h"
#include "format/codec.h"

static cmill_status expect_one_winner(cmill_context *context, const cmill_ergo_job *job,
                                      uint64_t nonce, const char *hit, cmill_run *run,
                                      cmill_error *error) {
    cmill_ergo_solution *solutions;
    size_t count;
    const cmill_status status = cmill_ergo_scan(context, NULL, job, &solutions, &count, run, error);
    const bool right =
        count == 1 && solutions->nonce == nonce && cmill_hex_equals(solutions->hit, hit);
    cmill_free(solutions);
    TRY(status);
    return cmill_expect(context, right, "list of winners", error);
}

/* The first scan must find the hit that AutolykosPowSchemeSpec in ergoplatform/ergo publishes. It
 * runs without a table, so only the CPU does it. The second scans the same message with a table of
 * 61 rows, and its answer was computed with Python's hashlib. */
static cmill_status test(cmill_context *context, cmill_run *run, cmill_error *error) {
    cmill_ergo_job job = {
        .struct_size = sizeof job, .height = 614400, .target = {0, 4}, .start = 0x3100, .count = 8};
    cmill_hex_decode(job.msg, sizeof job.msg,
                     "548c3e602a8f36f8f2738f5f643b02425038044d98543a51cabaa9785e7e864f");
    if (!context->pinned_queue)
        TRY(expect_one_winner(context, &job, 0x3105,
                              "0002fcb113fe65e5754959872dfdbffea0489bf830beb4961ddc0e9e66a1412a",
                              run, error));
    job.rows = 61;
    job.target[0] = 2;
    job.start = 0;
    job.count = 100;
    context->tuning.shard = 8 * sizeof(u256); /* This spreads the rows over all eight shards. */
    return expect_one_winner(context, &job, 47,
                             "0181247a42fdf5e7afc49b1ac4566f32b18538e0f20b9f476f8f04a579491e4e",
                             run, error);
}

const self_test cmill_ergo_self_test = {"ergo self-test", test};
