/* Loads the faulty OpenCL driver, and opens and closes contexts on it. */
#include "rig.h"

#include <dlfcn.h>
#include <unistd.h>

faulty_plan *plan;
int warning_count;
cmill_error last_warning;

static void note_warning(const char *message, void *unused) {
    (void)unused;
    warning_count++;
    snprintf(last_warning.message, sizeof last_warning.message, "%s", message);
}

cmill_context *open_rig(const char *devices, const char *tuning, int32_t check) {
    const cmill_options options = {.struct_size = sizeof options,
                                   .devices = devices,
                                   .threads = 2,
                                   .tuning = tuning,
                                   .warn = note_warning,
                                   .check = check};
    cmill_context *context = NULL;
    assert_ok(cmill_context_create(&options, &context, &last_error));
    warning_count = 0;
    return context;
}

cmill_context *open_rig_on_one_card(const char *tuning, int32_t check) {
    cmill_context *context = open_rig("auto", tuning, check);
    assert_ok(cmill_device_mark_broken(context, SOUND, "set aside", &last_error));
    return context;
}

bool set_up_rig(int argc, char **argv) {
    /* Once loaded, the driver is what the name libOpenCL.so.1 finds. The other runtimes are
     * hidden. */
    void *driver = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    hide_runtimes_but("opencl");
    if (!driver) print_message("skipped: the faulty driver needs OpenCL's headers and loader\n");
    if (!driver) return false;
    plan = dlsym(driver, "plan");
    cmill_context *context = open_rig("auto", "", 0);
    const bool has_two_cards = cmill_device_count(context) == 1 + FAULTY_DEVICES;
    /* This builds the kernels, which would outlast a test's short time limit. */
    for (uint32_t card = FAULTY; has_two_cards && card <= SOUND; card++)
        assert_ok(cmill_device_selftest(context, card, &last_error));
    cmill_context_destroy(context);
    if (!has_two_cards) print_message("skipped: the faulty driver needs PoCL\n");
    return has_two_cards;
}

void close_rig(cmill_context *context) {
    cmill_context_destroy(context);
    const bool was_hung = plan->fault == ENDLESS_CALL || plan->fault == ENDLESS_LAUNCH;
    plan->fault = HONEST;
    plan->largest_group = plan->free_kib = 0;
    /* An abandoned device cleans up after itself if it ever wakes. */
    for (int naps = 0; was_hung && plan->live_objects > 0 && naps < 60000; naps++) usleep(1000);
    assert_int_equal(plan->live_objects, 0);
    assert_int_equal(plan->unawaited_fences, 0);
}

void arm(fault_kind fault, long spared, fault_extent extent) {
    plan->strikes = plan->launches[0] = plan->launches[1] = plan->buffers_made = 0;
    plan->spared = spared;
    plan->extent = extent;
    plan->fault = fault;
}
