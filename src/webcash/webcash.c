/* Webcash's public calls: preparing a work unit, scanning its nonces, and verifying a preimage. */
#include "base/sized.h"
#include "format/codec.h"
#include "hash/sha256.h"
#include "webcash/gpu_layout.h"
#include "webcash/reference.h"
#include "webcash/scan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The rough speed of one CPU thread, for estimating whether a job is long enough to use a GPU. */
#define HASHES_PER_THREAD_SECOND 5e7

static cmill_status fail_not_base64(const char *what, const char *text, size_t at,
                                    cmill_error *error) {
    return FAIL_INPUT(error,
                      "character %zu of the %s ('%.*s') is not base64; use A-Z, a-z, 0-9, + and /",
                      at + 1, what, text[at] ? 1 : 4, text[at] ? text + at : "\\x00");
}

cmill_status cmill_webcash_prepare(const char *prefix, size_t size, cmill_webcash_unit *unit,
                                   cmill_error *error) {
    REQUIRE_POINTER(prefix, error);
    REQUIRE_POINTER(unit, error);
    const size_t span = cmill_base64_span(prefix, size);
    if (span < size && prefix[span] != '=') return fail_not_base64("prefix", prefix, span, error);
    if (span < size || size == 0 || size % SHA256_BLOCK)
        return FAIL_INPUT(
            error,
            "the prefix has %zu characters%s, but needs a multiple of 64 with no '='; "
            "pad its JSON to a multiple of 48 bytes before encoding it",
            size, span < size ? " and padding" : "");
    cmill_sha256_midstate(unit->midstate, prefix, size);
    unit->prefix_size = size;
    return CMILL_OK;
}

cmill_status cmill_webcash_verify(const char *preimage, size_t size, uint8_t hash[32],
                                  uint32_t *zeros, cmill_error *error) {
    REQUIRE_POINTER(preimage, error);
    REQUIRE_POINTER(hash, error);
    REQUIRE_POINTER(zeros, error);
    size_t unpadded = size;
    while (unpadded > 0 && size - unpadded < 2 && preimage[unpadded - 1] == '=') unpadded--;
    const size_t span = cmill_base64_span(preimage, unpadded);
    if (span < unpadded) return fail_not_base64("preimage", preimage, span, error);
    if (size == 0 || size % 4)
        return FAIL_INPUT(
            error,
            "the preimage has %zu characters, but base64 comes in fours; give all of it, "
            "with any '=' at its end",
            size);
    cmill_sha256(hash, preimage, size);
    *zeros = cmill_webcash_zeros(hash);
    return CMILL_OK;
}

static cmill_status scan_lease(const void *state, work_lease *lease) {
    const webcash_scan *scan = state;
    scan->kernel->scan(clear_lease_bests(scan, lease), group_size(scan, lease->job),
                       first_nonce(scan, lease), (uint32_t)lease->count);
    return CMILL_OK;
}

/* Merges the bests of a finished lease into those of the scan. */
static cmill_status collect_lease(void *state, const work_lease *lease) {
    webcash_scan *scan = state;
    webcash_best *bests = group_bests(scan, lease->job);
    const webcash_best *found = lease->scratch;
    const size_t units = group_size(scan, lease->job);
    for (size_t i = 0; i < units; i++) {
        if (found[i].nonce == WEBCASH_NO_NONCE) continue;
        if (found[i].nonce - first_nonce(scan, lease) >= lease->count)
            return FAIL_WRONG_ANSWER(lease->error, "nonce");
        keep_better(&bests[i], found[i].zeros, found[i].nonce);
    }
    return CMILL_OK;
}

static int by_prefix_size(const void *a, const void *b) {
    const uint64_t left = ((const webcash_best *)a)->unit->prefix_size;
    const uint64_t right = ((const webcash_best *)b)->unit->prefix_size;
    return (left > right) - (left < right);
}

/* Sorts the units by prefix size, and divides them into groups of one size with at most
 * WEBCASH_GROUP_UNITS units each. Returns the number of groups. */
static size_t form_groups(webcash_scan *scan) {
    const size_t count = scan->job.unit_count;
    webcash_best *bests = scan->bests;
    for (size_t i = 0; i < count; i++)
        bests[i] = (webcash_best){&scan->job.units[i], 0, WEBCASH_NO_NONCE};
    qsort(bests, count, sizeof *bests, by_prefix_size);
    size_t groups = 0;
    for (size_t i = 0, start = 0; i < count; i++)
        if (i == 0 || i - start == WEBCASH_GROUP_UNITS ||
            by_prefix_size(&bests[i], &bests[start]) != 0) {
            start = i;
            scan->group_starts[groups++] = start;
        }
    scan->group_starts[groups] = count;
    return groups;
}

/* Fills in the caller's finds with the reference, and fails if a kernel's count of zeros was
 * wrong. */
