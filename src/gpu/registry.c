/* Keeps a context's table of GPUs under one lock. It lists back ends on demand, resolves the user's
 * selection, opens queues, and records which devices are broken. */
#include "gpu/registry.h"

#include "gpu/duplicates.h"

#include <stdio.h>
#include <stdlib.h>

/* This is about what a job's buffers and first launches cost on a GPU that is already running. */
#define WARM_START_SECONDS 0.005
/* A device that is still busy this long after its last job is abandoned. */
#define CLOSING_SECONDS 5

typedef struct {
    registry_entry entry;
    gpu_queue *queue; /* NULL while the device is not open */
    bool broken;
    /* These describe the failure for which it is marked broken. */
    bool needs_new_process, has_hung;
    cmill_error reason;
} registry_device;

typedef struct {
    gpu_runtime *runtime; /* NULL until the back end is first needed */
    bool listing_is_over; /* its devices have been added, or it has hung */
    bool hung;
    bool was_warned_of;
} registry_backend;

struct gpu_registry {
    gpu_tuning tuning;
    os_mutex lock;
    registry_backend backends[BACKEND_COUNT];
    uint32_t count;
    double seconds_to_save; /* the sum of what a GPU could save on each job so far */
    bool had_fault;
    registry_device devices[MAX_DEVICES];
};

gpu_registry *cmill_registry_create(const gpu_tuning *tuning) {
    gpu_registry *registry = calloc(1, sizeof *registry);
    if (!registry) return NULL;
    registry->tuning = *tuning;
    registry->lock = (os_mutex)MUTEX_INITIALIZER;
    registry->count = 1;
    return registry;
}

static double timeout_of(const gpu_registry *registry) {
    return (double)registry->tuning.timeout_ms / 1000;
}

void cmill_registry_destroy(gpu_registry *registry) {
    if (!registry) return;
    for (uint32_t i = 0; i < registry->count; i++) cmill_queue_release(registry->devices[i].queue);
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        const registry_backend *backend = &registry->backends[i];
        if (backend->runtime)
            cmill_runtime_stop(backend->runtime, backend->hung ? 0 : CLOSING_SECONDS);
    }
    mutex_destroy(&registry->lock);
    free(registry);
}

/* Gives the next device numbers to a back end's devices. The caller holds the lock. */
static void add_devices(gpu_registry *registry, size_t backend) {
    const gpu_listing *listing = &registry->backends[backend].runtime->listing;
    for (size_t i = 0; i < listing->count && registry->count < MAX_DEVICES; i++) {
        registry_entry *entry = &registry->devices[registry->count++].entry;
        *entry = (registry_entry){
            .info = &listing->devices[i], .backend = backend, .ordinal = (int32_t)i};
        snprintf(entry->id, sizeof entry->id, "%s:%d", cmill_gpu_backends[backend]->name,
                 entry->ordinal);
    }
}

/* Several threads may wait for the same listing. The first to see it end records the outcome. */
static cmill_status list_backend(gpu_registry *registry, size_t index, const gpu_waiter *waiter) {
    registry_backend *backend = &registry->backends[index];
    mutex_lock(&registry->lock);
    if (!backend->runtime) backend->runtime = cmill_runtime_start(cmill_gpu_backends[index]);
    const registry_backend before = *backend;
    mutex_unlock(&registry->lock);
    if (!before.runtime) return FAIL_MEMORY(waiter->error, "the list of devices");
    if (before.listing_is_over) return CMILL_OK;

    const cmill_status status = cmill_runtime_await(before.runtime, timeout_of(registry), waiter);
    if (status == CMILL_CANCELLED) return status;
    mutex_lock(&registry->lock);
    if (!backend->listing_is_over) {
        backend->listing_is_over = true;
        backend->hung = status != CMILL_OK;
        if (backend->hung || backend->runtime->listing.kind == DRIVER_FAULT)
            registry->had_fault = true;
        if (!backend->hung) add_devices(registry, index);
    }
    mutex_unlock(&registry->lock);
    return CMILL_OK;
}

