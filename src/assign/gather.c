/* Launches gather.gpu, and tests it on known rows. */
#include "assign/gather.h"

#include "assign/gather_layout.h"
#include "assign/row_reader.h"
#include "base/element.h"
#include "call/call_devices.h"

extern const gpu_kernel cmill_assign_gather_gpu;

static uint32_t stored_as(cmill_type type) {
    switch (type) {
    case CMILL_F16: return STORED_F16;
    case CMILL_BF16: return STORED_BF16;
    case CMILL_F32: return STORED_F32;
    default: return STORED_F64;
    }
}

void cmill_enqueue_gather(gpu_queue *queue, const gpu_matrix *from, row_request request,
                          const gpu_memory *to) {
    const int64_t size = (int64_t)matrix_element_size(from->type);
    const struct gather_params params = {
        .offset = (from->offset + (int64_t)request.first * from->row_stride) / size,
        .row_stride = from->row_stride / size,
        .column_stride = from->column_stride / size,
        .rows = (uint32_t)request.count,
        .width = (uint32_t)request.width,
        .stored_width = (uint32_t)from->width,
        .stored_as = stored_as(from->type),
        .keeps_halves = request.keeps_halves};
    const uint64_t per_group = (uint64_t)GATHERED_PER_THREAD * cmill_queue_traits(queue)->group;
    const gpu_launch launch = {.kernel = &cmill_assign_gather_gpu,
                               .groups =
                                   (uint32_t)divide_up(request.count * request.width, per_group),
                               .buffers = {from->buffer, to}};
    cmill_queue_launch(queue, launch, &params, sizeof params);
}

/* ---- The self-test ---- */

/* The test reads one buffer of random bytes as a matrix of this shape, once for each type. */
enum { TEST_ROWS = 40, TEST_WIDTH = 30, TEST_BYTES = TEST_ROWS * TEST_WIDTH * 8 };

static float expected_element(const uint8_t *element, cmill_type type) {
    float value;
    if (type == CMILL_BF16) {
        const uint8_t bytes[] = {0, 0, element[0], element[1]};
        memcpy(&value, bytes, sizeof value);
    } else {
        cmill_elements_to_f32(&value, element, type, 0, 1);
    }
    return value;
}

/* Gathers the matrix as one type and compares it with the host's conversion. To exercise the
 * strides, the matrix is stored column by column, with its rows in reverse order. */
static cmill_status test_type(gpu_queue *queue, const gpu_memory *source, const gpu_memory *output,
                              cmill_type type, bool keeps_halves, const gpu_waiter *waiter) {
    const int64_t size = (int64_t)matrix_element_size(type);
    const gpu_matrix matrix = {.buffer = source,
                               .type = type,
                               .offset = (TEST_ROWS - 1) * size,
                               .row_stride = -size,
                               .column_stride = TEST_ROWS * size,
                               .width = TEST_WIDTH};
    const row_request request = {
        .count = TEST_ROWS, .width = TEST_WIDTH, .keeps_halves = keeps_halves};
    cmill_enqueue_gather(queue, &matrix, request, output);
    cmill_queue_download(queue, output, output->size);
    TRY(cmill_queue_wait(queue, cmill_queue_fence(queue), waiter));
    for (int64_t i = 0; i < (int64_t)TEST_ROWS * TEST_WIDTH; i++) {
        const int64_t place = matrix.offset + i / TEST_WIDTH * matrix.row_stride +
                              i % TEST_WIDTH * matrix.column_stride;
        const float expected = expected_element((const uint8_t *)source->host + place, type);
        const float found = keeps_halves ? half_to_float(((const uint16_t *)output->host)[i])
                                         : ((const float *)output->host)[i];
        if (isnan(expected) ? !isnan(found) : found != expected)
            return FAIL_GPU_ANSWER(waiter->error, "copy of a row");
    }
    return CMILL_OK;
}

static cmill_status test_with(gpu_queue *queue, gpu_memory **source, gpu_memory **output,
                              const gpu_waiter *waiter) {
    static const cmill_type types[] = {CMILL_F16, CMILL_BF16, CMILL_F32, CMILL_F64};
    TRY(cmill_queue_allocate(queue, TEST_BYTES, MEMORY_STAGED, source, waiter));
    TRY(cmill_queue_allocate(queue, sizeof(float) * TEST_ROWS * TEST_WIDTH, MEMORY_STAGED, output,
                             waiter));
    uint64_t seed = 1;
    uint64_t *words = (*source)->host;
    for (size_t i = 0; i < TEST_BYTES / sizeof *words; i++) words[i] = next_random(&seed);
    cmill_queue_upload(queue, *source, TEST_BYTES);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        TRY(test_type(queue, *source, *output, types[i], false, waiter));
    return test_type(queue, *source, *output, CMILL_F16, true, waiter);
}

cmill_status cmill_gather_self_test(gpu_queue *queue, const gpu_waiter *waiter) {
    if (cmill_queue_has_passed(queue, &cmill_assign_gather_gpu)) return CMILL_OK;
    gpu_memory *source = NULL, *output = NULL;
    const cmill_status status = test_with(queue, &source, &output, waiter);
    cmill_queue_free(queue, source);
    cmill_queue_free(queue, output);
    if (status == CMILL_OK) cmill_queue_note_passed(queue, &cmill_assign_gather_gpu);
    return status;
}
