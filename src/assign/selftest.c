/* The self-test of assignment. It assigns small problems by each method that a device has, and
 * compares the codes and residuals with the reference. */
#include "assign/assign.h"
#include "assign/reference.h"
#include "assign/tensor/pack_test.h"
#include "assign/tensor/probe.h"
#include "assign/tensor/screen.h"
#include "base/element.h"

#include <stdlib.h>
#include <string.h>

/* The numbers of vectors and centroids are a little more than a GPU's tile holds. Only the second
 * width is wide enough for the tensor screen. */
enum { VECTORS = 70, CENTROIDS = 140, NARROW = 20, WIDE = 50 };

typedef struct {
    size_t width;
    cmill_type type; /* the type in which the vectors are given */
    float spread;    /* centroids lie around two points, up to this far away in each dimension */
    /* If this is set, half of the centroids are in pairs that only float64 tells apart. */
    bool has_close_pairs;
} problem_shape;

typedef struct {
    float vectors[VECTORS * WIDE], centroids[CENTROIDS * WIDE], residuals[VECTORS * WIDE];
    uint16_t halves[VECTORS * WIDE];
    int64_t codes[VECTORS];
} problem;

static void make_problem(problem *self, problem_shape shape) {
    /* This mask clears the highest bit of a float16's exponent, so its magnitude is below 2. */
    enum { HALVES_BELOW_TWO = 0xbfff };
    uint64_t seed = 2;
    for (size_t i = 0; i < VECTORS * shape.width; i++) {
        self->halves[i] = next_random(&seed) & HALVES_BELOW_TWO;
        self->vectors[i] =
            shape.type == CMILL_F16 ? half_to_float(self->halves[i]) : next_random_float(&seed);
    }
    for (size_t i = 0; i < CENTROIDS * shape.width; i++)
        self->centroids[i] =
            (i / shape.width % 2 ? 1.0F : -1.0F) + shape.spread * next_random_float(&seed);
    if (!shape.has_close_pairs) return;
    /* Each turn copies the two centroids before `code`, and moves each copy by one bit. */
    for (size_t code = 2; code < CENTROIDS / 2; code += 4) {
        float *copies = self->centroids + code * shape.width;
        memcpy(copies, copies - 2 * shape.width, 2 * shape.width * sizeof *copies);
        copies[0] = nextafterf(copies[0], 0);
        copies[shape.width] = nextafterf(copies[shape.width], 0);
    }
}

static cmill_status solve(cmill_context *context, problem *self, problem_shape shape,
                          cmill_run *run, cmill_error *error) {
    const cmill_matrix vectors = {.struct_size = sizeof vectors,
                                  .data = shape.type == CMILL_F16 ? (void *)self->halves
                                                                  : (void *)self->vectors,
                                  .rows = VECTORS,
                                  .columns = shape.width,
                                  .type = shape.type};
    const cmill_matrix centroids = {.struct_size = sizeof centroids,
                                    .data = self->centroids,
                                    .rows = CENTROIDS,
                                    .columns = shape.width};
    cmill_plaid_codebook *codebook;
    TRY(cmill_plaid_codebook_create(context, &centroids, &codebook, run, error));
    const cmill_status status =
        cmill_plaid_assign(codebook, &vectors, self->codes, self->residuals, run, error);
    cmill_plaid_codebook_destroy(codebook);
    return status;
}

static cmill_status compare(const cmill_context *context, const problem *self, size_t width,
                            cmill_error *error) {
    for (size_t row = 0; row < VECTORS; row++) {
        const float *vector = self->vectors + row * width;
        const float *residual = self->residuals + row * width;
        const int64_t code = cmill_assign_reference(vector, self->centroids, CENTROIDS, width);
        TRY(cmill_expect(context, self->codes[row] == code, "code", error));
        for (size_t i = 0; i < width; i++)
            TRY(cmill_expect(context,
                             residual[i] == vector[i] - self->centroids[(size_t)code * width + i],
                             "residual", error));
    }
    return CMILL_OK;
}

static cmill_status assign_known(cmill_context *context, problem_shape shape, cmill_run *run,
                                 cmill_error *error) {
    problem *self = malloc(sizeof *self);
    if (!self) return FAIL_MEMORY(error, "a self-test");
    make_problem(self, shape);
    cmill_status status = solve(context, self, shape, run, error);
    if (status == CMILL_OK) status = compare(context, self, shape.width, error);
    free(self);
    return status;
}

static cmill_status test_screen(cmill_context *context, cmill_run *run, cmill_error *error) {
    TRY(cmill_screen_probe(context->pinned_queue, &(gpu_waiter){.error = error}));
    /* At this spread the screen narrows some rows down, and the others are redone. */
    const problem_shape shape = {
        .width = WIDE, .type = CMILL_F32, .spread = 0.1F, .has_close_pairs = true};
    TRY(assign_known(context, shape, run, error));
    return cmill_packing_self_test(context, run, error);
}

const self_test cmill_tensor_screen_test = {"tensor cores", test_screen};

/* Tests the tensor screen on a card that has one. If it gives a wrong answer, the card gets a
 * warning and goes on without it. */
static cmill_status try_screen(const cmill_context *context, cmill_run *run, cmill_error *error) {
    gpu_queue *queue = context->pinned_queue;
    if (!queue || !context->tuning.tensor || !cmill_queue_traits(queue)->info->has_tensor_cores)
        return CMILL_OK;
    cmill_error failure;
    const cmill_status status =
        cmill_self_test_run(&cmill_tensor_screen_test, context, run, &failure);
    if (status == CMILL_OK) return CMILL_OK;
    if (status != CMILL_ERROR_DEVICE || cmill_queue_failure(queue) != CMILL_OK)
        return FAIL(error, status, "%s", failure.message);
    cmill_error_format(&failure, "%.800s; assignment goes on without them", failure.message);
    cmill_queue_warn(queue, &failure);
    return CMILL_OK;
}

static cmill_status test(cmill_context *context, cmill_run *run, cmill_error *error) {
    const problem_shape easy = {.width = NARROW, .type = CMILL_F16, .spread = 1};
    TRY(assign_known(context, easy, run, error));
    /* The second problem is split into two shards. It runs on the fused kernel, because any job may
     * fall back on that. */
    context->tuning.shard = 8 * KIB;
    context->tuning.sgemm = 0;
    /* These centroids are too close for the byte screen. */
    const problem_shape crowded = {.width = NARROW, .type = CMILL_F32, .spread = 1e-3F};
    TRY(assign_known(context, crowded, run, error));
    return try_screen(context, run, error);
}

const self_test cmill_assign_self_test = {"plaid self-test", test};