cmill_status cmill_registry_discover(gpu_registry *registry, const device_selection *selection,
                                     const gpu_waiter *waiter) {
    for (size_t backend = 0; backend < BACKEND_COUNT; backend++) {
        bool wanted = selection_is_auto(selection) &&
                      !cmill_backend_needs_naming(cmill_gpu_backends[backend]);
        for (size_t i = 0; i < selection->count; i++)
            if (selection->names[i].backend == backend) wanted = true;
        if (wanted) TRY(list_backend(registry, backend, waiter));
    }
    return CMILL_OK;
}

uint32_t cmill_registry_count(gpu_registry *registry) {
    mutex_lock(&registry->lock);
    const uint32_t count = registry->count;
    mutex_unlock(&registry->lock);
    return count;
}

const registry_entry *cmill_registry_entry(gpu_registry *registry, uint32_t device) {
    return &registry->devices[device].entry;
}

const char *cmill_registry_trouble(gpu_registry *registry, size_t backend, trouble_kind *kind) {
    mutex_lock(&registry->lock);
    const registry_backend state = registry->backends[backend];
    mutex_unlock(&registry->lock);
    if (!state.listing_is_over && cmill_backend_needs_naming(cmill_gpu_backends[backend]))
        return "it has never run on a real Mac, so it is loaded only when it is named";
    if (!state.listing_is_over) return NULL;
    if (kind) *kind = state.hung ? DRIVER_FAULT : state.runtime->listing.kind;
    if (state.hung) return "a driver hung while it listed its devices";
    const char *trouble = state.runtime->listing.trouble.message;
    return *trouble ? trouble : NULL;
}

/* Returns a device for each real card, leaving out software devices and duplicates. */
static uint64_t real_cards(gpu_registry *registry) {
    card_listing cards[MAX_DEVICES];
    const uint32_t count = cmill_registry_count(registry);
    for (uint32_t i = 1; i < count; i++)
        cards[i - 1] =
            (card_listing){registry->devices[i].entry.info, registry->devices[i].entry.backend};
    return cmill_distinct_cards(cards, count - 1) << 1; /* The GPUs start at device 1. */
}

static uint64_t devices_named(gpu_registry *registry, device_name name) {
    if (name.backend == CPU_BACKEND) return DEVICE_BIT(CPU_DEVICE);
    uint64_t devices = 0;
    for (uint32_t device = cmill_registry_count(registry) - 1; device > 0; device--) {
        const registry_entry *entry = &registry->devices[device].entry;
        if (entry->backend == name.backend &&
            (name.ordinal == EVERY_ORDINAL || name.ordinal == entry->ordinal))
            devices |= DEVICE_BIT(device);
    }
    return devices;
}

static cmill_status fail_absent(gpu_registry *registry, device_name name, cmill_error *error) {
    char ordinal[16] = "";
    if (name.ordinal != EVERY_ORDINAL) snprintf(ordinal, sizeof ordinal, ":%d", name.ordinal);
    const char *trouble = cmill_registry_trouble(registry, name.backend, NULL);
    return FAIL(error, CMILL_ERROR_DEVICE, "device %s%s is absent: %s; use cpu or auto",
                cmill_gpu_backends[name.backend]->name, ordinal,
                trouble ? trouble : "there are not so many (checkmill devices lists them)");
}

cmill_status cmill_registry_select(gpu_registry *registry, const device_selection *selection,
                                   uint64_t *devices, cmill_error *error) {
    cmill_status status = CMILL_OK;
    *devices = selection_is_auto(selection) ? DEVICE_BIT(CPU_DEVICE) | real_cards(registry) : 0;
    for (size_t i = 0; i < selection->count; i++) {
        const uint64_t named = devices_named(registry, selection->names[i]);
        if (!named && status == CMILL_OK)
            status = fail_absent(registry, selection->names[i], error);
        *devices |= named;
    }
    return status;
}

