#include "gpu/registry.h"

#include "gpu/duplicates.h"

#include <stdio.h>
#include <stdlib.h>

/* About what a job's buffers and first launches cost on a GPU that is already running. */
#define WARM_START_SECONDS 0.005
/* A device that is still busy this long after its last job is abandoned. */
#define CLOSING_SECONDS 5

typedef struct {
    roster_entry entry;
    gpu_link *link;
    bool broken, needs_new_process, has_hung;
    cmill_error reason;
} roster_device;

typedef struct {
    gpu_runtime *runtime;
    bool settled, hung, mentioned;
} roster_backend;

struct gpu_roster {
    gpu_tuning tuning;
    pthread_mutex_t lock;
    roster_backend backends[BACKEND_COUNT];
    uint32_t count;
    double seconds_forgone;
    bool had_fault;
    roster_device devices[MAX_DEVICES];
};

gpu_roster *cmill_roster_create(const gpu_tuning *tuning) {
    gpu_roster *roster = calloc(1, sizeof *roster);
    if (!roster) return NULL;
    roster->tuning = *tuning;
    roster->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    roster->count = 1;
    return roster;
}

static double timeout_of(const gpu_roster *roster) {
    return (double)roster->tuning.timeout_ms / 1000;
}

void cmill_roster_destroy(gpu_roster *roster) {
    if (!roster) return;
    for (uint32_t i = 0; i < roster->count; i++) cmill_link_release(roster->devices[i].link);
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        const roster_backend *backend = &roster->backends[i];
        if (backend->runtime)
            cmill_runtime_stop(backend->runtime, backend->hung ? 0 : CLOSING_SECONDS);
    }
    pthread_mutex_destroy(&roster->lock);
    free(roster);
}

/* The lock is held. */
static void enrol_devices(gpu_roster *roster, size_t backend) {
    const gpu_listing *listing = &roster->backends[backend].runtime->listing;
    for (size_t i = 0; i < listing->count && roster->count < MAX_DEVICES; i++) {
        roster_entry *entry = &roster->devices[roster->count++].entry;
        *entry =
            (roster_entry){.info = &listing->devices[i], .backend = backend, .ordinal = (int32_t)i};
        snprintf(entry->id, sizeof entry->id, "%s:%d", cmill_gpu_backends[backend]->name,
                 entry->ordinal);
    }
}

static cmill_status list_backend(gpu_roster *roster, size_t index, const gpu_waiter *waiter) {
    roster_backend *backend = &roster->backends[index];
    pthread_mutex_lock(&roster->lock);
    if (!backend->runtime) backend->runtime = cmill_runtime_start(cmill_gpu_backends[index]);
    const roster_backend before = *backend;
    pthread_mutex_unlock(&roster->lock);
    if (!before.runtime) return FAIL_MEMORY(waiter->error, "the list of devices");
    if (before.settled) return CMILL_OK;

    const cmill_status status = cmill_runtime_await(before.runtime, timeout_of(roster), waiter);
    if (status == CMILL_CANCELLED) return status;
    pthread_mutex_lock(&roster->lock);
    if (!backend->settled) {
        backend->settled = true;
        backend->hung = status != CMILL_OK;
        roster->had_fault |= backend->hung || backend->runtime->listing.kind == DRIVER_FAULT;
        if (!backend->hung) enrol_devices(roster, index);
    }
    pthread_mutex_unlock(&roster->lock);
    return CMILL_OK;
}

cmill_status cmill_roster_discover(gpu_roster *roster, const device_selection *selection,
                                   const gpu_waiter *waiter) {
    for (size_t backend = 0; backend < BACKEND_COUNT; backend++) {
        bool wanted = selection_is_auto(selection) &&
                      !cmill_backend_needs_naming(cmill_gpu_backends[backend]);
        for (size_t i = 0; i < selection->count; i++)
            wanted |= selection->names[i].backend == backend;
        if (wanted) TRY(list_backend(roster, backend, waiter));
    }
    return CMILL_OK;
}

uint32_t cmill_roster_count(gpu_roster *roster) {
    pthread_mutex_lock(&roster->lock);
    const uint32_t count = roster->count;
    pthread_mutex_unlock(&roster->lock);
    return count;
}

const roster_entry *cmill_roster_entry(gpu_roster *roster, uint32_t device) {
    return &roster->devices[device].entry;
}

const char *cmill_roster_trouble(gpu_roster *roster, size_t backend, trouble_kind *kind) {
    pthread_mutex_lock(&roster->lock);
    const roster_backend state = roster->backends[backend];
    pthread_mutex_unlock(&roster->lock);
    if (!state.settled && cmill_backend_needs_naming(cmill_gpu_backends[backend]))
        return "it has never run on a real Mac, so it is loaded only when it is named";
    if (!state.settled) return NULL;
    if (kind) *kind = state.hung ? DRIVER_FAULT : state.runtime->listing.kind;
    if (state.hung) return "a driver hung while it listed its devices";
    const char *trouble = state.runtime->listing.trouble.message;
    return *trouble ? trouble : NULL;
}

static uint64_t real_cards(gpu_roster *roster) {
    card_listing cards[MAX_DEVICES];
    const uint32_t count = cmill_roster_count(roster);
    for (uint32_t i = 1; i < count; i++)
        cards[i - 1] =
            (card_listing){roster->devices[i].entry.info, roster->devices[i].entry.backend};
    return cmill_distinct_cards(cards, count - 1) << 1;
}

