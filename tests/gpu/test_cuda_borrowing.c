/* Tests vectors that another library keeps on a card. The test itself acts as that library, on the
 * CUDA stand-in. */
#include "../stand_in/cuda_state.h"
#include "base/error.h"
#include "stand_in_rig.h"

#include <unistd.h>

enum { ROWS = 70, WIDTH = 50, ELEMENTS = ROWS * WIDTH, CENTROIDS = 9 };

/* The stand-in lists its cards in the reverse of their PCI order, so its device 1 is cuda:0. */
enum { FIRST_CARD = 1 };

/* An array on a card, which a stream of its own fills from pinned memory. */
typedef struct {
    CUdevice card;
    CUstream stream;
    CUdeviceptr on_card;
    void *pinned;
    size_t size;
    atomic_int releases;
} tensor;

static void assert_cuda(CUresult result) {
    assert_int_equal(result, CUDA_SUCCESS);
}

/* The stand-in reports a broken rule if the array is read with no wait for this copy. */
static void make_tensor(tensor *self, CUdevice card, const void *contents, size_t size) {
    *self = (tensor){.card = card, .size = size};
    CUcontext context;
    assert_cuda(cuInit(0));
    assert_cuda(cuDevicePrimaryCtxRetain(&context, card));
    assert_cuda(cuCtxSetCurrent(context));
    assert_cuda(cuStreamCreate(&self->stream, CU_STREAM_NON_BLOCKING));
    assert_cuda(cuMemAlloc(&self->on_card, size));
    assert_cuda(cuMemHostAlloc(&self->pinned, size, 0));
    memcpy(self->pinned, contents, size);
    assert_cuda(cuMemcpyHtoDAsync(self->on_card, self->pinned, size, self->stream));
}

/* Frees the tensor and destroys the context, and asserts that the array was released exactly
 * once. */
static void finish(tensor *self, cmill_context *context) {
    cmill_context_destroy(context);
    assert_int_equal(self->releases, 1);
    cuMemFree(self->on_card);
    cuMemFreeHost(self->pinned);
    cuStreamDestroy(self->stream);
    cuDevicePrimaryCtxRelease(self->card);
    close_stand_in(NULL);
}

static void note_release(void *self) {
    ((tensor *)self)->releases++;
}

static cmill_gpu_array array_of(tensor *self) {
    return (cmill_gpu_array){.struct_size = sizeof(cmill_gpu_array),
                             .backend = "cuda",
                             .data = (const void *)self->on_card,
                             .runtime_order = (uint32_t)self->card,
                             .stream = self->stream,
                             .release = note_release,
                             .user = self};
}

static cmill_status borrow(cmill_context *context, cmill_gpu_array array, cmill_matrix *matrix) {
    *matrix = (cmill_matrix){sizeof *matrix, array.data, ROWS, .columns = WIDTH};
    return cmill_gpu_memory_create(context, &array, &matrix->gpu_memory, NULL, &last_error);
}

/* ---- What the vectors are, and what the CPU makes of them ---- */

/* Multiples of 2^-10 below 1/4, which every type holds exactly. The rows are near unit length. */
static float values[ELEMENTS], centroid_values[CENTROIDS * WIDTH];
static const cmill_matrix on_host = {sizeof on_host, values, ROWS, .columns = WIDTH};

static void make_values(void) {
    uint64_t seed = test_seed();
    for (size_t i = 0; i < ELEMENTS; i++) values[i] = roundf(next_random_float(&seed) * 255) / 1024;
    for (size_t i = 0; i < COUNT_OF(centroid_values); i++)
        centroid_values[i] = next_random_float(&seed);
}

static void store(void *to, float value, cmill_type type) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint32_t half_magnitude = value == 0 ? 0 : ((bits & INT32_MAX) >> 13) - (112 << 10);
    if (type == CMILL_F16) *(uint16_t *)to = (uint16_t)((bits >> 16 & 0x8000) | half_magnitude);
    if (type == CMILL_BF16) *(uint16_t *)to = (uint16_t)(bits >> 16);
    if (type == CMILL_F32) *(float *)to = value;
    if (type == CMILL_F64) *(double *)to = value;
}

typedef struct {
    int64_t codes[ROWS];
    float residuals[ELEMENTS];
} assigned;

static cmill_status assign(cmill_context *context, const cmill_matrix *vectors, assigned *result,
                           cmill_run *run) {
    const cmill_matrix centroids = {sizeof centroids, centroid_values, CENTROIDS, .columns = WIDTH};
    cmill_plaid_codebook *codebook;
    TRY(cmill_plaid_codebook_create(context, &centroids, &codebook, NULL, &last_error));
    const cmill_status status =
        cmill_plaid_assign(codebook, vectors, result->codes, result->residuals, run, &last_error);
    cmill_plaid_codebook_destroy(codebook);
    return status;
}

