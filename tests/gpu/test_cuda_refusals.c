/* Tests, on the stand-in, what happens to a CUDA card whose driver refuses something. */
#include "stand_in_rig.h"

#include "gpu/cuda/api.h"

enum { CARD = 1 };

static const test_job long_search = {webcash_job, .units = 1, .difficulty = 9, .count = 100000};
static const test_job long_assignment = {assign_job, .count = 3000,       .rows = 20,
                                         .width = 9, .make_row = uniform, .make_centroid = uniform};

#define ZERO_SETTING(name) stand_in.name = 0;

static int restore_settings(void **state) {
    (void)state;
    STAND_IN_SETTINGS(ZERO_SETTING)
    return 0;
}

static void assert_one_warning(const char *words) {
    assert_int_equal(warning_count, 1);
    assert_non_null(strstr(last_warning.message, "cuda:0 (CUDA stand-in): "));
    assert_non_null(strstr(last_warning.message, words));
}

static void assert_job_fails(cmill_context *context, const test_job *job, cmill_status status,
                             const char *words) {
    outcome result = {0};
    assert_fails(run_job(context, job, &result), status, words);
    free(result.bytes);
}

TEST(a_refused_ring_gives_way_to_ordinary_launches) {
    stand_in.refuses_ring = 1;
    cmill_context *context = open_stand_in("cuda:0", "ring=1,launch=5000");
    for (int call = 0; call < 2; call++)
        assert_int_equal(assert_job_right(context, &long_search).methods, 0);
    assert_one_warning("error 701");
    assert_non_null(strstr(last_warning.message, "going on with ordinary launches"));
    close_stand_in(context);
}

/* The resident kernel exits when its time is up. The driver then refuses to launch it again, while
 * jobs are still waiting for it. */
TEST(jobs_that_wait_in_the_ring_survive_its_refusal) {
    cmill_context *context = open_stand_in("cuda:0", "ring=1,launch=2000");
    assert_int_equal(assert_job_right(context, &long_search).methods, CMILL_METHOD_RING);
    stand_in.refuses_ring = 1;
    for (int call = 0; call < 10000 && warning_count == 0; call++)
        assert_job_right(context, &long_search);
    assert_int_equal(assert_job_right(context, &long_search).methods, 0);
    assert_one_warning("ring=0");
    close_stand_in(context);
}

TEST(every_step_towards_a_running_ring_may_be_refused) {
    const char *const steps[] = {
        "cuStreamCreate", "cuMemHostAlloc",       "cuMemHostGetDevicePointer",
        "cuMemAlloc",     "cuModuleLoadData",     "cuModuleGetFunction",
        "cuOccupancy",    "cuDeviceGetAttribute", "cuMemsetD32Async",
        "cuLaunchKernel"};
    size_t survived = 0;
    do {
        stand_in.failing_call++;
        cmill_context *context = open_stand_in("cuda:0", "ring=1");
        outcome result = {0};
        if (run_job(context, SMALL_WEBCASH, &result) == CMILL_OK && warning_count > 0) {
            assert_one_warning(steps[survived++]);
            assert_int_equal(result.run.methods, 0);
            assert_as_on_cpu(SMALL_WEBCASH, &result);
        } else {
            free(result.bytes);
        }
        close_stand_in(context);
    } while (survived < COUNT_OF(steps) && stand_in.failing_call <= stand_in.calls);
    assert_int_equal(survived, COUNT_OF(steps));
}

static bool refuse_products_once_started(const cmill_progress *progress, void *unused) {
    (void)unused;
    if (progress->done > 0) stand_in.refuses_products = 1;
    return true;
}

TEST(a_refused_product_is_redone_by_the_fused_kernel) {
    for (int in_self_test = 0; in_self_test < 2; in_self_test++) {
        stand_in.refuses_products = in_self_test;
        cmill_context *context = open_stand_in("cuda:0", "sgemm=1,launch=100");
        if (!in_self_test) assert_job_right(context, SMALL_ASSIGNMENT);
        stand_in.refuses_products = 1;
        for (int call = 0; call < 2; call++)
            assert_int_equal(assert_job_right(context, &long_assignment).methods, 0);
        assert_one_warning("cublasSgemm gave error 15; going on with the fused kernel");
        close_stand_in(context);
    }
}

