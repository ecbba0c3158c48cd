/* Tests pack.gpu by assigning a few rows with every check turned on. The checks pack each row again
 * with the plain function here and compare the bytes, so the sink can discard the results. */
#include "assign/tensor/pack_test.h"

#include "assign/assign.h"
#include "assign/tensor/screen.h"

#include <string.h>

enum { ROWS = 5, CENTROIDS = 3, WIDTH = MIN_SCREENED_WIDTH, NBITS = 4, CUTOFFS = (1 << NBITS) - 1 };

static void pack_row(const void *state, const float *residual, uint8_t *packed) {
    const float *cutoffs = state;
    memset(packed, 0, WIDTH * NBITS / 8);
    for (size_t i = 0; i < WIDTH; i++) {
        unsigned number = 0;
        for (size_t k = 0; k < CUTOFFS; k++)
            if (cutoffs[k] < residual[i]) number++;
        for (size_t bit = 0; bit < NBITS; bit++) {
            const size_t place = i * NBITS + bit;
            packed[place / 8] |= (uint8_t)((number >> bit & 1) << (7 - place % 8));
        }
    }
}

static cmill_status drop_packed(const void *state, const packed_rows *rows, cmill_error *error) {
    (void)state;
    (void)rows;
    (void)error;
    return CMILL_OK;
}

/* A card with no room for the screen gives its rows to this, and its packing stays untested. */
static cmill_status drop_batch(const void *state, uint64_t first, size_t count,
                               const int64_t *codes, const float *residuals, cmill_error *error) {
    (void)state;
    (void)first;
    (void)count;
    (void)codes;
    (void)residuals;
    (void)error;
    return CMILL_OK;
}

static cmill_status pack_rows(api_call *call, const cmill_plaid_codebook *codebook,
                              const float *rows) {
    float cutoffs[CUTOFFS];
    for (size_t k = 0; k < CUTOFFS; k++) cutoffs[k] = (float)k / 5 - 1.4F;
    const cmill_matrix matrix = {
        .struct_size = sizeof matrix, .data = rows, .rows = ROWS, .columns = WIDTH};
    row_source source;
    TRY(cmill_row_source_of_matrix(&source, &matrix, "vectors", call->error));
    TRY(cmill_assign_select_devices(call, &source, CENTROIDS));
    const residual_packing packing = {
        .nbits = NBITS, .cutoffs = cutoffs, .pack_row = pack_row, .write = drop_packed};
    const assignment_sink sink = {.write = drop_batch, .state = cutoffs, .packing = &packing};
    return cmill_assign_rows(call, codebook, &source, &sink);
}

cmill_status cmill_packing_self_test(const cmill_context *pinned, cmill_run *run,
                                     cmill_error *error) {
    float rows[ROWS * WIDTH], centroids[CENTROIDS * WIDTH];
    uint64_t seed = 3;
    for (size_t i = 0; i < COUNT_OF(rows); i++) rows[i] = next_random_float(&seed);
    for (size_t i = 0; i < COUNT_OF(centroids); i++) centroids[i] = next_random_float(&seed);
    cmill_context context = *pinned;
    context.check_all = true;
    api_call call;
    TRY(cmill_call_begin(&call, &context, run, error));
    cmill_plaid_codebook *codebook;
    cmill_status status =
        cmill_codebook_borrow(&call, centroids, CENTROIDS, WIDTH, false, &codebook);
    if (status == CMILL_OK) status = pack_rows(&call, codebook, rows);
    cmill_plaid_codebook_destroy(codebook);
    return cmill_call_end(&call, status);
}