static cmill_status recompute_finds(api_call *call, const webcash_scan *scan,
                                    cmill_webcash_find *finds) {
    for (size_t i = 0; i < scan->job.unit_count; i++) {
        const webcash_best *best = &scan->bests[i];
        cmill_webcash_find *find = &finds[best->unit - scan->job.units];
        if (best->nonce == WEBCASH_NO_NONCE) continue;
        *find = cmill_webcash_reference(best->unit, best->nonce);
        if (find->zeros != best->zeros || find->zeros < scan->job.difficulty)
            return FAIL_WRONG_ANSWER(call->error, "hash");
    }
    call->run.checked = CMILL_CHECKED_ALL;
    return CMILL_OK;
}

/* Copies the caller's job to `ours`, validates it, and fills in the default count. */
static cmill_status read_job(cmill_webcash_job *ours, const cmill_webcash_job *job,
                             cmill_error *error) {
    TRY(SIZED_READ(ours, job, error));
    if (!ours->units || ours->unit_count == 0)
        return FAIL_INPUT(error, "there are no work units; give at least one");
    for (size_t i = 0; i < ours->unit_count; i++) {
        const uint64_t size = ours->units[i].prefix_size;
        if (size == 0 || size % SHA256_BLOCK || size >> 60)
            return FAIL_INPUT(
                error, "unit %zu has prefix_size %" PRIu64 "; give its bytes, a multiple of 64", i,
                size);
    }
    if (ours->difficulty > 256)
        return FAIL_INPUT(error, "difficulty %" PRIu64 " is too high; give 0 to 256",
                          ours->difficulty);
    if (ours->start >= CMILL_WEBCASH_NONCES || ours->count > CMILL_WEBCASH_NONCES - ours->start)
        return FAIL_INPUT(error,
                          "start %" PRIu64 " and count %" PRIu64
                          " pass the last nonce, 999999; shorten the range",
                          ours->start, ours->count);
    if (ours->count == 0) ours->count = CMILL_WEBCASH_NONCES - ours->start;
    return CMILL_OK;
}

static cmill_status run_scan(api_call *call, webcash_scan *scan, cmill_webcash_find *finds) {
    const work_stage stage = {.name = "scanning",
                              .unit = "hashes",
                              .job_count = form_groups(scan),
                              .length = scan->job.count,
                              .grain = (uint64_t)8 * WEBCASH_GRAIN,
                              .scratch_size = WEBCASH_GROUP_UNITS * sizeof(webcash_best),
                              .state = scan,
                              .weight = group_size,
                              .work = scan_lease,
                              .collect = collect_lease,
                              .gpu = &cmill_webcash_gpu_work};
    const cmill_status status = cmill_stage_run(call, &stage);
    if (status == CMILL_OK || status == CMILL_CANCELLED) TRY(recompute_finds(call, scan, finds));
    return status;
}

/* Runs a small version of a mining batch, so that cmill_race_kernels can time a build. */
static void try_kernel(const void *kernel) {
    static const cmill_webcash_unit unit = {.prefix_size = SHA256_BLOCK};
    webcash_best bests[64];
    for (size_t i = 0; i < COUNT_OF(bests); i++)
        bests[i] = (webcash_best){&unit, 32, WEBCASH_NO_NONCE};
    ((const webcash_kernel *)kernel)->scan(bests, COUNT_OF(bests), 0, WEBCASH_GRAIN);
}

static cmill_status scan_job(api_call *call, const cmill_webcash_job *job,
                             cmill_webcash_find *finds) {
    webcash_scan scan = {0};
    TRY(read_job(&scan.job, job, call->error));
    REQUIRE_POINTER(finds, call->error);
    const double hashes = (double)scan.job.count * (double)scan.job.unit_count;
    memset(finds, 0, scan.job.unit_count * sizeof *finds);
    const double seconds = hashes / HASHES_PER_THREAD_SECOND;
    TRY(cmill_devices_select(call, &cmill_webcash_self_test, seconds));
    scan.kernel =
        cmill_race_kernels(cmill_webcash_builds, call->context->features, try_kernel, seconds);
    scan.bests = calloc(scan.job.unit_count, sizeof *scan.bests);
    scan.group_starts = calloc(scan.job.unit_count + 1, sizeof *scan.group_starts);
    const cmill_status status = scan.bests && scan.group_starts
                                    ? run_scan(call, &scan, finds)
                                    : FAIL_MEMORY(call->error, "the work units");
    free(scan.bests);
    free(scan.group_starts);
    return status;
}

cmill_status cmill_webcash_scan(cmill_context *context, const cmill_webcash_job *job,
                                cmill_webcash_find *finds, cmill_run *run, cmill_error *error) {
    api_call call;
    TRY(cmill_call_begin(&call, context, run, error));
    return cmill_call_end(&call, scan_job(&call, job, finds));
}
