/* Runs the assignment workload on a block of rows, and keeps each row's best result. */
#include "collection/encoding/nearest.h"

/* A block has at most this many elements. That is 65,536 rows of width 128. */
enum { MAX_BLOCK_ELEMENTS = 1 << 23 };

static cmill_status prepare_set(api_call *call, centroid_set *set, const pruning_effort *effort) {
    TRY(cmill_codebook_borrow(call, (const void *)set->rows.data, set->count, set->width, false,
                              &set->codebook));
    return effort ? cmill_pruning_open(call, set->codebook, *effort, 0, &set->pruned) : CMILL_OK;
}

cmill_status cmill_centroid_set_open(api_call *call, centroid_set *set, const float *centroids,
                                     size_t count, size_t width, const pruning_effort *effort) {
    if (count == 0) return CMILL_OK;
    const size_t size = count * width * sizeof *centroids;
    TRY(cmill_pages_reserve(&set->rows, size, "the table of centroids", call->error));
    memcpy(set->rows.data, centroids, size);
    set->count = count;
    set->width = width;
    api_call nested;
    cmill_call_begin_nested(&nested, call);
    return cmill_call_end_nested(&nested, prepare_set(&nested, set, effort));
}

void cmill_centroid_set_close(centroid_set *set) {
    cmill_pruning_close(&set->pruned);
    cmill_plaid_codebook_destroy(set->codebook);
    cmill_pages_release(&set->rows);
    *set = (centroid_set){0};
}

static uint64_t lay_out(row_block *self, const row_source *source) {
    carver memory = {self->memory.data, 0};
    self->rows = carve(&memory, self->capacity * self->width * sizeof *self->rows);
    self->codes = carve(&memory, self->capacity * sizeof *self->codes);
    self->scores = carve(&memory, self->capacity * sizeof *self->scores);
    self->found = carve(&memory, self->capacity * sizeof *self->found);
    self->staging = carve(&memory, self->capacity * source->staging_row_size);
    return memory.size;
}

cmill_status cmill_block_open(api_call *call, row_block *block, const row_source *source) {
    const size_t width = source->columns;
    const uint64_t row_size = width * sizeof(float) + source->staging_row_size + 16;
    const uint64_t fitting =
        min_u64(MAX_BLOCK_ELEMENTS / width, call->context->budget / 4 / row_size);
    *block = (row_block){.capacity = min_u64(max_u64(fitting, MIN_BLOCK_ROWS), source->rows),
                         .width = width};
    TRY(cmill_pages_reserve(&block->memory, lay_out(block, source), "a block of vectors",
                            call->error));
    lay_out(block, source);
    return CMILL_OK;
}

cmill_status cmill_block_read(row_block *block, const row_source *source, uint64_t first,
                              cmill_error *error) {
    block->count = min_u64(block->capacity, source->rows - first);
    for (size_t row = 0; row < block->count; row++) {
        block->codes[row] = 0;
        block->scores[row] = NO_SCORE;
    }
    return cmill_row_source_read(source, first, block->count, block->rows, block->staging, error);
}

float cmill_row_product(const float *a, const float *b, size_t width) {
    enum { CHAINS = 16 }; /* Independent sums vectorise, without changing the order of any. */
    float sums[CHAINS] = {0}, total = 0;
    size_t at = 0;
    for (; at + CHAINS <= width; at += CHAINS)
        for (size_t i = 0; i < CHAINS; i++) sums[i] += a[at + i] * b[at + i];
    for (; at < width; at++) total += a[at] * b[at];
    for (size_t i = 0; i < CHAINS; i++) total += sums[i];
    return total;
}

static cmill_status keep_codes(const void *state, uint64_t first, size_t count,
                               const int64_t *codes, const float *residuals, cmill_error *error) {
    (void)residuals;
    (void)error;
    const row_block *block = state;
    memcpy(block->found + first, codes, count * sizeof *codes);
    return CMILL_OK;
}

static cmill_status assign_block(api_call *call, const row_block *block, const centroid_set *set) {
    static const char stage[] = "encoding";
    const cmill_matrix matrix = {.struct_size = sizeof matrix,
                                 .data = block->rows,
                                 .rows = block->count,
                                 .columns = block->width};
    row_source rows;
    TRY(cmill_row_source_of_matrix(&rows, &matrix, "vectors", call->error));
    const assignment_sink sink = {
        .write = keep_codes, .state = block, .stage = stage, .held = block->memory.size};
    api_call pass;
    cmill_series_begin_pass(&pass, call, stage);
    const cmill_status status =
        cmill_assign_pruned_rows(&pass, set->codebook, cells_of(&set->pruned), &rows, &sink);
    call->run.devices |= pass.run.devices;
    call->run.checked = pass.run.checked;
    return cmill_series_end_pass(&pass, block->count, status);
}

cmill_status cmill_block_improve(api_call *call, row_block *block, const centroid_set *set,
                                 size_t first_code) {
    if (set->count == 0) {
        cmill_series_skip(call, block->count);
        return CMILL_OK;
    }
    TRY(assign_block(call, block, set));
    const size_t width = block->width;
    for (size_t row = 0; row < block->count; row++) {
        const size_t code = (size_t)block->found[row];
        const float score =
            cmill_row_product(block->rows + row * width, centroid_of(set->codebook, code), width);
        if (!(score > block->scores[row])) continue;
        block->scores[row] = score;
        block->codes[row] = (uint32_t)(first_code + code);
    }
    return CMILL_OK;
}
