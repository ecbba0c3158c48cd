/* The host's side of scan.gpu: for winners, and for every hit. */
#include "ergo/gpu_layout.h"
#include "ergo/scan.h"
#include "scheduler/sample.h"
#include "scheduler/winners.h"

extern const gpu_kernel cmill_ergo_scan_gpu;

enum { HITS = 0, HIT_SIZE = 32 };
enum { RANDOM_RUNS_CHECKED = 2 };

static struct ergo_scan_params params_for(const ergo_search *search, const gpu_session *session,
                                          const work_lease *lease) {
    const cmill_ergo_job *job = &search->job;
    return (struct ergo_scan_params){.msg0 = load_le64(job->msg),
                                     .msg1 = load_le64(job->msg + 8),
                                     .msg2 = load_le64(job->msg + 16),
                                     .msg3 = load_le64(job->msg + 24),
                                     .first = job->start + lease->first,
                                     .count = (uint32_t)lease->count,
                                     .rows = job->rows,
                                     .shard_rows = (uint32_t)session->shards->shard_items};
}

static gpu_launch launch_for(const gpu_session *session, const work_lease *lease) {
    gpu_launch launch = {.kernel = &cmill_ergo_scan_gpu,
                         .groups = groups_for(session, lease->count)};
    for (size_t i = 0; i < ERGO_SHARDS; i++)
        launch.buffers[i] = session->shards->buffers[i < session->shards->count ? i : 0];
    return launch;
}

/* ---- Winners ---- */

static uint32_t word_limit(const ergo_search *search) {
    return load_be32(search->job.target);
}

static cmill_status start_scan(const void *state, gpu_session *session) {
    const ergo_search *search = state;
    TRY(cmill_session_use_copy(session, search->table->copies));
    const buffer_need need = winners_need(session);
    return cmill_session_allocate_buffers(session, search_shape(session, word_limit(search)), &need,
                                          1, 0);
}

static cmill_status submit_scan(const void *state, gpu_session *session, gpu_slot *slot,
                                work_lease *lease) {
    const ergo_search *search = state;
    struct ergo_scan_params params = params_for(search, session, lease);
    const cmill_ergo_solution planted = cmill_ergo_recompute(
        search, lease, params.first + pick_planted(session, slot, lease->count));
    params.winners = cmill_winners_reset(session, slot, load_be32(planted.hit), word_limit(search));
    cmill_winners_launch(session, slot, launch_for(session, lease), &params, sizeof params);
    return CMILL_OK;
}

static cmill_status finish_scan(const void *state, gpu_session *session, gpu_slot *slot,
                                work_lease *lease) {
    const ergo_search *search = state;
    const listed_try *tries;
    size_t count;
    cmill_status status =
        cmill_winners_read(session, slot, lease, word_limit(search), &tries, &count);
    for (size_t i = 0; status == CMILL_OK && i < count; i++) {
        const cmill_ergo_solution truth =
            cmill_ergo_recompute(search, lease, search->job.start + lease->first + tries[i].index);
        status = load_be32(truth.hit) == tries[i].word
                     ? cmill_ergo_keep_if_winner(search, lease, &truth)
                     : FAIL_GPU_ANSWER(lease->error, "hash");
    }
    if (status != CMILL_OK) cmill_ergo_drop_lease_winners(lease);
    return status;
}

const gpu_work cmill_ergo_scan_gpu_work = {start_scan, submit_scan, finish_scan,
                                           .is_revocable = false};

/* ---- Every hit ---- */

static cmill_status start_hits(const void *state, gpu_session *session) {
    const ergo_search *search = state;
    TRY(cmill_session_use_copy(session, search->table->copies));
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

/* Hits are checked in runs, since one costs the CPU's kernel as much as a vector of them. */
static cmill_status finish_hits(const void *state, gpu_session *session, gpu_slot *slot,
                                work_lease *lease) {
    const ergo_search *search = state;
    const uint8_t *hits = slot->buffers[HITS]->host;
    const uint64_t runs = divide_up(lease->count, ERGO_GRAIN);
    check_sample sample = start_sample(session, runs, RANDOM_RUNS_CHECKED);
    for (uint64_t run = 0; run < runs; run++) {
        if (!is_sampled(&sample, run)) continue;
        const uint64_t first = run * ERGO_GRAIN, count = min_u64(ERGO_GRAIN, lease->count - first);
        uint8_t truth[ERGO_GRAIN][HIT_SIZE];
        search->kernel->hits(truth, &search->job, search->host_rows,
                             search->job.start + lease->first + first, count);
        if (memcmp(truth, hits + first * HIT_SIZE, count * HIT_SIZE) != 0)
            return FAIL_GPU_ANSWER(lease->error, "hash");
    }
    memcpy(search->all_hits + lease->first, hits, lease->count * HIT_SIZE);
    return CMILL_OK;
}

const gpu_work cmill_ergo_hits_gpu_work = {start_hits, submit_hits, finish_hits,
                                           .is_revocable = true};
