/* The commands `devices`, which lists the devices, and `selftest`, which runs every workload on
 * known answers. */
#include "commands/job_commands.h"
#include "framework/failure.h"
#include "framework/output.h"
#include "os/clock.h"
#include "os/memory.h"
#include "sensors/monitor.h"

#include <inttypes.h>
#include <stdlib.h>

/* The list waits this long for the sensors, and goes without those that have not answered. */
#define SENSOR_SECONDS 2.0

typedef struct {
    card_monitor *monitor;
    card_readings readings;
} listed_device;

/* Reads the sensors of all the devices side by side. */
static void read_sensors(invocation *use, listed_device *listed, uint32_t count) {
    const double deadline = monotonic_seconds() + SENSOR_SECONDS;
    for (uint32_t i = 0; i < count; i++)
        listed[i].monitor = monitor_start(describe_device(use, i).pci);
    for (uint32_t i = 0; i < count; i++) {
        monitor_await(listed[i].monitor, deadline);
        listed[i].readings = monitor_readings(listed[i].monitor);
        if (!monitor_stop(listed[i].monitor)) use->lost_a_device = true;
    }
}

static void print_readings(card_readings readings) {
    if (!isnan(readings.temperature)) print_text(", %.0f C", readings.temperature);
    if (!isnan(readings.memory_temperature))
        print_text(", memory %.0f C", readings.memory_temperature);
    if (!isnan(readings.power)) print_text(", %.0f W", readings.power);
    if (!isnan(readings.fan)) print_text(", fan %.0f%%", readings.fan);
}

static json_t *device_as_json(cmill_device_info info) {
    json_t *device =
        json_pack("{s:s, s:s, s:s, s:I, s:b}", "id", info.id, "name", info.name, "vendor",
                  info.vendor, "memory", (json_int_t)info.memory, "software", info.software);
    if (info.pci) device = with_member(device, "pci", json_string(info.pci));
    if (!info.isa) return device;
    return with_member(with_member(device, "isa", json_string(info.isa)), "threads",
                       json_integer(info.threads));
}

static cmill_status list_as_json(const invocation *use, const listed_device *listed) {
    json_t *devices = json_array(), *unavailable = json_array();
    for (uint32_t i = 0; i < cmill_device_count(use->context); i++)
        devices = with_item(
            devices, with_readings(device_as_json(describe_device(use, i)), listed[i].readings));
    const char *backend, *reason;
    for (uint32_t i = 0; cmill_backend_unavailable(use->context, i, &backend, &reason); i++)
        unavailable =
            with_item(unavailable, json_pack("{s:s, s:s}", "backend", backend, "reason", reason));
    return print_json(use, with_member(with_member(json_object(), "devices", devices),
                                       "unavailable", unavailable));
}

static cmill_status list_as_text(const invocation *use, const listed_device *listed) {
    for (uint32_t i = 0; i < cmill_device_count(use->context); i++) {
        const cmill_device_info info = describe_device(use, i);
        print_text("%-9s %s, %s", info.id, info.name, cmill_size_text(info.memory).text);
        if (info.isa)
            print_text(", %s, %" PRIu32 " thread%s", info.isa, info.threads,
                       info.threads == 1 ? "" : "s");
        if (info.pci) print_text(", PCI %s", info.pci);
        print_readings(listed[i].readings);
        print_text("%s\n", info.software ? ", software (used only when named)" : "");
    }
    const char *backend, *reason;
    for (uint32_t i = 0; cmill_backend_unavailable(use->context, i, &backend, &reason); i++)
        print_text("%-9s unavailable: %s\n", backend, reason);
    return CMILL_OK;
}

static cmill_status list_devices(invocation *use) {
    const uint32_t count = cmill_device_count(use->context);
    listed_device *listed = calloc(count, sizeof *listed);
    if (!listed) return FAIL_MEMORY(use->error, "the devices");
    read_sensors(use, listed, count);
    const cmill_status status = use->json ? list_as_json(use, listed) : list_as_text(use, listed);
    free(listed);
    return status;
}

const command devices_command = {
    .name = "devices",
    .summary = "List the devices, and why a back end offers none",
    .ignores_device = true,
    .run = list_devices,
};

/* Tests each selected device. It goes on after a failure, so that one run reports on every card.
 * The last failure is returned, and the earlier ones are printed here. */
static cmill_status test_each_device(const invocation *use) {
    cmill_error passed = {0};
    cmill_status outcome = CMILL_OK;
    for (uint32_t i = 0; i < cmill_device_count(use->context); i++) {
        const cmill_device_info info = describe_device(use, i);
        if (!info.selected) continue;
        cmill_error error;
        const cmill_status status = cmill_device_selftest(use->context, i, &error);
        if (status == CMILL_OK) {
            cmill_error_format(&passed, "%s%s%s", passed.message,
                               *passed.message ? ", " : "; passed: ", info.id);
        } else {
            if (outcome != CMILL_OK) fputs(format_failure(outcome, use->error).text, stderr);
            /* If the host has run out of memory, the device is not to blame. */
            const bool lacks_memory =
                status == CMILL_ERROR_MEMORY || (status == CMILL_ERROR_TOO_LARGE && info.isa);
            outcome = lacks_memory && outcome != CMILL_ERROR_DEVICE ? status : CMILL_ERROR_DEVICE;
            *use->error = error;
        }
    }
    if (outcome == CMILL_OK) return CMILL_OK;
    cmill_error_reword(use->error, "%s%s", use->error->message, passed.message);
    return outcome;
}

static cmill_status selftest(invocation *use) {
    TRY(cmill_context_require_devices(use->context, use->error));
    TRY(test_each_device(use));
    const uint32_t count = cmill_device_count(use->context);
    json_t *results = json_array();
    for (uint32_t i = 0; i < count; i++) {
        const cmill_device_info info = describe_device(use, i);
        if (!info.selected) continue;
        results = with_item(results, json_pack("{s:s, s:b}", "id", info.id, "passed", true));
        if (!use->json)
            print_text("%-9s passed: webcash, ergo, bittensor, integrate, plaid\n", info.id);
    }
    if (use->json) return print_json(use, with_member(json_object(), "devices", results));
    json_decref(results);
    return CMILL_OK;
}

const command selftest_command = {
    .name = "selftest",
    .summary = "Run every workload on known answers on the chosen devices",
    .run = selftest,
};
