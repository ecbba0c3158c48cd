/* Tests the assumption that bound.h makes about how tensor cores add, with the screen's own kernel.
 *
 * The first and the last product of each row are large, and cancel each other. The products between
 * them are small, and twice as large in each row as in the one before. Tensor cores that keep too
 * few bits of a running sum lose the small products of some row, and that row's score shows it. */
#include "assign/tensor/probe.h"

#include "assign/tensor/bound.h"
#include "assign/tensor/layout.h"
#include "base/element.h"
#include "call/call_devices.h"

extern const gpu_kernel cmill_assign_screen_gpu;

enum { STEPS = 8, WIDTH = STEPS * STEP_ELEMENTS };
enum { ROW_BLOCK, CENTROID_BLOCK, SCORES_FOUND, UNUSED_LIST, PROBE_BUFFERS };
enum { BUFFER_SIZE = sizeof(uint16_t) * BLOCK_VECTORS * WIDTH };

/* These are parts and values of a float16, as bits. */
enum { SIGN = 0x8000, ALL_DIGITS = 0x3ff, EXPONENT_UNIT = 0x400, ONE = 0x3c00, LARGE = 0x7400 };

typedef uint16_t element_maker(size_t vector, size_t element);

static uint16_t row_element(size_t row, size_t element) {
    if (element == 0 || element == WIDTH - 1) return LARGE;
    return (uint16_t)(ONE + row * EXPONENT_UNIT + ALL_DIGITS);
}

static uint16_t centroid_element(size_t centroid, size_t element) {
    (void)centroid;
    if (element == 0) return LARGE;
    return element == WIDTH - 1 ? SIGN | LARGE : ONE + ALL_DIGITS;
}

/* Writes one block of vectors as the fragments that layout.h describes. */
static void fill_block(uint16_t *halves, element_maker *make) {
    for (size_t step = 0; step < STEPS; step++)
        for (size_t lane = 0; lane < WARP_LANES; lane++)
            for (size_t i = 0; i < 8; i++)
                *halves++ = make(LANE_VECTOR(lane) + i / 4 * 2,
                                 step * STEP_ELEMENTS + LANE_ELEMENT(lane) + i % 4);
}

static bool is_within_assumption(size_t row, float score) {
    double exact = 0, magnitudes = 0;
    for (size_t i = 0; i < WIDTH; i++) {
        const double product =
            (double)half_to_float(row_element(row, i)) * half_to_float(centroid_element(0, i));
        exact += product;
        magnitudes += fabs(product);
    }
    const double lost_to_block_number = 0x1p-16 * exact;
    return fabs(score - exact) <= tensor_sum_error(WIDTH) * magnitudes + lost_to_block_number;
}

static cmill_status probe_with(gpu_queue *queue, gpu_memory **buffers, const gpu_waiter *waiter) {
    for (size_t i = 0; i < PROBE_BUFFERS; i++)
        TRY(cmill_queue_allocate(queue, BUFFER_SIZE, MEMORY_STAGED, &buffers[i], waiter));
    fill_block(buffers[ROW_BLOCK]->host, row_element);
    fill_block(buffers[CENTROID_BLOCK]->host, centroid_element);
    const struct screen_params params = {
        .rows = BLOCK_VECTORS, .steps = STEPS, .entry_count = BLOCK_VECTORS, .chunks = 1};
    const gpu_launch launch = {
        .kernel = &cmill_assign_screen_gpu,
        .groups = 1,
        .buffers = {buffers[ROW_BLOCK], buffers[CENTROID_BLOCK], buffers[SCORES_FOUND],
                    buffers[UNUSED_LIST]},
        .uploads = {[ROW_BLOCK] = BUFFER_SIZE, [CENTROID_BLOCK] = BUFFER_SIZE},
        .downloads = {[SCORES_FOUND] = sizeof(struct best_two) * BLOCK_VECTORS * BLOCK_QUADS}};
    cmill_queue_launch(queue, launch, &params, sizeof params);
    TRY(cmill_queue_wait(queue, cmill_queue_fence(queue), waiter));
    const struct best_two *found = buffers[SCORES_FOUND]->host;
    for (size_t i = 0; i < (size_t)BLOCK_VECTORS * BLOCK_QUADS; i++)
        if (!is_within_assumption(i / BLOCK_QUADS, found[i].first))
            return FAIL_GPU_ANSWER(waiter->error, "sum of cancelling products");
    return CMILL_OK;
}

cmill_status cmill_screen_probe(gpu_queue *queue, const gpu_waiter *waiter) {
    gpu_memory *buffers[PROBE_BUFFERS] = {0};
    const cmill_status status = probe_with(queue, buffers, waiter);
    for (size_t i = 0; i < PROBE_BUFFERS; i++) cmill_queue_free(queue, buffers[i]);
    return status;
}
