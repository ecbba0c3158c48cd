/* Refuses the Nth allocation of each tour, for every N: once that one alone, and once all from it
 * on. No call may crash, leak, leave a file, or give another answer.
 * Usage: test_allocations DEVICE [TOURS], in a folder of its own */
#include "scarcity.h"
#include "tours.h"

#include <fcntl.h>
#include <unistd.h>

static const char *device;
static uint64_t digest;
static int files_before;
static long failures;

void begin_call(void) {
    last_error = (cmill_error){0};
    files_before = count_files();
}

void accept_failure(cmill_status status, const char *call) {
    const bool blames_memory = status == CMILL_ERROR_MEMORY || status == CMILL_ERROR_TOO_LARGE;
    if (!relent() || !blames_memory || !*last_error.message || count_files() != files_before)
        fail_msg("%s gave status %d (%s), and %d more files", call, status, last_error.message,
                 count_files() - files_before);
    assert_int_equal(cmill_error_cause(&last_error), CMILL_CAUSE_OTHER);
    assert_int_equal(cmill_error_row(&last_error), -1);
    failures++;
}

bool may_be_late_news(cmill_status status) {
    return status == CMILL_ERROR_MEMORY && strcmp(device, "cpu") != 0;
}

void note(const void *bytes, size_t size) {
    digest = digest * 31 + cmill_quin_hash(bytes, size);
}

void note_file(const char *path) {
    const int file = open(path, O_RDONLY);
    assert_true(file >= 0);
    char bytes[4096];
    for (;;) {
        const ssize_t size = read(file, bytes, sizeof bytes);
        if (size <= 0) break;
        note(bytes, (size_t)size);
    }
    close(file);
    unlink(path);
}

static uint64_t take_tour(tour *visit, long refused, bool lasts) {
    /* A card that is opened afresh waits for its old resident kernel, which the stand-in forbids.
     */
    const cmill_options options = {sizeof options, device, .threads = 3, .tuning = "ring=0"};
    const bool on_cpu = strcmp(device, "cpu") == 0;
    cmill_context *context;
    digest = 0;
    refuse_allocation(on_cpu ? refused : 0, lasts);
    MUST(cmill_context_create(&options, &context, &last_error));
    if (!on_cpu) {
        /* A context does not try again to load a runtime. The CPU's tour of devices covers that. */
        assert_ok(cmill_context_require_devices(context, &last_error));
        refuse_allocation(refused, lasts);
    }
    visit(context);
    cmill_context_destroy(context);
    grant_everything();
    return digest;
}

/* Waits a little for the count to fall, because a driver's thread frees its own state just after it
 * has been waited for. */
static void assert_no_leak(long before) {
    for (int naps = 0; naps < 5000 && resources_held() != before; naps++) usleep(1000);
    assert_int_equal(resources_held(), before);
}

static void refuse_each_allocation(void **state) {
    tour *visit = *(tour **)*state;
    if (visit == tour_borrowing && strcmp(device, "cpu") == 0) skip(); /* It needs a card. */
    const long before = resources_held();
    const uint64_t expected = take_tour(visit, 0, false);
    failures = 0;
    long number = 0;
    do {
        number++;
        for (int lasts = 0; lasts < 2; lasts++) {
            assert_int_equal(take_tour(visit, number, lasts), expected);
            assert_no_leak(before);
        }
    } while (relent());
    print_message("%ld allocations, %ld failed calls\n", number - 1, failures);
    assert_true(failures > 0);
}

/* This is for tours that are too slow on a stand-in card, where they would add no allocation. */
static void refuse_each_on_cpu(void **state) {
    if (strcmp(device, "cpu") != 0) skip();
    refuse_each_allocation(state);
}

static int stop_refusing(void **state) {
    (void)state;
    grant_everything();
    return 0;
}

/* clang-format off */
#define TOUR_BY(test, name) {#name, test, NULL, stop_refusing, &(tour *){tour_##name}}
/* clang-format on */
#define TOUR(name) TOUR_BY(refuse_each_allocation, name)
#define CPU_TOUR(name) TOUR_BY(refuse_each_on_cpu, name)

int main(int argc, char **argv) {
    device = argc > 1 ? argv[1] : "cpu";
    if (argc > 2) cmocka_set_test_filter(argv[2]);
    write_inputs();
    const struct CMUnitTest tests[] = {
        TOUR(devices),
        TOUR(webcash),
        TOUR(ergo),
        TOUR(bittensor),
        TOUR(arrays),
        TOUR(sample_files),
        TOUR(quin),
        TOUR(assignment),
        TOUR(index_steps),
        CPU_TOUR(pruning),
        TOUR(index),
        TOUR(spills),
        TOUR(borrowing),
#ifdef HAVE_COLLECTIONS
        CPU_TOUR(collection_changes),
        CPU_TOUR(collection_import),
        CPU_TOUR(collection_reads),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL) || failures == 0;
}