static void assert_as_from_the_host(const assigned *found) {
    static assigned expected;
    cmill_context *cpu = make_context(1, 0);
    assert_ok(assign(cpu, &on_host, &expected, NULL));
    cmill_context_destroy(cpu);
    assert_memory_equal(found, &expected, sizeof expected);
}

/* Returns the devices that did the work. */
static uint64_t assert_assigned_correctly(cmill_context *context, const cmill_matrix *vectors) {
    static assigned found;
    cmill_run run = {.struct_size = sizeof run};
    assert_ok(assign(context, vectors, &found, &run));
    assert_as_from_the_host(&found);
    return run.devices;
}

/* ---- The tests ---- */

typedef struct {
    cmill_type type;
    int64_t size;
    int64_t first, row_stride, column_stride; /* in elements */
} layout;

static void check_layout(layout stored, const char *devices, const char *tuning) {
    static double storage[2 * ELEMENTS];
    for (int64_t i = 0; i < ELEMENTS; i++) {
        const int64_t place =
            stored.first + i / WIDTH * stored.row_stride + i % WIDTH * stored.column_stride;
        store((char *)storage + place * stored.size, values[i], stored.type);
    }
    cmill_context *context = open_stand_in(devices, tuning);
    tensor source;
    make_tensor(&source, FIRST_CARD, storage, sizeof storage);
    cmill_matrix matrix;
    assert_ok(borrow(context, array_of(&source), &matrix));
    matrix.data = (const char *)matrix.data + stored.first * stored.size;
    matrix.type = stored.type;
    matrix.row_stride = stored.row_stride * stored.size;
    matrix.column_stride = stored.column_stride * stored.size;
    assert_assigned_correctly(context, &matrix);
    assert_int_equal(source.releases, 0);
    cmill_gpu_memory_destroy(matrix.gpu_memory);
    assert_int_equal(source.releases, 1);
    finish(&source, context);
}

TEST(each_type_and_layout_gives_the_codes_of_the_host_on_any_device) {
    const layout layouts[] = {{CMILL_F16, 2, 1, WIDTH + 1, 1},
                              {CMILL_BF16, 2, 0, 1, ROWS},
                              {CMILL_F32, 4, ELEMENTS - WIDTH, -WIDTH, 1},
                              {CMILL_F64, 8, 1, 2L * WIDTH, 2}};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        check_layout(layouts[i], "cuda:0", "launch=33");
        check_layout(layouts[i], i % 2 ? "cpu" : "cuda", "launch=33,tensor=0");
    }
}

TEST(auto_uses_the_card_that_holds_the_rows_and_does_not_upload_them) {
    for (CUdevice card = 0; card < 2; card++) {
        cmill_context *context = open_stand_in("auto", "tensor=0");
        tensor source;
        make_tensor(&source, card, values, sizeof values);
        cmill_matrix matrix;
        assert_ok(borrow(context, array_of(&source), &matrix));
        const uint64_t devices = assert_assigned_correctly(context, &matrix);
        assert_int_equal(__builtin_popcountll(devices), 1);
        cmill_device_info info = {.struct_size = sizeof info};
        assert_ok(cmill_device_describe(context, (uint32_t)__builtin_ctzll(devices), &info, NULL));
        assert_string_not_equal(info.id, "cpu");
        assert_int_equal(info.runtime_order, card);
        stand_in.uploaded_bytes = 0;
        assert_assigned_correctly(context, &matrix);
        assert_true(stand_in.uploaded_bytes < (long)sizeof values / 4);
        cmill_gpu_memory_destroy(matrix.gpu_memory);
        finish(&source, context);
    }
}

TEST(with_no_stream_it_waits_for_the_default_one) {
    cmill_context *context = open_stand_in("cpu", "");
    tensor source;
    make_tensor(&source, FIRST_CARD, values, sizeof values);
    stand_in_default_stream = source.stream;
    cmill_gpu_array array = array_of(&source);
    array.stream = NULL;
    cmill_matrix matrix;
    assert_ok(borrow(context, array, &matrix));
    assert_assigned_correctly(context, &matrix);
    cmill_gpu_memory_destroy(matrix.gpu_memory);
    finish(&source, context);
    stand_in_default_stream = NULL;
}

static void train(cmill_context *context, const cmill_matrix *vectors,
                  cmill_plaid_centroids *centroids) {
    const cmill_plaid_tokens tokens = {sizeof tokens, vectors, .normalize = true};
    const cmill_plaid_recipe recipe = {sizeof recipe, CENTROIDS, .rounds = 2};
    *centroids = (cmill_plaid_centroids){.struct_size = sizeof *centroids};
    assert_ok(cmill_plaid_kmeans(context, &tokens, &recipe, centroids, NULL, &last_error));
}

