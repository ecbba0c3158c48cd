/* Ergo's public calls that work on nonces: cmill_ergo_scan, cmill_ergo_hits and
 * cmill_ergo_verify. */
#include "base/sized.h"
#include "ergo/scan.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_MEMO_SIZE = 1 << 16,
    /* These costs are counted in BLAKE2b compressions. */
    ROW_COST = 65,
    TABLELESS_TRY_COST = 33 * ROW_COST + 3,
};

/* The rough speed of one CPU thread, for estimating whether a job is long enough to use a GPU. */
#define TRIES_PER_THREAD_SECOND 2e6

static cmill_status read_job(cmill_ergo_job *ours, const cmill_ergo_job *job, bool needs_target,
                             cmill_error *error) {
    TRY(SIZED_READ(ours, job, error));
    if (ours->rows == 0) ours->rows = cmill_ergo_rows(ours->height);
    if (needs_target && u256_is_zero(u256_load_be(ours->target)))
        return FAIL_INPUT(error, "the target is 0, which no hit is below; give at least 1");
    return CMILL_OK;
}

cmill_status cmill_ergo_verify(const cmill_ergo_job *job, uint64_t nonce, uint8_t hit[32],
                               bool *valid, cmill_error *error) {
    cmill_ergo_job ours;
    TRY(read_job(&ours, job, valid != NULL, error));
    REQUIRE_POINTER(hit, error);
    ergo_memo_entry memo = {0};
    cmill_ergo_reference_hit(hit, &ours, nonce, &memo, 1);
    if (valid) *valid = hit_wins(hit, ours.target);
    return CMILL_OK;
}

static cmill_status hits_lease(const void *state, work_lease *lease) {
    const ergo_scan *scan = state;
    scan->kernel->hits(scan->all_hits + lease->first, &scan->job, scan->host_rows,
                       scan->job.start + lease->first, lease->count);
    return CMILL_OK;
}

/* Computes up to CHUNK_TRIES hits with the CPU kernel, and keeps each winner once the reference has
 * confirmed it. */
static cmill_status scan_chunk(const ergo_scan *scan, const work_lease *lease, uint64_t first,
                               size_t count) {
    scan_scratch *scratch = lease->scratch;
    scan->kernel->hits(scratch->hits, &scan->job, scan->host_rows, first, count);
    for (size_t i = 0; i < count; i++) {
        if (!hit_wins(scratch->hits[i], scan->job.target)) continue;
        const cmill_ergo_solution winner = cmill_ergo_recompute(scan, lease, first + i);
        if (memcmp(winner.hit, scratch->hits[i], sizeof winner.hit) != 0)
            return FAIL_WRONG_ANSWER(lease->error, "hit");
        TRY(cmill_ergo_keep_if_winner(scan, lease, &winner));
    }
    return CMILL_OK;
}

static cmill_status scan_lease(const void *state, work_lease *lease) {
    const ergo_scan *scan = state;
    cmill_status status = CMILL_OK;
    for (uint64_t done = 0; done < lease->count && status == CMILL_OK; done += CHUNK_TRIES)
        status = scan_chunk(scan, lease, scan->job.start + lease->first + done,
                            min_u64(CHUNK_TRIES, lease->count - done));
    if (status != CMILL_OK) cmill_ergo_drop_lease_winners(lease);
    return status;
}

static cmill_status collect_lease(void *state, const work_lease *lease) {
    ergo_scan *scan = state;
    const solution_list *found = &((scan_scratch *)lease->scratch)->winners;
    const cmill_status status =
        cmill_ergo_append_solutions(&scan->winners, found->items, found->count, lease->error);
    cmill_ergo_drop_lease_winners(lease);
    return status;
}

static cmill_status check_range_and_table(const cmill_ergo_job *job, const cmill_ergo_table *table,
                                          cmill_error *error) {
    if (job->count == 0) return FAIL_INPUT(error, "the count is 0; give at least 1");
    if (job->count - 1 > UINT64_MAX - job->start)
        return FAIL_INPUT(error,
                          "start %016" PRIx64 " and count %" PRIu64
                          " pass the last nonce; give a count of at most %" PRIu64,
                          job->start, job->count, -job->start);
    if (table && (table->height != job->height || table->rows != job->rows))
        return FAIL_INPUT(error,
                          "the table has %" PRIu32 " rows for height %" PRIu32
                          "; build it with %" PRIu32 " for height %" PRIu32,
                          table->rows, table->height, job->rows, job->height);
    return CMILL_OK;
}

/* Returns whether building the whole table costs less than computing the rows of each try as they
 * are needed. */
static bool pays_for_table(const cmill_ergo_job *job, uint64_t tries) {
    return tries > (uint64_t)job->rows * ROW_COST / TABLELESS_TRY_COST;
}

/* Runs before the CPU starts to scan. The table may exist only on GPUs that have failed. In that
 * case it is built again on the host, if enough tries are left to pay for that. */
static cmill_status ready_cpu(api_call *call, void *state, uint64_t tries_left) {
    ergo_scan *scan = state;
    if (scan->table && !scan->host_rows && pays_for_table(&scan->job, tries_left))
        TRY(cmill_ergo_table_need_on_host(call, scan->table));
    scan->host_rows = host_rows(scan->table);
    return CMILL_OK;
}

/* Estimates how long one CPU thread would take. A table that is only on GPUs gives infinity, so
 * that they are chosen. */
static double seconds_on_cpu(const cmill_ergo_job *job, const cmill_ergo_table *table) {
    const double scan = (double)job->count / TRIES_PER_THREAD_SECOND;
    if (table) return host_rows(table) ? scan : INFINITY;
    const double rows_hashed =
        fmin(job->rows, (double)job->count * (double)TABLELESS_TRY_COST / (double)ROW_COST);
    return scan + rows_hashed / ROWS_PER_THREAD_SECOND;
}

