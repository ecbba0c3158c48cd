/* Creates, builds and destroys Ergo tables. The copy on the host is computed here, and those on
 * GPUs in gpu_table.c. */
#include "ergo/table.h"

#include "ergo/kernel.h"
#include "ergo/reference.h"
#include "os/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHECKED_ROWS = 16 };
_Static_assert(ERGO_BUILD_CHUNK % ERGO_GRAIN == 0, "a chunk should fill every lane");

cmill_status cmill_ergo_table_create(cmill_context *context, cmill_ergo_table **table,
                                     cmill_error *error) {
    REQUIRE_POINTER(table, error);
    *table = NULL;
    REQUIRE_POINTER(context, error);
    cmill_ergo_table *made = malloc(sizeof *made);
    if (made) {
        *made = (cmill_ergo_table){.context = context,
                                   .host = malloc(sizeof *made->host),
                                   .copies = cmill_copies_create()};
        if (made->host) *made->host = (host_copy){.building = MUTEX_INITIALIZER};
    }
    if (!made || !made->host || !made->copies) {
        cmill_ergo_table_destroy(made);
        return FAIL_MEMORY(error, "a table handle");
    }
    *table = made;
    return CMILL_OK;
}

void cmill_ergo_table_destroy(cmill_ergo_table *table) {
    if (!table) return;
    cmill_copies_destroy(table->copies);
    if (table->host) {
        cmill_pages_release(&table->host->memory);
        mutex_destroy(&table->host->building);
    }
    free(table->host);
    free(table);
}

static u256 *rows_in(const host_copy *host) {
    return (void *)host->memory.data;
}

void cmill_ergo_hash_rows(u256 *to, const cmill_ergo_table *table, uint64_t first, size_t count) {
    uint32_t indexes[ERGO_BUILD_CHUNK];
    for (size_t i = 0; i < ERGO_BUILD_CHUNK; i++) indexes[i] = (uint32_t)(first + i);
    const ergo_kernel *kernel = pick_kernel(cmill_ergo_builds, table->context->features);
    kernel->rows(to, table->height, indexes, count);
}

static cmill_status build_lease(const void *state, work_lease *lease) {
    const cmill_ergo_table *table = state;
    const uint64_t end = lease->first + lease->count;
    for (uint64_t first = lease->first; first < end; first += ERGO_BUILD_CHUNK)
        cmill_ergo_hash_rows(rows_in(table->host) + first, table, first,
                             min_u64(ERGO_BUILD_CHUNK, end - first));
    return CMILL_OK;
}

/* Checks the host's table against the reference at its first row, its last row, and some random
 * rows that differ from build to build. */
static cmill_status check_sample(api_call *call, const cmill_ergo_table *table) {
    uint64_t seed = fresh_seed();
    for (size_t i = 0; i < CHECKED_ROWS; i++) {
        const uint32_t index = i == 0   ? 0
                               : i == 1 ? table->rows - 1
                                        : (uint32_t)random_below(&seed, table->rows);
        if (!cmill_ergo_row_is_right(rows_in(table->host)[index], table->height, index))
            return FAIL_WRONG_ANSWER(call->error, "table row");
    }
    return CMILL_OK;
}

static cmill_status build_on_host(api_call *call, const cmill_ergo_table *table) {
    const uint64_t size = (uint64_t)table->rows * sizeof(u256);
    if (size > table->host->memory.size) {
        char what[80];
        snprintf(what, sizeof what, "the table for height %" PRIu32 " (%" PRIu32 " rows)",
                 table->height, table->rows);
        TRY(cmill_pages_reserve(&table->host->memory, size, what, call->error));
    }
    cmill_ergo_table state = *table;
    const work_stage stage = {.name = "building the table",
                              .unit = "rows",
                              .job_count = 1,
                              .length = table->rows,
                              .grain = ERGO_BUILD_CHUNK,
                              .state = &state,
                              .work = build_lease};
    TRY(cmill_stage_run(call, &stage));
    TRY(check_sample(call, table));
    atomic_store(&table->host->is_built, true);
    return CMILL_OK;
}

cmill_status cmill_ergo_table_need_on_host(api_call *call, const cmill_ergo_table *table) {
    TRY(cmill_call_lock(call, &table->host->building));
    const cmill_status status = host_rows(table) ? CMILL_OK : build_on_host(call, table);
    mutex_unlock(&table->host->building);
    return status;
}

/* Builds the table on all of the call's devices. Each GPU computes its own copy, unless the host
 * has to build one anyway, in which case that one is uploaded. */
static cmill_status build_everywhere(api_call *call, const cmill_ergo_table *table,
                                     bool cpu_wants_it) {
    const cmill_context *context = call->context;
    TRY(cmill_ergo_copies_reserve(call, table));
    if (!GPUS_OF(call->devices) && !cpu_wants_it) return CMILL_OK;
    if (call->devices & DEVICE_BIT(CPU_DEVICE) || context->check_all || context->tuning.upload)
        TRY(build_on_host(call, table));
    TRY(cmill_ergo_copies_fill(call, table));
    if (!GPUS_OF(call->devices) && cpu_wants_it) TRY(cmill_ergo_table_need_on_host(call, table));
    call->run.done = table->rows;
    call->run.checked = GPUS_OF(call->devices) ? cmill_devices_checked(call) : CMILL_CHECKED_SAMPLE;
    return CMILL_OK;
}

cmill_status cmill_ergo_table_fill(api_call *call, cmill_ergo_table *table, uint32_t height,
                                   uint32_t rows, bool cpu_wants_it) {
    atomic_store(&table->host->is_built, false);
    table->height = height;
    table->rows = rows;
    const cmill_status status = build_everywhere(call, table, cpu_wants_it);
    if (status != CMILL_OK) table->rows = 0;
    return status;
}

static cmill_status build(api_call *call, cmill_ergo_table *table, uint32_t height, uint32_t rows) {
    REQUIRE_POINTER(table, call->error);
    if (rows == 0) rows = cmill_ergo_rows(height);
    TRY(cmill_devices_select(call, &cmill_ergo_self_test, rows / ROWS_PER_THREAD_SECOND));
    return cmill_ergo_table_fill(call, table, height, rows, true);
}

cmill_status cmill_ergo_table_build(cmill_ergo_table *table, uint32_t height, uint32_t rows,
                                    cmill_run *run, cmill_error *error) {
    api_call call;
    TRY(cmill_call_begin(&call, table ? table->context : NULL, run, error));
    return cmill_call_end(&call, build(&call, table, height, rows));
}
