/* Manages the copies of an Ergo table on GPUs. Each copy is computed there by build.gpu or uploaded
 * from the host, and a sample of its rows is then checked against the reference. */
#include "ergo/gpu_layout.h"
#include "ergo/reference.h"
#include "ergo/table.h"
#include "os/clock.h"
#include "scheduler/upload.h"

extern const gpu_kernel cmill_ergo_build_gpu;

enum { RANDOM_ROWS_CHECKED = 64, MAX_ROWS_CHECKED = 2 * ERGO_SHARDS + RANDOM_ROWS_CHECKED };

typedef struct {
    const cmill_ergo_table *table;
    const gpu_shards *shards;
} copy_build;

static cmill_status start_build(const void *state, gpu_session *session) {
    (void)state;
    return cmill_session_allocate_buffers(
        session, thread_per_step(session, session->context->tuning.piece), NULL, 0, 0);
}

static cmill_status submit_piece(const void *state, gpu_session *session, gpu_slot *slot,
                                 work_lease *lease) {
    (void)slot;
    const copy_build *build = state;
    const gpu_shards *shards = build->shards;
    lease->count = items_in_one_shard(shards, lease->first, lease->count);
    const struct ergo_build_params params = {.height = build->table->height,
                                             .first = (uint32_t)lease->first,
                                             .place =
                                                 (uint32_t)(lease->first % shards->shard_items),
                                             .count = (uint32_t)lease->count};
    const gpu_launch launch = {.kernel = &cmill_ergo_build_gpu,
                               .groups = groups_for(session, lease->count),
                               .buffers = {shards->buffers[lease->first / shards->shard_items]}};
    cmill_queue_launch(session->queue, launch, &params, sizeof params);
    return CMILL_OK;
}

static cmill_status build_rows(api_call *gpu_call, copy_build build) {
    static const gpu_work work = {
        .start = start_build, .submit = submit_piece, .is_revocable = false};
    return cmill_stage_run(gpu_call, &(work_stage){.name = "building the table",
                                                   .unit = "rows",
                                                   .job_count = 1,
                                                   .length = build.table->rows,
                                                   .state = &build,
                                                   .gpu = &work});
}

static cmill_status copy_host_rows(const void *table, const work_lease *part, void *to) {
    memcpy(to, host_rows(table) + part->first, part->count * sizeof(u256));
    return CMILL_OK;
}

/* Chooses the rows to check, and returns their number. They are the first and last rows of each
 * shard, and some random rows that differ from build to build. */
static size_t choose_rows(uint32_t *indexes, uint32_t rows, uint64_t shard_rows) {
    size_t count = 0;
    for (uint64_t first = 0; first < rows; first += shard_rows) {
        indexes[count++] = (uint32_t)first;
        indexes[count++] = (uint32_t)min_u64(first + shard_rows, rows) - 1;
    }
    uint64_t seed = fresh_seed();
    for (size_t i = 0; i < RANDOM_ROWS_CHECKED; i++)
        indexes[count++] = (uint32_t)random_below(&seed, rows);
    return count;
}

/* Downloads a sample of a GPU's rows and compares them with the reference. */
static cmill_status check_rows(api_call *gpu_call, const cmill_ergo_table *table,
                               const gpu_shards *shards) {
    uint32_t indexes[MAX_ROWS_CHECKED];
    const size_t count = choose_rows(indexes, table->rows, shards->shard_items);
    const gpu_waiter waiter = cmill_call_waiter(gpu_call, "checking the table");
    gpu_queue *queue = shards->queue;
    gpu_memory *sample;
    TRY(cmill_queue_allocate(queue, count * sizeof(u256), MEMORY_STAGED, &sample, &waiter));
    for (size_t i = 0; i < count; i++) cmill_shards_read(shards, indexes[i], 1, sample, i);
    cmill_queue_download(queue, sample, sample->size);
    cmill_status status = cmill_queue_wait(queue, cmill_queue_fence(queue), &waiter);
    for (size_t i = 0; i < count && status == CMILL_OK; i++)
        if (!cmill_ergo_row_is_right(((const u256 *)sample->host)[i], table->height, indexes[i]))
            status = FAIL_GPU_ANSWER(gpu_call->error, "table row");
    cmill_queue_free(queue, sample);
    return status;
}

