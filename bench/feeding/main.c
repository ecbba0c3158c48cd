/* Prints a table of the rows a second that the host can stage, check and deliver for a GPU.
 *
 * Usage: feeding_rates THREADS...
 *
 * The library's checks all run, so a wrong answer of the instant device ends the program. */
#include "instant_device.h"

#include "assign/assign.h"
#include "assign/reference.h"
#include "base/element.h"
#include "checkmill.h"
#include "os/clock.h"

#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 128, CENTROIDS = 16384, ROWS = 32 * PREPARED_ROWS, BITS = 4, TURNS = 5 };

static uint16_t halves[ROWS][WIDTH];
static float floats[ROWS][WIDTH], centroids[CENTROIDS][WIDTH];
static int64_t codes[ROWS];
static uint8_t packed[ROWS][WIDTH * BITS / 8];
static cmill_error error;

static void require(cmill_status status) {
    if (status == CMILL_OK) return;
    fprintf(stderr, "%s\n", error.message);
    exit(EXIT_FAILURE);
}

/* Returns a float16 of either sign whose size is within 4% of 1 / sqrt(128), so that a row of them
 * has about unit length. */
static uint16_t random_half(uint64_t *seed) {
    enum { SIGN = 0x8000, LOWEST = 0x2d78, CHOICES = 96 };
    return (uint16_t)((next_random(seed) & SIGN) + LOWEST + random_below(seed, CHOICES));
}

static void make_vectors(void) {
    uint64_t seed = 1;
    for (size_t row = 0; row < ROWS; row++)
        for (size_t i = 0; i < WIDTH; i++) {
            halves[row][i] =
                row < PREPARED_ROWS ? random_half(&seed) : halves[row - PREPARED_ROWS][i];
            floats[row][i] = half_to_float(halves[row][i]);
            if (row < CENTROIDS) centroids[row][i] = half_to_float(random_half(&seed));
        }
}

static cmill_matrix matrix_of(const void *data, uint64_t rows, cmill_type type) {
    return (cmill_matrix){.struct_size = sizeof(cmill_matrix),
                          .data = data,
                          .rows = rows,
                          .columns = WIDTH,
                          .type = type};
}

static cmill_plaid_codebook *open_codebook(const char *device, uint64_t threads) {
    const cmill_options options = {
        .struct_size = sizeof options, .devices = device, .threads = threads};
    const cmill_matrix matrix = matrix_of(centroids, CENTROIDS, CMILL_F32);
    cmill_context *context;
    cmill_plaid_codebook *codebook;
    require(cmill_context_create(&options, &context, &error));
    require(cmill_plaid_codebook_create(context, &matrix, &codebook, NULL, &error));
    return codebook;
}

static void close_codebook(cmill_plaid_codebook *codebook) {
    cmill_context *context = codebook->context;
    cmill_plaid_codebook_destroy(codebook);
    cmill_context_destroy(context);
}

/* Works out on the CPU what a GPU would answer for each row, with a winner that is far ahead of the
 * other three. No centroid is repeated, so a centroid's entry in the codebook is its code. */
static void prepare_answers(void) {
    cmill_plaid_codebook *codebook = open_codebook("cpu", 0);
    const cmill_matrix rows = matrix_of(floats, PREPARED_ROWS, CMILL_F32);
    require(cmill_plaid_assign(codebook, &rows, codes, NULL, NULL, &error));
    for (size_t row = 0; row < PREPARED_ROWS; row++) {
        const float *x = floats[row];
        const double radius = 1.001 * sqrt(cmill_assign_score(x, x, WIDTH));
        const double ceiling =
            codebook->scale * cmill_assign_score(x, centroids[codes[row]], WIDTH) -
            cmill_assign_score(x, codebook->centre, WIDTH) +
            radius * codebook->plain_radii[codes[row]];
        instant_answers.radii[row] = (float)radius;
        for (uint32_t i = 0; i < 4; i++) {
            instant_answers.fours[row].ceilings[i] = (float)(ceiling / (i + 1));
            instant_answers.fours[row].entries[i] = ((uint32_t)codes[row] + i) % CENTROIDS;
        }
    }
    close_codebook(codebook);
}

/* The instant device has no answers for the self-test, so this records that it has passed. */
static void excuse_from_self_test(const cmill_context *context) {
    gpu_queue *queue;
    require(cmill_registry_open(context->registry, 1, &queue, &error));
    cmill_queue_note_passed(queue, &cmill_assign_self_test);
    cmill_queue_release(queue);
}

/* This progress callback notes when the timed work starts. Encoding begins with a pass that checks
 * every row's length, on any device, and that pass is not timed. */
static bool note_start(const cmill_progress *progress, void *started) {
    if (strcmp(progress->stage, "checking vectors") == 0)
        *(double *)started = 0;
    else if (*(double *)started == 0)
        *(double *)started = monotonic_seconds();
    return true;
}

static double best_rate(const cmill_plaid_codebook *codebook, cmill_matrix rows, bool encodes) {
    cmill_plaid_buckets buckets = {.struct_size = sizeof buckets, .nbits = BITS};
    for (int i = 0; i < 1 << BITS; i++) buckets.cutoffs[i] = 0.02F * (float)(i - 7);
    const cmill_plaid_tokens tokens = {.struct_size = sizeof tokens, .vectors = &rows};
    double best = 0;
    for (int turn = 0; turn < TURNS; turn++) {
        double started = 0;
        cmill_run run = {.struct_size = sizeof run, .progress = note_start, .user = &started};
        require(encodes ? cmill_plaid_encode(codebook, &buckets, &tokens, codes, *packed, ROWS,
                                             &run, &error)
                        : cmill_plaid_assign(codebook, &rows, codes, NULL, &run, &error));
        best = fmax(best, ROWS / (monotonic_seconds() - started));
    }
    return best;
}

int main(int argc, char **argv) {
    make_vectors();
    prepare_answers();
    printf("| Threads | Assigning float32 | Assigning float16 | Encoding float32 | Encoding "
           "float16 |\n"
           "|---|---|---|---|---|\n");
    for (int i = 1; i < argc; i++) {
        cmill_plaid_codebook *codebook = open_codebook("instant", strtoull(argv[i], NULL, 10));
        excuse_from_self_test(codebook->context);
        printf("| %u |", codebook->context->threads);
        for (int encodes = 0; encodes < 2; encodes++) {
            printf(" %.1f M |",
                   best_rate(codebook, matrix_of(floats, ROWS, CMILL_F32), encodes) / 1e6);
            printf(" %.1f M |",
                   best_rate(codebook, matrix_of(halves, ROWS, CMILL_F16), encodes) / 1e6);
        }
        printf("\n");
        close_codebook(codebook);
    }
    return EXIT_SUCCESS;
}