TEST(training_gives_the_centroids_of_the_host) {
    cmill_context *context = open_stand_in("cuda:0", ""), *cpu = make_context(1, 0);
    tensor source;
    make_tensor(&source, FIRST_CARD, values, sizeof values);
    cmill_matrix matrix;
    assert_ok(borrow(context, array_of(&source), &matrix));
    cmill_plaid_centroids found, expected;
    train(context, &matrix, &found);
    train(cpu, &on_host, &expected);
    assert_memory_equal(found.rows, expected.rows, sizeof centroid_values);
    cmill_free(found.rows);
    cmill_free(expected.rows);
    cmill_context_destroy(cpu);
    cmill_gpu_memory_destroy(matrix.gpu_memory);
    finish(&source, context);
}

static bool freeze_when_assigning(const cmill_progress *progress, void *unused) {
    (void)unused;
    if (strcmp(progress->stage, "assigning") == 0) stand_in.frozen = 1;
    return true;
}

TEST(a_card_that_has_hung_keeps_the_array_until_it_wakes) {
    cmill_context *context = open_stand_in("cuda:0", "tensor=0,timeout_ms=1500");
    tensor source;
    make_tensor(&source, FIRST_CARD, values, sizeof values);
    cmill_matrix matrix;
    assert_ok(borrow(context, array_of(&source), &matrix));
    static assigned unused;
    cmill_run run = {sizeof run, .progress = freeze_when_assigning};
    assert_fails(assign(context, &matrix, &unused, &run), CMILL_ERROR_DEVICE, "gave no answer");
    cmill_gpu_memory_destroy(matrix.gpu_memory);
    usleep(50000);
    assert_int_equal(source.releases, 0);
    stand_in.frozen = 0;
    /* The tensor's own four objects are left once the card has closed. */
    while (stand_in.live_objects > 4) usleep(1000);
    finish(&source, context);
}

/* The later reports can come only from within the wait for the frozen card. */
static bool cancel_after_five_reports(const cmill_progress *progress, void *reports) {
    freeze_when_assigning(progress, NULL);
    return !stand_in.frozen || ++*(int *)reports < 5;
}

TEST(a_wait_for_the_rows_can_be_cancelled) {
    cmill_context *context = open_stand_in("cpu", "");
    tensor source;
    make_tensor(&source, FIRST_CARD, values, sizeof values);
    cmill_matrix matrix;
    assert_ok(borrow(context, array_of(&source), &matrix));
    static assigned unused;
    int reports = 0;
    cmill_run run = {sizeof run, cancel_after_five_reports, .user = &reports};
    assert_fails(assign(context, &matrix, &unused, &run), CMILL_CANCELLED, "cancelled");
    stand_in.frozen = 0;
    assert_assigned_correctly(context, &matrix);
    cmill_gpu_memory_destroy(matrix.gpu_memory);
    finish(&source, context);
}

TEST(threads_share_the_one_buffer_that_a_full_card_has_room_for) {
    const cmill_options options = {sizeof options, "cpu", .threads = 8};
    cmill_context *context;
    assert_ok(cmill_context_create(&options, &context, &last_error));
    static float padded[150000]; /* which leaves under half a mebibyte */
    memcpy(padded, values, sizeof values);
    stand_in.taken_mib = 1023;
    tensor source;
    make_tensor(&source, FIRST_CARD, padded, sizeof padded);
    cmill_matrix matrix;
    assert_ok(borrow(context, array_of(&source), &matrix));
    for (int call = 0; call < 5; call++) assert_assigned_correctly(context, &matrix);
    cmill_gpu_memory_destroy(matrix.gpu_memory);
    finish(&source, context);
    stand_in.taken_mib = 0;
}

TEST(a_failed_card_is_named_and_no_other_is_blamed) {
    cmill_context *context = open_stand_in("cuda:1", "tensor=0");
    tensor source;
    make_tensor(&source, FIRST_CARD, values, sizeof values);
    cmill_matrix matrix;
    assert_ok(borrow(context, array_of(&source), &matrix));
    assert_int_equal(assert_assigned_correctly(context, &matrix), 1 << 2);
    assert_ok(cmill_device_mark_broken(context, 1, "it is too hot", &last_error));
    static assigned unused;
    assert_fails(assign(context, &matrix, &unused, NULL), CMILL_ERROR_IO,
                 "cannot read vectors from cuda:0: it is too hot");
    assert_false(cmill_device_is_broken(context, 2, NULL));
    cmill_gpu_memory_destroy(matrix.gpu_memory);
    finish(&source, context);
}

