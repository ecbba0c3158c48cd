/* Tests large copies that run beside kernels, through the CUDA back end's own interface, on the
 * stand-in. */
#include "stand_in_rig.h"

#include "gpu/backend.h"
#include "integrate/gpu_layout.h"

#include <unistd.h>

extern const gpu_backend cmill_cuda_backend;
extern const gpu_kernel cmill_integrate_sum_gpu;

enum { SLOTS = 2, SIZE = 256 * 1024, WORDS = SIZE / sizeof(uint32_t) };

static const gpu_backend *const cuda = &cmill_cuda_backend;
static gpu_listing listing;
static void *device, *program;
static gpu_memory inputs[SLOTS], outputs[SLOTS];

static int open_device(void **state) {
    (void)state;
    stand_in.finished_copies = stand_in.finished_launches = 0;
    assert_ok(cuda->open(listing.runtime, listing.devices, &device, &last_error));
    assert_ok(cuda->load(device, &cmill_integrate_sum_gpu, LARGEST_GROUP, &program, &last_error));
    for (size_t slot = 0; slot < SLOTS; slot++) {
        inputs[slot] = outputs[slot] = (gpu_memory){.size = SIZE, .kind = MEMORY_STAGED};
        assert_ok(cuda->allocate(device, &inputs[slot], &last_error));
        assert_ok(cuda->allocate(device, &outputs[slot], &last_error));
    }
    return 0;
}

static int close_device(void **state) {
    (void)state;
    stand_in.frozen = stand_in.frozen_downloads = 0;
    for (size_t slot = 0; slot < SLOTS; slot++) {
        cuda->release(device, &inputs[slot]);
        cuda->release(device, &outputs[slot]);
    }
    cuda->unload(device, program);
    cuda->close(device);
    close_stand_in(NULL);
    return 0;
}

static bool fence_has_passed(void) {
    bool passed = false;
    assert_ok(cuda->poll(device, &passed, &last_error));
    return passed;
}

static void await_fence(void) {
    while (!fence_has_passed()) usleep(50);
}

static void await_count(const atomic_long *count, long wanted) {
    for (int naps = 0; *count < wanted && naps < 30000; naps++) usleep(1000);
    assert_int_equal(*count, wanted);
}

/* Queues an upload, a launch and a download, as a workload does for one slot. The first sum that
 * comes back is a multiple of `value`. */
static void queue_slot(size_t slot, float value) {
    float *samples = inputs[slot].host;
    for (size_t i = 0; i < WORDS; i++) samples[i] = value;
    const struct integrate_params params = {.weights = 1, .tiles = 1};
    gpu_launch launch = {&cmill_integrate_sum_gpu, 1, sizeof params,
                         .buffers = {&inputs[slot], &outputs[slot]}};
    memcpy(launch.params, &params, sizeof params);
    assert_ok(cuda->upload(device, &inputs[slot], SIZE, &last_error));
    assert_ok(cuda->launch(device, program, &launch, &last_error));
    assert_ok(cuda->download(device, &outputs[slot], SIZE, &last_error));
    assert_ok(cuda->fence(device, &last_error));
}

static void assert_second_sum_is_twice_the_first(void) {
    const float first = *(const float *)outputs[0].host;
    assert_true(first > 0 && *(const float *)outputs[1].host == 2 * first);
}

TEST(the_next_upload_proceeds_while_a_kernel_runs) {
    stand_in.frozen = 1;
    queue_slot(0, 1);
    queue_slot(1, 2);
    await_count(&stand_in.finished_copies, SLOTS);
    assert_int_equal(stand_in.finished_launches, 0);
    stand_in.frozen = 0;
    for (size_t slot = 0; slot < SLOTS; slot++) await_fence();
    assert_second_sum_is_twice_the_first();
}

TEST(the_next_kernel_runs_during_a_download_but_the_fence_waits_for_it) {
    stand_in.frozen_downloads = 1;
    queue_slot(0, 1);
    queue_slot(1, 2);
    await_count(&stand_in.finished_launches, SLOTS);
    assert_false(fence_has_passed());
    stand_in.frozen_downloads = 0;
    for (size_t slot = 0; slot < SLOTS; slot++) await_fence();
    assert_second_sum_is_twice_the_first();
}

/* The same commands are also done on plain arrays, one after another, and the final contents are
 * compared. */
TEST(any_mixture_of_large_and_small_copies_acts_as_one_queue) {
    gpu_memory *const buffers[] = {&inputs[0], &inputs[1], &outputs[0], &outputs[1]};
    static uint8_t on_host[COUNT_OF(buffers)][SIZE], on_device[COUNT_OF(buffers)][SIZE];
    uint64_t seed = test_seed();
    for (int round = 0; round < 100; round++) {
        for (size_t i = 0; i < COUNT_OF(buffers); i++) {
            random_bytes(on_host[i], SIZE, &seed);
            memcpy(buffers[i]->host, on_host[i], SIZE);
            memcpy(on_device[i], on_host[i], SIZE);
            assert_ok(cuda->upload(device, buffers[i], SIZE, &last_error));
        }
        int fences = 0;
        for (int step = 0; step < 40; step++) {
            const size_t one = random_below(&seed, COUNT_OF(buffers));
            const size_t other = (one + 1 + random_below(&seed, 3)) % COUNT_OF(buffers);
            const size_t size = random_below(&seed, 3) ? SIZE : 64;
            const uint64_t choice = random_below(&seed, 5);
            if (choice == 0) {
                assert_ok(cuda->upload(device, buffers[one], size, &last_error));
                memcpy(on_device[one], on_host[one], size);
            } else if (choice == 1) {
                assert_ok(cuda->download(device, buffers[one], size, &last_error));
                memcpy(on_host[one], on_device[one], size);
            } else if (choice == 2) {
                const gpu_copy copy = {buffers[one], buffers[other], .size = size};
                assert_ok(cuda->copy(device, &copy, &last_error));
                memcpy(on_device[one], on_device[other], size);
            } else if (choice == 3 && fences < MAX_FENCES - 1) {
                assert_ok(cuda->fence(device, &last_error));
                fences++;
            } else if (fences > 0) {
                fences -= fence_has_passed();
            }
        }
        assert_ok(cuda->fence(device, &last_error));
        for (; fences >= 0; fences--) await_fence();
        for (size_t i = 0; i < COUNT_OF(buffers); i++)
            assert_true(memcmp(buffers[i]->host, on_host[i], SIZE) == 0);
    }
}

TEST(a_workload_with_large_buffers_gives_the_same_codes_either_way) {
    const test_job job = {assign_job,  .count = 7000,       .rows = 12,
                          .width = 64, .make_row = uniform, .make_centroid = uniform};
    const char *const tunings[] = {"launch=1100,sgemm=0", "launch=1100,sgemm=1"};
    for (size_t i = 0; i < COUNT_OF(tunings); i++) {
        cmill_context *context = open_stand_in("cuda:0", tunings[i]);
        assert_job_right(context, &job);
        close_stand_in(context);
    }
}

#define DEVICE_TEST(name) cmocka_unit_test_setup_teardown(name, open_device, close_device)

int main(void) {
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(the_next_upload_proceeds_while_a_kernel_runs),
        DEVICE_TEST(the_next_kernel_runs_during_a_download_but_the_fence_waits_for_it),
        DEVICE_TEST(any_mixture_of_large_and_small_copies_acts_as_one_queue),
        cmocka_unit_test(a_workload_with_large_buffers_gives_the_same_codes_either_way),
    };
    cuda->list(&listing);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cuda->forget(&listing);
    return failures;
}
