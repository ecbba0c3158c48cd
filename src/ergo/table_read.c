/* Implements cmill_ergo_table_read. Rows come from the host's copy if there is one, and otherwise
 * from a GPU's. If that GPU has failed, the CPU computes them again. */
#include "ergo/kernel.h"
#include "ergo/reference.h"
#include "ergo/table.h"
#include "scheduler/sample.h"

#include <inttypes.h>

/* The index of the slot's buffer into which rows are downloaded. */
enum { ROWS = 0 };
enum { RANDOM_ROWS_CHECKED = 16 };

typedef struct {
    const cmill_ergo_table *table;
    uint64_t first;
    uint8_t *to;
} table_reading;

/* Writes rows to the caller's buffer as big-endian numbers, starting `first` rows into it. */
static void store_rows(const table_reading *self, uint64_t first, const u256 *rows,
                       uint64_t count) {
    for (uint64_t i = 0; i < count; i++) u256_store_be(self->to + 32 * (first + i), rows[i]);
}

static cmill_status hash_lease(const void *state, work_lease *lease) {
    const table_reading *self = state;
    for (uint64_t done = 0; done < lease->count; done += ERGO_BUILD_CHUNK) {
        u256 rows[ERGO_BUILD_CHUNK];
        const uint64_t count = min_u64(ERGO_BUILD_CHUNK, lease->count - done);
        cmill_ergo_hash_rows(rows, self->table, self->first + lease->first + done, count);
        store_rows(self, lease->first + done, rows, count);
    }
    return CMILL_OK;
}

static cmill_status start(const void *state, gpu_session *session) {
    const table_reading *self = state;
    TRY(cmill_session_use_copy(session, self->table->copies));
    const launch_shape shape = {1, session->context->tuning.piece, 4 * MIB / sizeof(u256)};
    return cmill_session_allocate_buffers(session, shape, &(buffer_need){.per_grain = sizeof(u256)},
                                          1, 0);
}

static cmill_status submit(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    const uint64_t first = ((const table_reading *)state)->first + lease->first;
    lease->count = items_in_one_shard(session->shards, first, lease->count);
    cmill_shards_read(session->shards, first, lease->count, slot->buffers[ROWS], 0);
    cmill_queue_download(session->queue, slot->buffers[ROWS], lease->count * sizeof(u256));
    return CMILL_OK;
}

static cmill_status finish(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    const table_reading *self = state;
    const u256 *rows = slot->buffers[ROWS]->host;
    check_sample sample = start_sample(session, lease->count, RANDOM_ROWS_CHECKED);
    for (uint64_t i = 0; i < lease->count; i++)
        if (is_sampled(&sample, i) &&
            !cmill_ergo_row_is_right(rows[i], self->table->height,
                                     (uint32_t)(self->first + lease->first + i)))
            return FAIL_GPU_ANSWER(lease->error, "table row");
    store_rows(self, lease->first, rows, lease->count);
    return CMILL_OK;
}

static cmill_status read_from_gpus(api_call *call, table_reading *reading, uint64_t count) {
    static const gpu_work work = {
        .start = start, .submit = submit, .finish = finish, .is_revocable = true};
    TRY(cmill_devices_select(call, &cmill_ergo_self_test, INFINITY));
    cmill_devices_keep(call, cmill_copies_devices(reading->table->copies));
    return cmill_stage_run(call, &(work_stage){.name = "reading the table",
                                               .unit = "rows",
                                               .job_count = 1,
                                               .length = count,
                                               .grain = ERGO_BUILD_CHUNK,
                                               .state = reading,
                                               .work = hash_lease,
                                               .gpu = &work});
}

cmill_status cmill_ergo_table_read(const cmill_ergo_table *table, uint64_t first, uint64_t count,
                                   uint8_t *rows, cmill_error *error) {
    REQUIRE_POINTER(table, error);
    REQUIRE_POINTER(rows, error);
    if (first > table->rows || count > table->rows - first)
        return FAIL_INPUT(error,
                          "%" PRIu64 " rows from %" PRIu64 " on pass the end of a table of %" PRIu32
                          "; build it first, or read fewer",
                          count, first, table->rows);
    if (count == 0) return CMILL_OK;
    table_reading reading = {table, first, rows};
    const u256 *on_host = host_rows(table);
    if (on_host) {
        store_rows(&reading, 0, on_host + first, count);
        return CMILL_OK;
    }
    api_call call;
    TRY(cmill_call_begin(&call, table->context, NULL, error));
    return cmill_call_end(&call, read_from_gpus(&call, &reading, count));
}