static cmill_status fill_shards(api_call *gpu_call, const cmill_ergo_table *table,
                                const gpu_shards *shards) {
    const shard_upload upload = {
        .shards = shards, .items = table->rows, .stage = copy_host_rows, .state = table};
    if (host_rows(table))
        TRY(cmill_upload_run(gpu_call, &upload));
    else
        TRY(build_rows(gpu_call, (copy_build){table, shards}));
    return check_rows(gpu_call, table, shards);
}

/* Gives the table's buffers on a GPU, allocating them if it has none there. The caller must release
 * them. */
static cmill_status find_or_allocate_shards(api_call *gpu_call, gpu_queue *queue,
                                            const cmill_ergo_table *table, gpu_shards **shards) {
    *shards = cmill_copies_find(table->copies, cmill_queue_traits(queue)->device);
    if (*shards) return CMILL_OK;
    const gpu_waiter waiter = cmill_call_waiter(gpu_call, "allocating");
    /* Wait until the queue has freed any earlier, smaller table. */
    TRY(cmill_queue_wait(queue, cmill_queue_fence(queue), &waiter));
    const shard_plan plan = {.items = table->rows,
                             .item_size = sizeof(u256),
                             .max_shard_size = gpu_call->context->tuning.shard,
                             .max_shards = ERGO_SHARDS,
                             .name = "the table"};
    return cmill_shards_allocate(queue, &plan, shards, &waiter);
}

static cmill_status reserve_copy(api_call *gpu_call, gpu_queue *queue, const void *state) {
    const cmill_ergo_table *table = state;
    gpu_shards *shards;
    TRY(find_or_allocate_shards(gpu_call, queue, table, &shards));
    return cmill_copies_keep_if(table->copies, shards, CMILL_OK);
}

static cmill_status fill_copy(api_call *gpu_call, gpu_queue *queue, const void *state) {
    const cmill_ergo_table *table = state;
    gpu_shards *shards;
    TRY(find_or_allocate_shards(gpu_call, queue, table, &shards));
    return cmill_copies_keep_if(table->copies, shards, fill_shards(gpu_call, table, shards));
}

/* Drops each copy that is too small for the table. It also drops those on GPUs that this call does
 * not use, since they would keep the rows of another height. */
static void drop_useless_copies(const api_call *call, const cmill_ergo_table *table) {
    FOR_EACH_GPU(device, cmill_copies_devices(table->copies)) {
        gpu_shards *shards = cmill_copies_find(table->copies, device);
        if (shards && (shards->items < table->rows || !(call->devices & DEVICE_BIT(device))))
            cmill_copies_replace(table->copies, device, NULL);
        cmill_shards_release(shards);
    }
}

cmill_status cmill_ergo_copies_reserve(api_call *call, const cmill_ergo_table *table) {
    /* Every scan would have to wait for the slowest GPU's build, so prefer GPUs with memory of
     * their own. */
    cmill_devices_prefer_own_memory(call);
    drop_useless_copies(call, table);
    table->copies->no_room = 0;
    return cmill_devices_ensure_uploaded(
        call, table->copies,
        &(per_gpu_task){
            .name = "allocating the table", .unit = "steps", .run = reserve_copy, .state = table});
}

static per_gpu_task fill_task(const cmill_ergo_table *table) {
    return (per_gpu_task){.name = host_rows(table) ? "uploading the table" : "building the table",
                          .unit = "rows",
                          .total = table->rows,
                          .run = fill_copy,
                          .state = table};
}

cmill_status cmill_ergo_copies_fill(api_call *call, const cmill_ergo_table *table) {
    const per_gpu_task task = fill_task(table);
    const cmill_status status = cmill_devices_run_each(call, call->devices, &task);
    drop_useless_copies(call, table);
    return status;
}

cmill_status cmill_ergo_copies_ensure_uploaded(api_call *call, const cmill_ergo_table *table) {
    cmill_devices_prefer_own_memory(call);
    const per_gpu_task task = fill_task(table);
    return cmill_devices_ensure_uploaded(call, table->copies, &task);
}
