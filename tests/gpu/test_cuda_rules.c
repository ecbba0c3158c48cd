/* Tests that the CUDA stand-in catches mistakes. Each mistake here would hang a real card or
 * corrupt its memory. */
#include "stand_in_rig.h"

#include "../stand_in/grid.h"

#include <cuda.h>

static CUcontext context;
static CUstream stream, other_stream;
static CUmodule module;
static CUfunction spin;
static uint32_t *words;
static CUdeviceptr mapped_words, on_device;

#define assert_succeeds(call) assert_int_equal(call, CUDA_SUCCESS)

static int open_device(void **state) {
    (void)state;
    static const _Alignas(8) uint32_t fatbin[] = {0xba55ed50};
    stand_in.violations = 0;
    assert_succeeds(cuInit(0));
    assert_succeeds(cuDevicePrimaryCtxRetain(&context, 0));
    assert_succeeds(cuCtxSetCurrent(context));
    assert_succeeds(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    assert_succeeds(cuStreamCreate(&other_stream, CU_STREAM_NON_BLOCKING));
    assert_succeeds(cuModuleLoadData(&module, fatbin));
    assert_succeeds(cuModuleGetFunction(&spin, module, "spin"));
    assert_succeeds(cuMemAlloc(&on_device, 8));
    assert_succeeds(cuMemHostAlloc((void **)&words, 8, CU_MEMHOSTALLOC_DEVICEMAP));
    assert_succeeds(cuMemHostGetDevicePointer(&mapped_words, words, 0));
    words[0] = words[1] = 0;
    return 0;
}

static int close_device(void **state) {
    (void)state;
    cuStreamSynchronize(stream);
    cuStreamSynchronize(other_stream);
    cuStreamDestroy(stream);
    cuStreamDestroy(other_stream);
    cuModuleUnload(module);
    if (on_device) cuMemFree(on_device);
    cuMemFreeHost(words);
    cuDevicePrimaryCtxRelease(0);
    return stand_in.live_objects != 0;
}

static CUresult start_spinning(uint32_t blocks) {
    void *arguments[] = {&blocks, &mapped_words};
    return cuLaunchKernel(spin, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, stream, arguments, NULL);
}

static void assert_caught(CUresult result, const char *rule) {
    assert_int_not_equal(result, CUDA_SUCCESS);
    assert_int_equal(stand_in.violations, 1);
    assert_non_null(strstr(stand_in.last_violation, rule));
}

TEST(a_grid_that_fits_runs_beside_a_copy_on_another_stream) {
    assert_succeeds(start_spinning(RESIDENT_BLOCKS));
    assert_succeeds(cuMemsetD32Async(on_device, 1, 2, other_stream));
    assert_succeeds(cuMemcpyDtoHAsync(&words[1], on_device, 4, other_stream));
    assert_succeeds(cuStreamSynchronize(stream));
    assert_int_equal(words[0], RESIDENT_BLOCKS);
    assert_int_equal(stand_in.violations, 0);
}

TEST(an_oversized_persistent_grid_is_caught) {
    words[1] = 1;
    assert_succeeds(start_spinning(RESIDENT_BLOCKS + 1));
    assert_caught(cuStreamSynchronize(stream), "oversized grid");
}

TEST(a_copy_queued_behind_the_live_kernel_is_caught) {
    assert_succeeds(start_spinning(1));
    assert_caught(cuMemcpyDtoHAsync(words, on_device, 4, stream), "behind a live resident kernel");
}

TEST(freeing_under_the_live_kernel_is_caught) {
    assert_succeeds(start_spinning(1));
    assert_caught(cuMemFree(on_device), "freeing");
    on_device = 0;
}

TEST(two_streams_may_share_a_buffer_only_in_a_certain_order) {
    CUevent filled;
    assert_succeeds(cuEventCreate(&filled, CU_EVENT_DISABLE_TIMING));
    assert_succeeds(cuMemsetD32Async(on_device, 7, 2, stream));
    assert_succeeds(cuEventRecord(filled, stream));
    assert_succeeds(cuStreamWaitEvent(other_stream, filled, 0));
    assert_succeeds(cuMemcpyDtoHAsync(words, on_device, 8, other_stream));
    assert_succeeds(cuStreamSynchronize(other_stream));
    assert_int_equal(words[1], 7);

    /* This wait is for the first fill alone. */
    assert_succeeds(cuMemsetD32Async(on_device, 8, 2, stream));
    assert_succeeds(cuStreamWaitEvent(other_stream, filled, 0));
    assert_caught(cuMemcpyDtoHAsync(words, on_device, 8, other_stream), "neither waits");
    cuEventDestroy(filled);
}

TEST(a_copy_past_its_buffer_is_caught) {
    assert_caught(cuMemcpyHtoDAsync(on_device + 4, words, 8, stream), "within live allocations");
}

TEST(a_pointer_of_the_other_device_is_caught) {
    CUcontext other;
    CUstream its_stream;
    assert_succeeds(cuDevicePrimaryCtxRetain(&other, 1));
    assert_succeeds(cuCtxSetCurrent(other));
    assert_succeeds(cuStreamCreate(&its_stream, CU_STREAM_NON_BLOCKING));
    assert_caught(cuLaunchKernel(spin, 1, 1, 1, BLOCK_THREADS, 1, 1, 0, its_stream,
                                 (void *[]){words, &on_device}, NULL),
                  "no live memory of its device");
    cuStreamDestroy(its_stream);
    cuDevicePrimaryCtxRelease(1);
    assert_succeeds(cuCtxSetCurrent(context));
}

#define RULE_TEST(name) cmocka_unit_test_setup_teardown(name, open_device, close_device)

int main(void) {
    const struct CMUnitTest tests[] = {
        RULE_TEST(a_grid_that_fits_runs_beside_a_copy_on_another_stream),
        RULE_TEST(an_oversized_persistent_grid_is_caught),
        RULE_TEST(a_copy_queued_behind_the_live_kernel_is_caught),
        RULE_TEST(freeing_under_the_live_kernel_is_caught),
        RULE_TEST(two_streams_may_share_a_buffer_only_in_a_certain_order),
        RULE_TEST(a_copy_past_its_buffer_is_caught),
        RULE_TEST(a_pointer_of_the_other_device_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