TEST(a_call_whose_later_products_are_refused_keeps_the_earlier_ones) {
    cmill_context *context = open_stand_in("cuda:0", "sgemm=1,launch=2");
    assert_job_right(context, SMALL_ASSIGNMENT);
    outcome result = {.run.progress = refuse_products_once_started};
    assert_ok(run_job(context, &long_assignment, &result));
    assert_int_equal(result.run.methods, CMILL_METHOD_SGEMM);
    assert_as_on_cpu(&long_assignment, &result);
    assert_one_warning("sgemm=0");
    close_stand_in(context);
}

TEST(cublas_13_is_preferred_and_12_serves_where_it_cannot) {
    const struct {
        long driver, failing, started, tried;
    } cases[] = {{13000, 0, 13, 1}, {13000, 13, 12, 2}, {12000, 0, 12, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        /* The listing must accept the driver, whichever toolkit this build had. */
        stand_in.driver_version = 0;
        cmill_context *context = open_stand_in("cuda:0", "sgemm=1");
        assert_ok(cmill_context_require_devices(context, &last_error));
        stand_in.driver_version = cases[i].driver;
        stand_in.no_cublas = cases[i].failing;
        assert_int_equal(assert_job_right(context, SMALL_ASSIGNMENT).methods, CMILL_METHOD_SGEMM);
        assert_int_equal(stand_in.cublas_major, cases[i].started);
        assert_int_equal(stand_in.cublas_starts, cases[i].tried);
        assert_int_equal(warning_count, 0);
        close_stand_in(context);
    }
}

TEST(a_cublas_that_is_wanted_and_missing_is_mentioned_once_for_all_cards) {
    stand_in.no_cublas = 1;
    cmill_context *context = open_stand_in("cuda", "sgemm=1");
    for (int call = 0; call < 2; call++)
        assert_int_equal(assert_job_right(context, SMALL_ASSIGNMENT).methods, 0);
    assert_int_equal(warning_count, 1);
    assert_non_null(strstr(last_warning.message, "cuBLAS 12 did not start"));
    close_stand_in(context);
}

TEST(an_error_that_needs_a_new_process_says_so_and_keeps_its_mark) {
    const long codes[] = {700, 702, 710, 714, 715, 716, 717, 718, 719, CUDA_ERROR_UNKNOWN};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        const bool is_curable = codes[i] == CUDA_ERROR_UNKNOWN;
        const test_job *job = i % 2 ? SMALL_WEBCASH : SMALL_ASSIGNMENT;
        cmill_context *context = open_stand_in("cuda:0", "ring=1,sgemm=1");
        assert_job_right(context, job);
        stand_in.fatal_error = codes[i];
        assert_job_fails(context, job, CMILL_ERROR_DEVICE,
                         is_curable ? "(CUDA_ERROR_UNKNOWN); use"
                                    : "until the process is restarted");
        assert_ok(cmill_device_clear_broken(context, CARD, &last_error));
        assert_int_equal(cmill_device_is_broken(context, CARD, NULL), !is_curable);
        if (!is_curable) assert_job_fails(context, job, CMILL_ERROR_DEVICE, "is restarted");
        close_stand_in(context);
        stand_in.fatal_error = 0;
    }
}