static uint64_t devices_named(gpu_roster *roster, device_name name) {
    if (name.backend == CPU_BACKEND) return DEVICE_BIT(CPU_DEVICE);
    uint64_t devices = 0;
    for (uint32_t device = cmill_roster_count(roster) - 1; device > 0; device--) {
        const roster_entry *entry = &roster->devices[device].entry;
        if (entry->backend == name.backend &&
            (name.ordinal == EVERY_ORDINAL || name.ordinal == entry->ordinal))
            devices |= DEVICE_BIT(device);
    }
    return devices;
}

static cmill_status fail_absent(gpu_roster *roster, device_name name, cmill_error *error) {
    char ordinal[16] = "";
    if (name.ordinal != EVERY_ORDINAL) snprintf(ordinal, sizeof ordinal, ":%d", name.ordinal);
    const char *trouble = cmill_roster_trouble(roster, name.backend, NULL);
    return FAIL(error, CMILL_ERROR_DEVICE, "device %s%s is absent: %s; use cpu or auto",
                cmill_gpu_backends[name.backend]->name, ordinal,
                trouble ? trouble : "there are not so many (checkmill devices lists them)");
}

cmill_status cmill_roster_select(gpu_roster *roster, const device_selection *selection,
                                 uint64_t *devices, cmill_error *error) {
    cmill_status status = CMILL_OK;
    *devices = selection_is_auto(selection) ? DEVICE_BIT(CPU_DEVICE) | real_cards(roster) : 0;
    for (size_t i = 0; i < selection->count; i++) {
        const uint64_t named = devices_named(roster, selection->names[i]);
        if (!named && status == CMILL_OK) status = fail_absent(roster, selection->names[i], error);
        *devices |= named;
    }
    return status;
}

cmill_status cmill_roster_open(gpu_roster *roster, uint32_t device, gpu_link **link,
                               cmill_error *error) {
    roster_device *gpu = &roster->devices[device];
    pthread_mutex_lock(&roster->lock);
    if (gpu->link && is_shortage(cmill_link_failure(gpu->link))) {
        cmill_link_release(gpu->link);
        gpu->link = NULL;
    }
    if (!gpu->broken && !gpu->link)
        gpu->link = cmill_link_open(roster->backends[gpu->entry.backend].runtime, gpu->entry.info,
                                    device, &roster->tuning);
    *link = gpu->link ? cmill_link_retain(gpu->link) : NULL;
    cmill_status status = CMILL_OK;
    if (gpu->broken)
        status = FAIL(error, CMILL_ERROR_DEVICE, "it is marked broken (%s)", gpu->reason.message);
    else if (!*link)
        status = FAIL_MEMORY(error, "a device's thread");
    pthread_mutex_unlock(&roster->lock);
    return status;
}

bool cmill_roster_mark(gpu_roster *roster, uint32_t device, const gpu_link *link,
                       const char *reason) {
    roster_device *gpu = &roster->devices[device];
    pthread_mutex_lock(&roster->lock);
    const bool is_new = !gpu->broken && (!link || link == gpu->link);
    if (is_new) {
        gpu->broken = roster->had_fault = true;
        gpu->needs_new_process = gpu->link && cmill_link_needs_new_process(gpu->link);
        gpu->has_hung = gpu->link && cmill_link_has_hung(gpu->link);
        cmill_error_format(&gpu->reason, "%s", reason);
        if (gpu->link) cmill_link_fail(gpu->link, reason);
        cmill_link_release(gpu->link);
        gpu->link = NULL;
    }
    pthread_mutex_unlock(&roster->lock);
    return is_new;
}

void cmill_roster_clear(gpu_roster *roster, uint32_t device) {
    pthread_mutex_lock(&roster->lock);
    roster_device *gpu = &roster->devices[device];
    gpu_runtime *runtime = roster->backends[gpu->entry.backend].runtime;
    const bool is_blocked =
        gpu->has_hung && runtime->backend->hang_blocks_reopening && cmill_runtime_is_stuck(runtime);
    gpu->broken &= gpu->needs_new_process || is_blocked;
    pthread_mutex_unlock(&roster->lock);
}

bool cmill_roster_is_marked(gpu_roster *roster, uint32_t device, cmill_error *reason) {
    pthread_mutex_lock(&roster->lock);
    const bool broken = roster->devices[device].broken;
    if (broken && reason) *reason = roster->devices[device].reason;
    pthread_mutex_unlock(&roster->lock);
    return broken;
}

bool cmill_roster_had_fault(gpu_roster *roster) {
    pthread_mutex_lock(&roster->lock);
    const bool had_fault = roster->had_fault;
    pthread_mutex_unlock(&roster->lock);
    return had_fault;
}

bool cmill_roster_gpu_pays(gpu_roster *roster, double seconds) {
    const double cold_start = (double)roster->tuning.start_ms / 1000;
    if (seconds < fmin(WARM_START_SECONDS, cold_start)) return false;
    pthread_mutex_lock(&roster->lock);
    const bool pays = (roster->seconds_forgone += seconds) >= cold_start;
    pthread_mutex_unlock(&roster->lock);
    return pays;
}

bool cmill_roster_first_mention(gpu_roster *roster, size_t backend) {
    pthread_mutex_lock(&roster->lock);
    const bool first = !roster->backends[backend].mentioned;
    roster->backends[backend].mentioned = true;
    pthread_mutex_unlock(&roster->lock);
    return first;
}
