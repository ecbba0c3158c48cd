/* Tests the ring of jobs that feeds a resident CUDA kernel, on the stand-in. Its time limits are
 * set so short that the kernel keeps exiting and being launched again. */
#include "stand_in_rig.h"

#include "call/context.h"
#include "gpu/cuda/ring.h"
#include "webcash/gpu_layout.h"
#include "webcash/kernel.h"

#include <unistd.h>

extern const gpu_backend cmill_cuda_backend;
extern const gpu_kernel cmill_webcash_scan_gpu;

enum { MIDSTATE, BESTS, WINNERS, BUFFERS };
enum { SETS = RING_SLOTS + 3 }; /* so that posting has to wait */

typedef struct {
    gpu_memory buffers[BUFFERS];
    uint64_t number; /* one more than the number of the job that last used the set */
    uint32_t expected;
    bool is_withdrawn;
} buffer_set;

static gpu_listing listing;
static void *device;
static cuda_ring ring;
static buffer_set sets[SETS];
static uint64_t seed;

static int open_ring(void **state) {
    (void)state;
    stand_in.resident_launches = 0;
    assert_ok(cmill_cuda_backend.open(listing.runtime, listing.devices, &device, &last_error));
    ring =
        (cuda_ring){.cu = listing.runtime, .device = (CUdevice)(intptr_t)listing.devices->native};
    for (size_t i = 0; i < (size_t)SETS * BUFFERS; i++) {
        gpu_memory *buffer = &sets[i / BUFFERS].buffers[i % BUFFERS];
        *buffer = (gpu_memory){.size = 64, .kind = MEMORY_STAGED};
        assert_ok(cmill_cuda_backend.allocate(device, buffer, &last_error));
        sets[i / BUFFERS].number = 0;
    }
    return 0;
}

static int close_ring(void **state) {
    (void)state;
    cmill_ring_close(&ring);
    for (size_t i = 0; i < (size_t)SETS * BUFFERS; i++)
        cmill_cuda_backend.release(device, &sets[i / BUFFERS].buffers[i % BUFFERS]);
    cmill_cuda_backend.close(device);
    close_stand_in(NULL);
    return 0;
}

static void collect(buffer_set *set) {
    while (ring.collected < set->number) {
        assert_ok(cmill_ring_collect(&ring, &last_error));
        usleep(20);
    }
    if (set->number && !set->is_withdrawn)
        assert_int_equal(*(const uint32_t *)set->buffers[BESTS].host, set->expected);
}

/* Posts a job that looks for the best of `count` nonces for a random work unit. */
static buffer_set *post(uint32_t count) {
    buffer_set *set = &sets[ring.posted % SETS];
    collect(set);
    cmill_webcash_unit unit = {.prefix_size = 64};
    random_bytes(unit.midstate, sizeof unit.midstate, &seed);
    webcash_best best = {&unit, 0, WEBCASH_NO_NONCE};
    const webcash_kernel *kernel = pick_kernel(cmill_webcash_builds, cmill_cpu_features());
    kernel->scan(&best, 1, 0, count);
    set->expected = (best.zeros + 1) << WEBCASH_NONCE_BITS | best.nonce;
    set->is_withdrawn = false;
    set->number = ring.posted + 1;

    memcpy(set->buffers[MIDSTATE].host, unit.midstate, sizeof unit.midstate);
    memset(set->buffers[BESTS].host, 0, 8);
    memset(set->buffers[WINNERS].host, 0, 4);
    const struct webcash_params params = {.message_bits = (uint64_t)8 * (64 + 12),
                                          .count = count,
                                          .unit_count = 1,
                                          .limit = UINT32_MAX};
    gpu_launch launch = {
        &cmill_webcash_scan_gpu,
        (uint32_t)divide_up(count, LARGEST_GROUP),
        sizeof params,
        .buffers = {&set->buffers[MIDSTATE], &set->buffers[BESTS], &set->buffers[WINNERS]},
        .uploads = {sizeof unit.midstate, 8, 4},
        .downloads = {0, 8}};
    memcpy(launch.params, &params, sizeof params);
    assert_ok(cmill_ring_post(&ring, &launch, &last_error));
    return set;
}

static void collect_all(void) {
    for (size_t i = 0; i < SETS; i++) collect(&sets[i]);
}

TEST(thousands_of_jobs_survive_exits_stops_and_withdrawals) {
    for (int job = 0; job < 4000; job++) {
        buffer_set *set = post(1 + (uint32_t)random_below(&seed, job % 8 ? 300 : 2500));
        switch (random_below(&seed, 40)) {
        case 0: ring.params.idle_ns = random_below(&seed, 200000); break;
        case 1: ring.params.life_ns = random_below(&seed, 30000000); break;
        case 2: assert_ok(cmill_ring_stop(&ring, &last_error)); break;
        case 3: collect_all(), usleep((useconds_t)random_below(&seed, 300)); break;
        case 4:
            cmill_ring_withdraw(&ring, &set->buffers[BESTS]);
            set->is_withdrawn = true;
            break;
        default: break;
        }
    }
    collect_all();
    assert_in_range(stand_in.resident_launches, 100, 3999);
}

