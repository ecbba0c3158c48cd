/* Reads a build's recipe, plans its memory, and runs its passes of assignment. */
#include "index/build/build_context.h"

#include "base/sized.h"
#include "os/resources.h"
#include "os/temporary_file.h"

#include <inttypes.h>

enum { DEFAULT_BITS = 4, DEFAULT_ROUNDS = 4 };

uint64_t cmill_default_centroids(uint64_t tokens) {
    /* This is log2(256 tokens), rounded down. */
    const int log_of_square = 8 + 63 - __builtin_clzll(tokens);
    return min_u64(min_u64((uint64_t)1 << log_of_square / 2, tokens), CMILL_PLAID_MAX_CENTROIDS);
}

void cmill_build_count_centroids(build_context *build) {
    const uint64_t rows = build->tokens->rows.rows, asked = build->asked_centroids;
    build->recipe.centroids = asked ? min_u64(asked, rows) : cmill_default_centroids(rows);
}

cmill_status cmill_build_open(build_context *build, api_call *call, const token_input *tokens,
                              const cmill_plaid_recipe *recipe) {
    cmill_error *error = call->error;
    const uint64_t rows = tokens->rows.rows;
    *build = (build_context){.call = call, .tokens = tokens, .width = tokens->rows.columns};
    cmill_plaid_recipe *ours = &build->recipe;
    if (recipe) TRY(SIZED_READ(ours, recipe, error));
    if (rows == 0)
        return FAIL_INPUT(error, PATH_FORMAT " has no rows; give at least one token",
                          tokens->rows.name);
    if (ours->classic && ours->fast_codes)
        return FAIL_INPUT(
            error,
            "the classic recipe has exact codes; ask for --classic or --fast-codes, not both");
    if (ours->nbits == 0) ours->nbits = DEFAULT_BITS;
    if (ours->rounds == 0) ours->rounds = DEFAULT_ROUNDS;
    build->asked_centroids = ours->centroids;
    cmill_build_count_centroids(build);
    if (ours->centroids > CMILL_PLAID_MAX_CENTROIDS)
        return FAIL_INPUT(error, "%" PRIu64 " centroids are too many; ask for at most %d",
                          ours->centroids, CMILL_PLAID_MAX_CENTROIDS);
    build->memory.temp = cmill_temporary_folder(ours->temp);
    if (!ours->temp) return CMILL_OK;
    /* A wrong path should be reported now, and not only when something spills. */
    return cmill_temporary_check_folder(build->memory.temp, error);
}

static uint64_t reading_size(const build_context *build) {
    row_buffers unused;
    return cmill_row_buffers_lay_out(&unused, NULL, &build->tokens->rows);
}

/* Describes the widest rows that a build assigns: those of classic k-means, which have one more
 * element. */
static row_source widest_rows(const build_context *build, uint64_t rows) {
    return (row_source){.rows = rows,
                        .columns = build->width + 1,
                        .staging_row_size = build->tokens->rows.staging_row_size,
                        .matrix.gpu_memory = build->tokens->stored.matrix.gpu_memory};
}

cmill_status cmill_build_plan(build_context *build, uint64_t held) {
    const cmill_context *context = build->call->context;
    const row_source widest = widest_rows(build, build->tokens->rows.rows);
    const uint64_t step =
        max_u64(MIN_STEP_MEMORY, MIN_STEP_ROWS * (build->width + 1) * sizeof(double));
    const uint64_t assigning =
        max_u64(cmill_assign_scratch_size(context, &widest, build->recipe.centroids),
                cmill_assign_scratch_size(context, &build->tokens->rows, build->recipe.centroids));
    build->memory.held = held;
    build->memory.step_minimum = max_u64(2 * max_u64(step, reading_size(build)), assigning);
    const uint64_t available =
        cmill_available_memory("") / (context->ranks ? context->ranks->neighbours : 1);
    build->memory.limit =
        max_u64(min_u64(context->budget, available), held + build->memory.step_minimum);
    return cmill_require_budget(context, held + build->memory.step_minimum, build->call->error);
}

cmill_status cmill_build_room(const build_context *build, uint64_t *room) {
    return cmill_memory_room(build->call, &build->memory, room);
}

cmill_status cmill_build_open_spill(build_context *build, spill *store, uint64_t size) {
    return cmill_memory_open_spill(&build->memory, store, size, build->call->error);
}

void cmill_build_close_spill(build_context *build, spill *store) {
    cmill_memory_close_spill(&build->memory, store);
}

cmill_status cmill_build_select_devices(build_context *build, assignment_work work) {
    const row_source widest = widest_rows(build, work.rows);
    cmill_series_set_total(build->call, work.rows);
    const double centroids_met = work.comparisons / (double)max_u64(work.rows, 1);
    return cmill_assign_select_devices(build->call, &widest, (size_t)centroids_met);
}

cmill_status cmill_build_assign(build_context *build, const cmill_plaid_codebook *codebook,
                                const cell_lists *cells, const row_source *rows,
                                assignment_sink sink) {
    sink.held = build->memory.held - codebook->budgeted;
    /* Uploading a codebook counts all earlier time as set-up. A build uploads one in each round, so
     * each assignment is a nested call, which leaves the build's own clock alone. */
    api_call pass;
    cmill_series_begin_pass(&pass, build->call, sink.stage);
    const cmill_status status = cmill_assign_pruned_rows(&pass, codebook, cells, rows, &sink);
    build->used_devices |= pass.run.devices;
    return cmill_series_end_pass(&pass, rows->rows, status);
}

void cmill_build_close(const build_context *build, cmill_status status) {
    api_call *call = build->call;
    if (!call) return;
    call->run.done = status == CMILL_OK ? build->tokens->rows.rows : 0;
    call->run.devices = build->used_devices;
    call->run.checked = cmill_devices_checked(call);
}
