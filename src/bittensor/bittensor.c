/* Bittensor's public calls: laying out a challenge's prefix, scanning for a winning nonce, and
 * verifying a seal. */
#include "base/bytes.h"
#include "base/sized.h"
#include "bittensor/reference.h"
#include "bittensor/scan.h"

/* The rough speed of one CPU thread, for estimating whether a job is long enough to use a GPU. */
#define HASHES_PER_THREAD_SECOND 5e6

/* A prefix is this label followed by four fields, at the byte offsets below. */
#define LABEL "subtensor-pow-register-v1"
enum { NETUID_AT = sizeof LABEL - 1, BLOCK_HASH_AT = 27, HOTKEY_AT = 59, COLDKEY_AT = 91 };

static cmill_status check_prefix(const uint8_t *prefix, cmill_error *error) {
    REQUIRE_POINTER(prefix, error);
    if (memcmp(prefix, LABEL, NETUID_AT) != 0)
        return FAIL_INPUT(error, "the prefix does not begin with " LABEL
                                 "; make it with cmill_bittensor_prepare");
    if (!prefix[NETUID_AT] && !prefix[NETUID_AT + 1])
        return FAIL_INPUT(
            error, "netuid 0 is the root network, which takes no proof of work; give a subnet's");
    return CMILL_OK;
}

static cmill_status check_difficulty(uint64_t difficulty, cmill_error *error) {
    return difficulty ? CMILL_OK : FAIL_INPUT(error, "the difficulty is 0; give at least 1");
}

cmill_status cmill_bittensor_prepare(uint16_t netuid, const uint8_t block_hash[32],
                                     const uint8_t hotkey[32], const uint8_t coldkey[32],
                                     uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE],
                                     cmill_error *error) {
    REQUIRE_POINTER(block_hash, error);
    REQUIRE_POINTER(hotkey, error);
    REQUIRE_POINTER(coldkey, error);
    REQUIRE_POINTER(prefix, error);
    memcpy(prefix, LABEL, NETUID_AT);
    memcpy(prefix + NETUID_AT, &netuid, sizeof netuid);
    memcpy(prefix + BLOCK_HASH_AT, block_hash, 32);
    memcpy(prefix + HOTKEY_AT, hotkey, 32);
    memcpy(prefix + COLDKEY_AT, coldkey, 32);
    return check_prefix(prefix, error);
}

cmill_status cmill_bittensor_verify(const cmill_bittensor_job *job, uint64_t nonce,
                                    uint8_t seal[32], bool *valid, cmill_error *error) {
    cmill_bittensor_job ours;
    TRY(SIZED_READ(&ours, job, error));
    TRY(check_prefix(ours.prefix, error));
    REQUIRE_POINTER(seal, error);
    if (valid) TRY(check_difficulty(ours.difficulty, error));
    cmill_bittensor_reference(seal, ours.prefix, nonce);
    if (valid) *valid = cmill_bittensor_seal_wins(seal, ours.difficulty);
    return CMILL_OK;
}

/* Scans a lease on the CPU. The kernel compares only the top 64 bits of each seal, so each nonce at
 * which it stops is only a candidate, which the reference then checks in full. A winner shortens
 * the lease, which ends the loop. */
static cmill_status scan_lease(const void *state, work_lease *lease) {
    const bittensor_scan *scan = state;
    const cmill_bittensor_job *job = &scan->job;
    const uint64_t first = job->start + lease->first;
    const uint64_t top_limit = top_word_limit(job);
    cmill_bittensor_find *find = lease->scratch;
    for (uint64_t done = 0; done < lease->count; done++) {
        done += scan->kernel->scan(job->prefix, first + done, lease->count - done, top_limit);
        if (done >= lease->count) break;
        cmill_bittensor_reference(find->seal, job->prefix, first + done);
        if (load_le64(find->seal + 24) > top_limit) return FAIL_WRONG_ANSWER(lease->error, "seal");
        claim_if_winner(job, lease, done);
    }
    return CMILL_OK;
}

/* Keeps a lease's winner if it is the earliest so far. The scheduler still finishes all the leases
 * before it, so the one that remains is the first of the whole range. */
static cmill_status collect_lease(void *state, const work_lease *lease) {
    bittensor_scan *scan = state;
    const cmill_bittensor_find *find = lease->scratch;
    cmill_bittensor_find *first = scan->first_winner;
    const uint64_t start = scan->job.start;
    if (lease->is_last && (!first->found || find->nonce - start < first->nonce - start))
        *first = *find;
    return CMILL_OK;
}

/* Runs a short scan, so that cmill_race_kernels can time a build. */
static void try_kernel(const void *kernel) {
    static const uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE];
    ((const bittensor_kernel *)kernel)->scan(prefix, 0, 192, 0);
}

static cmill_status scan_job(api_call *call, const cmill_bittensor_job *job,
                             cmill_bittensor_find *find) {
    bittensor_scan scan = {.first_winner = find};
    TRY(SIZED_READ(&scan.job, job, call->error));
    TRY(check_prefix(scan.job.prefix, call->error));
    TRY(check_difficulty(scan.job.difficulty, call->error));
    if (scan.job.count == 0) return FAIL_INPUT(call->error, "the count is 0; give at least 1");
    REQUIRE_POINTER(find, call->error);
    memset(find, 0, sizeof *find);
    const double tries = (double)min_u64(scan.job.count, scan.job.difficulty);
    const double seconds = tries / HASHES_PER_THREAD_SECOND;
    TRY(cmill_devices_select(call, &cmill_bittensor_self_test, seconds));
    scan.kernel =
        cmill_race_kernels(cmill_bittensor_builds, call->context->features, try_kernel, seconds);

    const work_stage stage = {.name = "scanning",
                              .unit = "hashes",
                              .job_count = 1,
                              .length = scan.job.count,
                              .grain = 1024,
                              .scratch_size = sizeof *find,
                              .state = &scan,
                              .work = scan_lease,
                              .collect = collect_lease,
                              .gpu = &cmill_bittensor_gpu_work};
    const cmill_status status = cmill_stage_run(call, &stage);
    if (status != CMILL_OK && status != CMILL_CANCELLED) return status;
    call->run.checked = CMILL_CHECKED_ALL;
    /* If a winner was found and every nonce before it was tried, the answer is complete, so the
     * call succeeds even if it was cancelled. */
    return find->found && find->nonce - scan.job.start < call->run.done ? CMILL_OK : status;
}

cmill_status cmill_bittensor_scan(cmill_context *context, const cmill_bittensor_job *job,
                                  cmill_bittensor_find *find, cmill_run *run, cmill_error *error) {
    api_call call;
    TRY(cmill_call_begin(&call, context, run, error));
    return cmill_call_end(&call, scan_job(&call, job, find));
}