TEST(an_idle_kernel_leaves_by_itself) {
    collect(post(100));
    for (int naps = 0; ring.may_be_running && naps < 60000; naps++) {
        usleep(1000);
        assert_ok(cmill_ring_collect(&ring, &last_error));
    }
    assert_false(ring.may_be_running);
    collect(post(100));
    assert_int_equal(stand_in.resident_launches, 2);
}

TEST(a_kernel_at_the_end_of_its_life_makes_way_though_jobs_wait) {
    collect(post(1));
    assert_ok(cmill_ring_stop(&ring, &last_error));
    ring.params.idle_ns = UINT64_MAX;
    ring.params.life_ns = 0;
    for (int job = 0; job < 20; job++) post(300);
    collect_all();
    assert_int_equal(stand_in.resident_launches, 1 + 20);
}

/* Every try is listed, so the list's count tells how many were made. */
TEST(freeing_a_buffer_through_the_queue_cuts_its_launch_short) {
    cmill_context *context = open_stand_in("cuda:0", "ring=1");
    assert_ok(cmill_context_require_devices(context, &last_error));
    gpu_queue *queue;
    assert_ok(cmill_registry_open(context->registry, 1, &queue, &last_error));
    const gpu_waiter waiter = {.error = &last_error};
    gpu_memory *buffers[BUFFERS];
    for (size_t i = 0; i < BUFFERS; i++) {
        assert_ok(cmill_queue_allocate(queue, 8192, MEMORY_STAGED, &buffers[i], &waiter));
        memset(buffers[i]->host, 0, 8192);
    }
    const struct webcash_params params = {
        {.limit = UINT32_MAX}, .count = 1000000, .unit_count = 256, .limit = UINT32_MAX};
    const gpu_launch launch = {&cmill_webcash_scan_gpu, 3907,
                               .buffers = {buffers[MIDSTATE], buffers[BESTS], buffers[WINNERS]},
                               .uploads = {8192, 8192, 4}, .downloads = {0, 0, 4}};
    cmill_queue_launch(queue, launch, &params, sizeof params);
    const uint64_t fence = cmill_queue_fence(queue);
    cmill_queue_free(queue, buffers[MIDSTATE]);
    assert_ok(cmill_queue_wait(queue, fence, &waiter));
    assert_true(*(const uint32_t *)buffers[WINNERS]->host < 256000000 / 2);
    cmill_queue_free(queue, buffers[BESTS]);
    cmill_queue_free(queue, buffers[WINNERS]);
    cmill_queue_release(queue);
    close_stand_in(context);
}

TEST(a_withdrawn_job_is_not_done_but_its_neighbours_are) {
    collect(post(1));
    assert_ok(cmill_ring_stop(&ring, &last_error));
    stand_in.frozen = 1;
    post(700);
    buffer_set *unwanted = post(200);
    post(700);
    cmill_ring_withdraw(&ring, &unwanted->buffers[WINNERS]);
    cmill_ring_withdraw(&ring, &(gpu_memory){.native = &(cuda_buffer){0}}); /* a refused one */
    unwanted->expected = 0;
    stand_in.frozen = 0;
    collect_all();
}

TEST(closing_with_jobs_in_flight_breaks_no_rule_and_leaks_nothing) {
    for (int round = 0; round < 100; round++) {
        for (uint64_t jobs = random_below(&seed, 7); jobs > 0; jobs--) post(5000);
        close_ring(NULL);
        open_ring(NULL);
    }
}

#define RING_TEST(name) cmocka_unit_test_setup_teardown(name, open_ring, close_ring)

int main(void) {
    const struct CMUnitTest tests[] = {
        RING_TEST(thousands_of_jobs_survive_exits_stops_and_withdrawals),
        RING_TEST(an_idle_kernel_leaves_by_itself),
        RING_TEST(a_kernel_at_the_end_of_its_life_makes_way_though_jobs_wait),
        cmocka_unit_test(freeing_a_buffer_through_the_queue_cuts_its_launch_short),
        RING_TEST(a_withdrawn_job_is_not_done_but_its_neighbours_are),
        RING_TEST(closing_with_jobs_in_flight_breaks_no_rule_and_leaks_nothing),
    };
    seed = test_seed();
    cmill_cuda_backend.list(&listing);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cmill_cuda_backend.forget(&listing);
    return failures;
}
