/* Measures the rate of assignment from ordinary host memory. */
#include "os/clock.h"
#include "trials.h"

#include <stdlib.h>

enum { TOKEN_SEED = 1, CENTROID_SEED = 2, COMPARED_ROWS = 4096 };

#define MEASURED_SECONDS 0.5

static cmill_plaid_codebook *make_codebook(cmill_context *context, const cmill_matrix *centroids) {
    cmill_plaid_codebook *codebook;
    require_ok(cmill_plaid_codebook_create(context, centroids, &codebook, NULL, &last_error));
    return codebook;
}

/* The first call uploads the centroids and allocates buffers, so it is not timed. */
static double measure_rate(const cmill_plaid_codebook *codebook, const cmill_matrix *tokens,
                           int64_t *codes) {
    require_ok(cmill_plaid_assign(codebook, tokens, codes, NULL, NULL, &last_error));
    const double started = monotonic_seconds();
    uint64_t done = 0;
    while (monotonic_seconds() - started < MEASURED_SECONDS) {
        require_ok(cmill_plaid_assign(codebook, tokens, codes, NULL, NULL, &last_error));
        done += tokens->rows;
    }
    return (double)done / (monotonic_seconds() - started);
}

/* Compares the codes of evenly spaced rows with the CPU's, so that every launch is sampled. */
static void compare_with_cpu(const cmill_plaid_codebook *on_cpu, cmill_matrix tokens,
                             const int64_t *codes) {
    const uint64_t step = divide_up(tokens.rows, COMPARED_ROWS);
    tokens.rows /= step;
    tokens.row_stride = (int64_t)step * TOKEN_WIDTH * (tokens.type == CMILL_F16 ? 2 : 4);
    int64_t expected[COMPARED_ROWS];
    require_ok(cmill_plaid_assign(on_cpu, &tokens, expected, NULL, NULL, &last_error));
    for (uint64_t i = 0; i < tokens.rows; i++)
        require(codes[i * step] == expected[i], "a code is not the CPU's");
}

void time_assignment(const char *device, uint64_t rows, uint64_t centroid_count) {
    const cmill_matrix centroids = make_tokens(centroid_count, CMILL_F32, CENTROID_SEED);
    cmill_context *context = open_context(device), *cpu = open_context("cpu");
    cmill_plaid_codebook *codebook = make_codebook(context, &centroids);
    cmill_plaid_codebook *on_cpu = make_codebook(cpu, &centroids);
    for (cmill_type type = CMILL_F16; type <= CMILL_F32; type++) {
        const cmill_matrix tokens = make_tokens(rows, type, TOKEN_SEED);
        int64_t *codes = allocate(rows * sizeof *codes);
        const double rate = measure_rate(codebook, &tokens, codes);
        compare_with_cpu(on_cpu, tokens, codes);
        print_figure(rate, "rows/s", "float%d", type == CMILL_F16 ? 16 : 32);
        free(codes);
        free((void *)tokens.data);
    }
    cmill_plaid_codebook_destroy(on_cpu);
    cmill_plaid_codebook_destroy(codebook);
    cmill_context_destroy(cpu);
    cmill_context_destroy(context);
    free((void *)centroids.data);
}