TEST(code_that_the_driver_cannot_load_is_explained) {
    const struct {
        long code;
        const char *words;
    } cases[] = {{209, "CHECKMILL_CUDA_ARCHITECTURES"},
                 {221, "install libnvidia-ptxjitcompiler"},
                 {222, "PTX is newer than the driver; upgrade the driver"},
                 {223, "unset CUDA_DISABLE_PTX_JIT"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        stand_in.load_result = cases[i].code;
        cmill_context *context = open_stand_in("cuda:0", "ring=1");
        assert_job_fails(context, SMALL_WEBCASH, CMILL_ERROR_DEVICE, cases[i].words);
        assert_int_equal(warning_count, 0);
        close_stand_in(context);
    }
}

TEST(a_table_is_not_left_to_a_driver_that_would_spill_it) {
    const test_job scan = {ergo_scan_job, .rows = 1 << 17, .count = 1};
    stand_in.spills = 1;
    cmill_context *context = open_stand_in("cuda:0", "");
    assert_job_right(context, &small_jobs[1]);
    stand_in.taken_mib = 1024 - 3;
    assert_job_fails(context, &scan, CMILL_ERROR_TOO_LARGE, "needs 4 MiB of memory but at most 3");
    assert_int_equal(stand_in.spilled_allocations, 0);
    assert_false(cmill_device_is_broken(context, CARD, NULL));

    stand_in.taken_mib = 1024;
    assert_job_fails(context, SMALL_ASSIGNMENT, CMILL_ERROR_TOO_LARGE, "is free");
    stand_in.taken_mib = 0;
    assert_job_right(context, &small_jobs[1]);
    close_stand_in(context);
}

TEST(any_driver_of_the_toolkits_major_version_or_later_is_accepted) {
    const long major = CUDA_VERSION - CUDA_VERSION % 1000;
    const long versions[] = {major, major + 90, major + 1000};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        stand_in.driver_version = versions[i];
        cmill_context *context = open_stand_in("cuda:0", "");
        assert_job_right(context, SMALL_WEBCASH);
        close_stand_in(context);
    }
}

/* A newer cuda.h may rename a function to a version that older drivers lack. By cudaTypedefs.h,
 * each of these names dates from CUDA 11.0 or before. */
TEST(every_function_that_is_loaded_is_in_a_cuda_12_0_driver) {
    static const char in_12_0[] =
        " cuInit cuDriverGetVersion cuGetErrorName cuDeviceGetCount cuDeviceGet cuDeviceGetName"
        " cuDeviceGetAttribute cuDeviceTotalMem_v2 cuDevicePrimaryCtxRetain"
        " cuDevicePrimaryCtxRelease_v2 cuCtxSetCurrent cuModuleLoadData cuModuleGetFunction"
        " cuModuleUnload cuMemGetInfo_v2 cuMemAlloc_v2 cuMemFree_v2 cuMemHostAlloc"
        " cuMemHostGetDevicePointer_v2 cuMemFreeHost cuMemcpyHtoDAsync_v2 cuMemcpyDtoHAsync_v2"
        " cuMemcpyDtoDAsync_v2 cuMemsetD32Async cuStreamCreate cuStreamQuery cuStreamWaitEvent"
        " cuStreamSynchronize cuStreamDestroy_v2 cuEventCreate cuEventRecord cuEventQuery"
        " cuEventDestroy_v2 cuCtxSetLimit cuLaunchKernel "
        "cuOccupancyMaxActiveBlocksPerMultiprocessor ";
    static const char *const loaded[] = {CUDA_FUNCTIONS(FUNCTION_NAME)};
    for (size_t i = 0; i < COUNT_OF(loaded); i++) {
        char word[80];
        snprintf(word, sizeof word, " %s ", loaded[i]);
        if (!strstr(in_12_0, word)) fail_msg("%s is not known to be in CUDA 12.0", loaded[i]);
    }
}

#define REFUSAL_TEST(name) cmocka_unit_test_teardown(name, restore_settings)

int main(void) {
    const struct CMUnitTest tests[] = {
        REFUSAL_TEST(a_refused_ring_gives_way_to_ordinary_launches),
        REFUSAL_TEST(jobs_that_wait_in_the_ring_survive_its_refusal),
        REFUSAL_TEST(every_step_towards_a_running_ring_may_be_refused),
        REFUSAL_TEST(a_refused_product_is_redone_by_the_fused_kernel),
        REFUSAL_TEST(a_call_whose_later_products_are_refused_keeps_the_earlier_ones),
        REFUSAL_TEST(cublas_13_is_preferred_and_12_serves_where_it_cannot),
        REFUSAL_TEST(a_cublas_that_is_wanted_and_missing_is_mentioned_once_for_all_cards),
        REFUSAL_TEST(an_error_that_needs_a_new_process_says_so_and_keeps_its_mark),
        REFUSAL_TEST(code_that_the_driver_cannot_load_is_explained),
        REFUSAL_TEST(a_table_is_not_left_to_a_driver_that_would_spill_it),
        REFUSAL_TEST(any_driver_of_the_toolkits_major_version_or_later_is_accepted),
        REFUSAL_TEST(every_function_that_is_loaded_is_in_a_cuda_12_0_driver),
    };
    hide_runtimes_but("cuda");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