cmill_status cmill_registry_open(gpu_registry *registry, uint32_t device, gpu_queue **queue,
                                 cmill_error *error) {
    registry_device *gpu = &registry->devices[device];
    mutex_lock(&registry->lock);
    /* A queue that failed for lack of memory is no fault of the device, which is opened afresh. */
    if (gpu->queue && is_shortage(cmill_queue_failure(gpu->queue))) {
        cmill_queue_release(gpu->queue);
        gpu->queue = NULL;
    }
    if (!gpu->broken && !gpu->queue)
        gpu->queue = cmill_queue_open(registry->backends[gpu->entry.backend].runtime,
                                      gpu->entry.info, device, &registry->tuning);
    *queue = gpu->queue ? cmill_queue_retain(gpu->queue) : NULL;
    cmill_status status = CMILL_OK;
    if (gpu->broken)
        status = FAIL(error, CMILL_ERROR_DEVICE, "it is marked broken (%s)", gpu->reason.message);
    else if (!*queue)
        status = FAIL_MEMORY(error, "a device's thread");
    mutex_unlock(&registry->lock);
    return status;
}

bool cmill_registry_mark(gpu_registry *registry, uint32_t device, const gpu_queue *queue,
                         const char *reason) {
    registry_device *gpu = &registry->devices[device];
    mutex_lock(&registry->lock);
    const bool is_new = !gpu->broken && (!queue || queue == gpu->queue);
    if (is_new) {
        gpu->broken = true;
        registry->had_fault = true;
        gpu->needs_new_process = gpu->queue && cmill_queue_needs_new_process(gpu->queue);
        gpu->has_hung = gpu->queue && cmill_queue_has_hung(gpu->queue);
        cmill_error_format(&gpu->reason, "%s", reason);
        if (gpu->queue) cmill_queue_fail(gpu->queue, reason);
        cmill_queue_release(gpu->queue);
        gpu->queue = NULL;
    }
    mutex_unlock(&registry->lock);
    return is_new;
}

void cmill_registry_clear(gpu_registry *registry, uint32_t device) {
    mutex_lock(&registry->lock);
    registry_device *gpu = &registry->devices[device];
    gpu_runtime *runtime = registry->backends[gpu->entry.backend].runtime;
    const bool is_blocked =
        gpu->has_hung && runtime->backend->hang_blocks_reopening && cmill_runtime_is_stuck(runtime);
    if (!gpu->needs_new_process && !is_blocked) gpu->broken = false;
    mutex_unlock(&registry->lock);
}

bool cmill_registry_is_marked(gpu_registry *registry, uint32_t device, cmill_error *reason) {
    mutex_lock(&registry->lock);
    const bool broken = registry->devices[device].broken;
    if (broken && reason) *reason = registry->devices[device].reason;
    mutex_unlock(&registry->lock);
    return broken;
}

bool cmill_registry_had_fault(gpu_registry *registry) {
    mutex_lock(&registry->lock);
    const bool had_fault = registry->had_fault;
    mutex_unlock(&registry->lock);
    return had_fault;
}

bool cmill_registry_gpu_is_worthwhile(gpu_registry *registry, double seconds) {
    const double cold_start = (double)registry->tuning.start_ms / 1000;
    if (seconds < fmin(WARM_START_SECONDS, cold_start)) return false;
    mutex_lock(&registry->lock);
    registry->seconds_to_save += seconds;
    const bool is_worthwhile = registry->seconds_to_save >= cold_start;
    mutex_unlock(&registry->lock);
    return is_worthwhile;
}

bool cmill_registry_claim_warning(gpu_registry *registry, size_t backend) {
    mutex_lock(&registry->lock);
    const bool first = !registry->backends[backend].was_warned_of;
    registry->backends[backend].was_warned_of = true;
    mutex_unlock(&registry->lock);
    return first;
}
