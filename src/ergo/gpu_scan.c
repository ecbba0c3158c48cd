/* Runs Ergo nonces on a GPU: launches scan.gpu for each lease, and checks what it returns. The
 * first half finds winners, for cmill_ergo_scan. The second outputs every hit, for
 * cmill_ergo_hits. */
#include "ergo/gpu_layout.h"
#include "ergo/scan.h"
#include "scheduler/sample.h"
#include "scheduler/winners.h"

extern const gpu_kernel cmill_ergo_scan_gpu;

enum { HITS = 0, HIT_SIZE = 32 };
enum { RANDOM_RUNS_CHECKED = 2 };

static struct ergo_scan_params params_for(const ergo_scan *scan, const gpu_session *session,
                                          const work_lease *lease) {
    const cmill_ergo_job *job = &scan->job;
    return (struct ergo_scan_params){.msg0 = load_le64(job->msg),
                                     .msg1 = load_le64(job->msg + 8),
                                     .msg2 = load_le64(job->msg + 16),
                                     .msg3 = load_le64(job->msg + 24),
                                     .first = job->start + lease->first,
                                     .count = (uint32_t)lease->count,
                                     .rows = job->rows,
                                     .shard_rows = (uint32_t)session->shards->shard_items};
}

/* Returns a launch with the table's shards as its first buffers. The kernel always takes
 * ERGO_SHARDS of them, so the first stands in for any that the table lacks. */
static gpu_launch launch_for(const gpu_session *session, const work_lease *lease) {
    gpu_launch launch = {.kernel = &cmill_ergo_scan_gpu,
                         .groups = groups_for(session, lease->count)};
    for (size_t i = 0; i < ERGO_SHARDS; i++)
        launch.buffers[i] = session->shards->buffers[i < session->shards->count ? i : 0];
    return launch;
}

/* ---- Winners ---- */

/* Returns the top 32 bits of the target. The kernel lists every try whose hit starts with at most
 * this. */
static uint32_t word_limit(const ergo_scan *scan) {
    return load_be32(scan->job.target);
}

static cmill_status start_scan(const void *state, gpu_session *session) {
    const ergo_scan *scan = state;
    TRY(cmill_session_use_copy(session, scan->table->copies));
    const buffer_need need = winners_need(session);
    return cmill_session_allocate_buffers(session, search_shape(session, word_limit(scan)), &need,
                                          1, 0);
}

static cmill_status submit_scan(const void *state, gpu_session *session, gpu_slot *slot,
                                work_lease *lease) {
    const ergo_scan *scan = state;
    struct ergo_scan_params params = params_for(scan, session, lease);
    const cmill_ergo_solution planted =
        cmill_ergo_recompute(scan, lease, params.first + pick_planted(session, slot, lease->count));
    params.winners = cmill_winners_reset(session, slot, load_be32(planted.hit), word_limit(scan));
    cmill_winners_launch(session, slot, launch_for(session, lease), &params, sizeof params);
    return CMILL_OK;
}

/* Recomputes each try that the kernel listed with the reference, and keeps those that win. */
static cmill_status finish_scan(const void *state, gpu_session *session, gpu_slot *slot,
                                work_lease *lease) {
    const ergo_scan *scan = state;
    const listed_try *tries;
    size_t count;
    cmill_status status =
        cmill_winners_read(session, slot, lease, word_limit(scan), &tries, &count);
    for (size_t i = 0; status == CMILL_OK && i < count; i++) {
        const cmill_ergo_solution truth =
            cmill_ergo_recompute(scan, lease, scan->job.start + lease->first + tries[i].index);
        if (load_be32(truth.hit) == tries[i].word)
            status = cmill_ergo_keep_if_winner(scan, lease, &truth);
        else
            status = FAIL_GPU_ANSWER(lease->error, "hash");
    }
    if (status != CMILL_OK) cmill_ergo_drop_lease_winners(lease);
    return status;
}

const gpu_work cmill_ergo_scan_gpu_work = {
    .start = start_scan, .submit = submit_scan, .finish = finish_scan, .is_revocable = false};

/* ---- Every hit ---- */

static cmill_status start_hits(const void *state, gpu_session *session) {
    const ergo_scan *scan = state;
    TRY(cmill_session_use_copy(session, scan->table->copies));
    return cmill_session_allocate_buffers(session,
                                          thread_per_step(session, session->context->tuning.launch),
                                          &(buffer_need){.per_grain = HIT_SIZE}, 1, 0);
}

static cmill_status submit_hits(const void *state, gpu_session *session, gpu_slot *slot,
                                work_lease *lease) {
    struct ergo_scan_params params = params_for(state, session, lease);
    params.every_hit = 1;
    gpu_launch launch = launch_for(session, lease);
    launch.buffers[ERGO_SHARDS] = slot->buffers[HITS];
    cmill_queue_launch(session->queue, launch, &params, sizeof params);
    cmill_queue_download(session->queue, slot->buffers[HITS], lease->count * HIT_SIZE);
    return CMILL_OK;
}

/* Checks a sample of the GPU's hits with the CPU kernel, then copies all of them to the output. The
 * sample is made of runs of ERGO_GRAIN hits, since the CPU kernel takes as long for one hit as for
 * a whole vector of them. */
static cmill_status finish_hits(const void *state, gpu_session *session, gpu_slot *slot,
                                work_lease *lease) {
    const ergo_scan *scan = state;
    const uint8_t *hits = slot->buffers[HITS]->host;
    const uint64_t runs = divide_up(lease->count, ERGO_GRAIN);
    check_sample sample = start_sample(session, runs, RANDOM_RUNS_CHECKED);
    for (uint64_t run = 0; run < runs; run++) {
        if (!is_sampled(&sample, run)) continue;
        const uint64_t first = run * ERGO_GRAIN, count = min_u64(ERGO_GRAIN, lease->count - first);
        uint8_t truth[ERGO_GRAIN][HIT_SIZE];
        scan->kernel->hits(truth, &scan->job, scan->host_rows,
                           scan->job.start + lease->first + first, count);
        if (memcmp(truth, hits + first * HIT_SIZE, count * HIT_SIZE) != 0)
            return FAIL_GPU_ANSWER(lease->error, "hash");
    }
    memcpy(scan->all_hits + lease->first, hits, lease->count * HIT_SIZE);
    return CMILL_OK;
}

const gpu_work cmill_ergo_hits_gpu_work = {
    .start = start_hits, .submit = submit_hits, .finish = finish_hits, .is_revocable = true};
