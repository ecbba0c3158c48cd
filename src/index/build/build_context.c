#include "index/build/build_context.h"

#include "base/sized.h"
#include "index/store/packing.h"
#include "os/resources.h"

#include <inttypes.h>
#include <unistd.h>

enum { DEFAULT_BITS = 4, DEFAULT_ROUNDS = 4, BATCH_BYTES = 128 * 1024, LEAST_BATCH_ROWS = 16 };

uint64_t cmill_default_centroids(uint64_t tokens) {
    const int log_of_square = 8 + 63 - __builtin_clzll(tokens);
    return min_u64(min_u64((uint64_t)1 << log_of_square / 2, tokens), CMILL_PLAID_MAX_CENTROIDS);
}

void cmill_workshop_count_centroids(workshop *shop) {
    const uint64_t rows = shop->tokens->rows.rows, asked = shop->asked_centroids;
    shop->recipe.centroids = asked ? min_u64(asked, rows) : cmill_default_centroids(rows);
}

cmill_status cmill_workshop_open(workshop *shop, api_call *call, const token_input *tokens,
                                 const cmill_plaid_recipe *recipe) {
    cmill_error *error = call->error;
    const uint64_t rows = tokens->rows.rows;
    *shop = (workshop){.call = call, .tokens = tokens, .width = tokens->rows.columns};
    cmill_plaid_recipe *ours = &shop->recipe;
    if (recipe) TRY(SIZED_READ(ours, recipe, error));
    if (rows == 0)
        return FAIL_INPUT(error, PATH_FORMAT " has no rows; give at least one token",
                          tokens->rows.name);
    if (ours->nbits == 0) ours->nbits = DEFAULT_BITS;
    if (ours->rounds == 0) ours->rounds = DEFAULT_ROUNDS;
    shop->asked_centroids = ours->centroids;
    cmill_workshop_count_centroids(shop);
    if (ours->centroids > CMILL_PLAID_MAX_CENTROIDS)
        return FAIL_INPUT(error, "%" PRIu64 " centroids are too many; ask for at most %d",
                          ours->centroids, CMILL_PLAID_MAX_CENTROIDS);
    shop->temp = cmill_temporary_folder(ours->temp);
    if (!ours->temp) return CMILL_OK;
    int descriptor; /* a wrong path should show now, not once something spills */
    TRY(cmill_temporary_open(shop->temp, &descriptor, error));
    close(descriptor);
    return CMILL_OK;
}

uint64_t cmill_row_buffers_lay_out(row_buffers *buffers, uint8_t *base, const row_source *source) {
    const uint64_t row_size = source->columns * sizeof(float);
    const size_t capacity = max_u64(BATCH_BYTES / row_size, LEAST_BATCH_ROWS);
    carver memory = {base, 0};
    buffers->capacity = capacity;
    buffers->rows = carve(&memory, capacity * row_size);
    buffers->spare = carve(&memory, capacity * row_size);
    buffers->staging = carve(&memory, capacity * source->staging_row_size);
    return memory.size;
}

static uint64_t reading_size(const workshop *shop) {
    row_buffers unused;
    return cmill_row_buffers_lay_out(&unused, NULL, &shop->tokens->rows);
}

/* k-means assigns rows with one more element. */
static row_source widest_rows(const workshop *shop, uint64_t rows) {
    return (row_source){.rows = rows,
                        .columns = shop->width + 1,
                        .staging_row_size = shop->tokens->rows.staging_row_size,
                        .matrix.gpu_memory = shop->tokens->stored.matrix.gpu_memory};
}

cmill_status cmill_workshop_plan(workshop *shop, uint64_t held) {
    const cmill_context *context = shop->call->context;
    const row_source widest = widest_rows(shop, shop->tokens->rows.rows);
    const uint64_t step =
        max_u64(LEAST_STEP_MEMORY, LEAST_STEP_ROWS * (shop->width + 1) * sizeof(double));
    const uint64_t assigning =
        max_u64(cmill_assign_scratch_size(context, &widest, shop->recipe.centroids),
                cmill_assign_scratch_size(context, &shop->tokens->rows, shop->recipe.centroids));
    shop->held = held;
    shop->least = max_u64(2 * max_u64(step, reading_size(shop)), assigning);
    const uint64_t available =
        cmill_available_memory("") / (context->team ? context->team->neighbours : 1);
    shop->limit = max_u64(min_u64(context->budget, available), held + shop->least);
    return cmill_require_budget(context, held + shop->least, shop->call->error);
}

cmill_status cmill_workshop_room(const workshop *shop, uint64_t *room) {
    *room = (shop->limit - shop->held) / 2;
    return cmill_team_combine(shop->call, room, 1, TEAM_LEAST);
}

cmill_status cmill_workshop_spill(workshop *shop, spill *store, uint64_t size) {
    enum { LARGEST_PAGE = 64 * 1024 };
    const bool fits =
        shop->held + size + LARGEST_PAGE <= min_u64(shop->limit / 2, shop->limit - shop->least);
    TRY(cmill_spill_open(store, size, fits, shop->temp, shop->call->error));
    shop->held += store->memory.size;
    return CMILL_OK;
}

void cmill_workshop_unspill(workshop *shop, spill *store) {
    shop->held -= store->memory.size;
    cmill_spill_close(store);
}

cmill_status cmill_workshop_gather(workshop *shop, uint64_t rows) {
    const row_source widest = widest_rows(shop, rows);
    shop->call->series.total = rows;
    return cmill_assign_gather(shop->call, &widest, shop->recipe.centroids);
}

cmill_status cmill_workshop_assign(workshop *shop, const cmill_plaid_codebook *codebook,
                                   const row_source *rows, assignment_sink sink) {
    api_call *call = shop->call;
    const double started = call->started, setup = call->run.setup_seconds;
    sink.held = shop->held - codebook->budgeted;
    call->run.devices = 0;
    call->series.stage = sink.stage;
    const cmill_status status = cmill_assign_rows(call, codebook, rows, &sink);
    call->series.stage = NULL;
    call->series.done += rows->rows;
    call->series.seconds += monotonic_seconds() - call->stage_started;
    shop->assigners |= call->run.devices;
    /* An upload books all before it as set-up, but here it is one of many. */
    call->started = started, call->run.setup_seconds = setup;
    return status;
}

void cmill_workshop_close(const workshop *shop, cmill_status status) {
    api_call *call = shop->call;
    if (!call) return;
    call->run.done = status == CMILL_OK ? shop->tokens->rows.rows : 0;
    call->run.devices = shop->assigners;
    call->run.checked = cmill_crew_checked(call);
}
