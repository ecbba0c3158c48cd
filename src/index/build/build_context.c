#include "index/build/build_context.h"

#include "base/sized.h"
#include "index/store/packing.h"
#include "os/resources.h"
#include "os/temporary_file.h"

#include <inttypes.h>

enum { DEFAULT_BITS = 4, DEFAULT_ROUNDS = 4 };

uint64_t cmill_default_centroids(uint64_t tokens) {
    const int log_of_square = 8 + 63 - __builtin_clzll(tokens);
    return min_u64(min_u64((uint64_t)1 << log_of_square / 2, tokens), CMILL_PLAID_MAX_CENTROIDS);
}

void cmill_build_count_centroids(build_context *build_ctx) {
    const uint64_t rows = build_ctx->tokens->rows.rows, asked = build_ctx->asked_centroids;
    build_ctx->recipe.centroids = asked ? min_u64(asked, rows) : cmill_default_centroids(rows);
}

cmill_status cmill_build_open(build_context *build_ctx, api_call *call, const token_input *tokens,
                              const cmill_plaid_recipe *recipe) {
    cmill_error *error = call->error;
    const uint64_t rows = tokens->rows.rows;
    *build_ctx = (build_context){.call = call, .tokens = tokens, .width = tokens->rows.columns};
    cmill_plaid_recipe *ours = &build_ctx->recipe;
    if (recipe) TRY(SIZED_READ(ours, recipe, error));
    if (rows == 0)
        return FAIL_INPUT(error, PATH_FORMAT " has no rows; give at least one token",
                          tokens->rows.name);
    if (ours->nbits == 0) ours->nbits = DEFAULT_BITS;
    if (ours->rounds == 0) ours->rounds = DEFAULT_ROUNDS;
    build_ctx->asked_centroids = ours->centroids;
    cmill_build_count_centroids(build_ctx);
    if (ours->centroids > CMILL_PLAID_MAX_CENTROIDS)
        return FAIL_INPUT(error, "%" PRIu64 " centroids are too many; ask for at most %d",
                          ours->centroids, CMILL_PLAID_MAX_CENTROIDS);
    build_ctx->temp = cmill_temporary_folder(ours->temp);
    if (!ours->temp) return CMILL_OK;
    /* A wrong path should be reported now, and not only when something spills. */
    return cmill_temporary_check_folder(build_ctx->temp, error);
}

static uint64_t reading_size(const build_context *build_ctx) {
    row_buffers unused;
    return cmill_row_buffers_lay_out(&unused, NULL, &build_ctx->tokens->rows);
}

/* k-means assigns rows with one more element. */
static row_source widest_rows(const build_context *build_ctx, uint64_t rows) {
    return (row_source){.rows = rows,
                        .columns = build_ctx->width + 1,
                        .staging_row_size = build_ctx->tokens->rows.staging_row_size,
                        .matrix.gpu_memory = build_ctx->tokens->stored.matrix.gpu_memory};
}

cmill_status cmill_build_plan(build_context *build_ctx, uint64_t held) {
    const cmill_context *context = build_ctx->call->context;
    const row_source widest = widest_rows(build_ctx, build_ctx->tokens->rows.rows);
    const uint64_t step =
        max_u64(MIN_STEP_MEMORY, MIN_STEP_ROWS * (build_ctx->width + 1) * sizeof(double));
    const uint64_t assigning = max_u64(
        cmill_assign_scratch_size(context, &widest, build_ctx->recipe.centroids),
        cmill_assign_scratch_size(context, &build_ctx->tokens->rows, build_ctx->recipe.centroids));
    build_ctx->held = held;
    build_ctx->least = max_u64(2 * max_u64(step, reading_size(build_ctx)), assigning);
    const uint64_t available =
        cmill_available_memory("") / (context->ranks ? context->ranks->neighbours : 1);
    build_ctx->limit = max_u64(min_u64(context->budget, available), held + build_ctx->least);
    return cmill_require_budget(context, held + build_ctx->least, build_ctx->call->error);
}

cmill_status cmill_build_room(const build_context *build_ctx, uint64_t *room) {
    *room = (build_ctx->limit - build_ctx->held) / 2;
    return cmill_ranks_allreduce(build_ctx->call, room, 1, REDUCE_MIN);
}

cmill_status cmill_build_spill(build_context *build_ctx, spill *store, uint64_t size) {
    enum { LARGEST_PAGE = 64 * 1024 };
    const bool fits = build_ctx->held + size + LARGEST_PAGE <=
                      min_u64(build_ctx->limit / 2, build_ctx->limit - build_ctx->least);
    TRY(cmill_spill_open(store, size, fits, build_ctx->temp, build_ctx->call->error));
    build_ctx->held += store->memory.size;
    return CMILL_OK;
}

void cmill_build_unspill(build_context *build_ctx, spill *store) {
    build_ctx->held -= store->memory.size;
    cmill_spill_close(store);
}

cmill_status cmill_build_select_devices(build_context *build_ctx, uint64_t rows) {
    const row_source widest = widest_rows(build_ctx, rows);
    cmill_series_set_total(build_ctx->call, rows);
    return cmill_assign_select_devices(build_ctx->call, &widest, build_ctx->recipe.centroids);
}

cmill_status cmill_build_assign(build_context *build_ctx, const cmill_plaid_codebook *codebook,
                                const row_source *rows, assignment_sink sink) {
    sink.held = build_ctx->held - codebook->budgeted;
    /* Uploading a codebook counts all earlier time as set-up. A build uploads one in each round, so
     * each assignment is a nested call, which leaves the build's own clock alone. */
    api_call pass;
    cmill_series_begin_pass(&pass, build_ctx->call, sink.stage);
    const cmill_status status = cmill_assign_rows(&pass, codebook, rows, &sink);
    build_ctx->assigners |= pass.run.devices;
    return cmill_series_end_pass(&pass, rows->rows, status);
}

void cmill_build_close(const build_context *build_ctx, cmill_status status) {
    api_call *call = build_ctx->call;
    if (!call) return;
    call->run.done = status == CMILL_OK ? build_ctx->tokens->rows.rows : 0;
    call->run.devices = build_ctx->assigners;
    call->run.checked = cmill_devices_checked(call);
}