/* Selects the devices, and decides which table they use: the caller's, a temporary one that is
 * returned in `own`, or none if the CPU takes part and the range is short. */
static cmill_status provide_table(api_call *call, ergo_scan *scan, cmill_ergo_table **own) {
    const cmill_ergo_job *job = &scan->job;
    TRY(cmill_devices_select(call, &cmill_ergo_self_test, seconds_on_cpu(job, scan->table)));
    if (scan->table) return cmill_ergo_copies_ensure_uploaded(call, scan->table);
    const bool pays = pays_for_table(job, job->count);
    if (call->devices & DEVICE_BIT(CPU_DEVICE) && !pays) {
        cmill_devices_keep(call, DEVICE_BIT(CPU_DEVICE));
        return CMILL_OK;
    }
    TRY(cmill_ergo_table_create(call->context, own, call->error));
    scan->table = *own;
    const cmill_status status = cmill_ergo_table_fill(call, *own, job->height, job->rows, pays);
    cmill_call_finish_setup(call);
    return status;
}

/* Provides a table, fills in the rest of `stage`, and runs it over the job's range. */
static cmill_status run_range(api_call *call, ergo_scan *scan, work_stage stage) {
    if (scan->table && scan->table->context != call->context)
        return FAIL_INPUT(call->error, "the table is another context's; scan it in that one");
    TRY(check_range_and_table(&scan->job, scan->table, call->error));
    /* Check the budget first, so that the call does not fail after a long table build. */
    TRY(cmill_require_budget(call->context, stage_min_memory(&stage), call->error));
    cmill_ergo_table *own = NULL;
    cmill_status status = provide_table(call, scan, &own);
    if (status == CMILL_OK) {
        scan->kernel = pick_kernel(cmill_ergo_builds, call->context->features);
        scan->host_rows = host_rows(scan->table);
        stage.name = "scanning";
        stage.unit = "hashes";
        stage.job_count = 1;
        stage.length = scan->job.count;
        stage.grain = scan->host_rows ? 4 * ERGO_GRAIN : ERGO_GRAIN;
        stage.state = scan;
        stage.ready_cpu = ready_cpu;
        status = cmill_stage_run(call, &stage);
    }
    cmill_ergo_table_destroy(own);
    return status;
}

static int by_nonce(const void *a, const void *b) {
    const uint64_t left = ((const cmill_ergo_solution *)a)->nonce,
                   right = ((const cmill_ergo_solution *)b)->nonce;
    return (left > right) - (left < right);
}

/* Returns the number of entries in each worker's memo. The memos get what is left of the memory
 * budget once every thread has its buffer of hits. */
static size_t choose_memo_size(const cmill_context *context, uint32_t rows) {
    const uint64_t share = context->budget / context->threads;
    const uint64_t left = share - min_u64(share, sizeof(scan_scratch) + CACHE_LINE);
    return max_u64(min_u64(left / sizeof(ergo_memo_entry), min_u64(rows, MAX_MEMO_SIZE)), 1);
}

static cmill_status scan_job(api_call *call, const cmill_ergo_table *table,
                             const cmill_ergo_job *job, cmill_ergo_solution **solutions,
                             size_t *solution_count) {
    REQUIRE_POINTER(solutions, call->error);
    REQUIRE_POINTER(solution_count, call->error);
    ergo_scan scan = {.table = table};
    TRY(read_job(&scan.job, job, true, call->error));
    scan.memo_size = choose_memo_size(call->context, scan.job.rows);
    const work_stage stage = {.scratch_size =
                                  sizeof(scan_scratch) + scan.memo_size * sizeof(ergo_memo_entry),
                              .work = scan_lease,
                              .collect = collect_lease,
                              .gpu = &cmill_ergo_scan_gpu_work};
    const cmill_status status = run_range(call, &scan, stage);
    if (status != CMILL_OK && status != CMILL_CANCELLED) {
        free(scan.winners.items);
        return status;
    }
    if (scan.winners.count)
        qsort(scan.winners.items, scan.winners.count, sizeof **solutions, by_nonce);
    *solutions = scan.winners.items;
    *solution_count = scan.winners.count;
    call->run.checked = CMILL_CHECKED_ALL;
    return status;
}

cmill_status cmill_ergo_scan(cmill_context *context, const cmill_ergo_table *table,
                             const cmill_ergo_job *job, cmill_ergo_solution **solutions,
                             size_t *solution_count, cmill_run *run, cmill_error *error) {
    if (solutions) *solutions = NULL;
    if (solution_count) *solution_count = 0;
    api_call call;
    TRY(cmill_call_begin(&call, context, run, error));
    return cmill_call_end(&call, scan_job(&call, table, job, solutions, solution_count));
}

static cmill_status list_hits(api_call *call, const cmill_ergo_table *table,
                              const cmill_ergo_job *job, uint8_t *hits) {
    REQUIRE_POINTER(hits, call->error);
    ergo_scan scan = {.table = table, .all_hits = (uint8_t(*)[32])hits};
    TRY(read_job(&scan.job, job, false, call->error));
    const cmill_status status =
        run_range(call, &scan, (work_stage){.work = hits_lease, .gpu = &cmill_ergo_hits_gpu_work});
    call->run.checked = cmill_devices_checked(call);
    return status;
}

cmill_status cmill_ergo_hits(cmill_context *context, const cmill_ergo_table *table,
                             const cmill_ergo_job *job, uint8_t *hits, cmill_run *run,
                             cmill_error *error) {
    api_call call;
    TRY(cmill_call_begin(&call, context, run, error));
    return cmill_call_end(&call, list_hits(&call, table, job, hits));
}