static void spoil_gathering(const char *name, void *const *buffers) {
    if (strcmp(name, "assign_gather") == 0) ((float *)buffers[1])[100] = 7;
}

static void assert_borrowing_fails(void (*change)(cmill_gpu_array *), cmill_status status,
                                   const char *words) {
    cmill_context *context = open_stand_in("cpu", "");
    tensor source;
    make_tensor(&source, FIRST_CARD, values, sizeof values);
    cmill_gpu_array array = array_of(&source);
    change(&array);
    cmill_matrix matrix;
    assert_fails(borrow(context, array, &matrix), status, words);
    assert_null(matrix.gpu_memory);
    assert_int_equal(source.releases, 1);
    finish(&source, context);
}

static void name_a_missing_card(cmill_gpu_array *array) {
    array->runtime_order = 2;
}

static void name_no_backend(cmill_gpu_array *array) {
    array->backend = "rocm";
}

static void give_the_per_thread_stream(cmill_gpu_array *array) {
    array->stream = CU_STREAM_PER_THREAD;
}

static void give_no_data(cmill_gpu_array *array) {
    array->data = NULL;
}

static void make_the_card_lie(cmill_gpu_array *array) {
    (void)array;
    call_after_kernels(spoil_gathering);
}

TEST(an_array_that_cannot_be_borrowed_is_released) {
    assert_borrowing_fails(name_a_missing_card, CMILL_ERROR_INPUT, "card 2, which is absent");
    assert_borrowing_fails(name_no_backend, CMILL_ERROR_INPUT, "'rocm' cannot be borrowed");
    assert_borrowing_fails(give_the_per_thread_stream, CMILL_ERROR_INPUT, "per-thread");
    assert_borrowing_fails(give_no_data, CMILL_ERROR_INPUT, "data must not be NULL");
    assert_borrowing_fails(make_the_card_lie, CMILL_ERROR_DEVICE, "cuda:0: it gave a wrong copy");
    call_after_kernels(NULL);
}

TEST(whichever_call_of_the_driver_fails_the_array_is_released_once) {
    long failures = 0;
    for (long call = 1, calls = 1; call <= calls; call++) {
        tensor source;
        make_tensor(&source, FIRST_CARD, values, sizeof values);
        cmill_context *context = open_stand_in("cpu", "");
        stand_in.failing_call = call;
        cmill_matrix matrix;
        static assigned found;
        cmill_status status = borrow(context, array_of(&source), &matrix);
        if (status == CMILL_OK) status = assign(context, &matrix, &found, NULL);
        if (status == CMILL_OK) assert_as_from_the_host(&found);
        if (status != CMILL_OK) failures++;
        cmill_gpu_memory_destroy(matrix.gpu_memory);
        calls = stand_in.calls < call ? 0 : call + 1;
        stand_in.failing_call = 0;
        finish(&source, context);
    }
    assert_true(failures > 10);
}

TEST(a_bad_matrix_is_refused) {
    cmill_context *context = open_stand_in("cpu", "");
    tensor source;
    make_tensor(&source, FIRST_CARD, values, sizeof values);
    cmill_matrix matrix, bfloats_on_host = on_host;
    assert_ok(borrow(context, array_of(&source), &matrix));
    static assigned unused;
    matrix.row_stride = WIDTH * sizeof(float) - 2;
    assert_refused(assign(context, &matrix, &unused, NULL), "multiples of the element's size");
    bfloats_on_host.type = CMILL_BF16;
    assert_refused(assign(context, &bfloats_on_host, &unused, NULL), "in a GPU's memory");
    cmill_gpu_memory_destroy(matrix.gpu_memory);
    finish(&source, context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_type_and_layout_gives_the_codes_of_the_host_on_any_device),
        cmocka_unit_test(auto_uses_the_card_that_holds_the_rows_and_does_not_upload_them),
        cmocka_unit_test(with_no_stream_it_waits_for_the_default_one),
        cmocka_unit_test(training_gives_the_centroids_of_the_host),
        cmocka_unit_test(a_card_that_has_hung_keeps_the_array_until_it_wakes),
        cmocka_unit_test(a_wait_for_the_rows_can_be_cancelled),
        cmocka_unit_test(threads_share_the_one_buffer_that_a_full_card_has_room_for),
        cmocka_unit_test(a_failed_card_is_named_and_no_other_is_blamed),
        cmocka_unit_test(an_array_that_cannot_be_borrowed_is_released),
        cmocka_unit_test(whichever_call_of_the_driver_fails_the_array_is_released_once),
        cmocka_unit_test(a_bad_matrix_is_refused),
    };
    hide_runtimes_but("cuda");
    make_values();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
