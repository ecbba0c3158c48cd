/* A context's GPUs: which there are, which are open, and which are marked broken.
 *
 * A back end is listed when it is first needed. Its devices then take the next numbers, from 1 on,
 * and keep them. Every function may be called from any thread.
 */
#ifndef CMILL_GPU_REGISTRY_H
#define CMILL_GPU_REGISTRY_H

#include "gpu/queue.h"
#include "gpu/selection.h"

enum { CPU_DEVICE = 0 };

/* Sets of devices have a bit for each. */
#define DEVICE_BIT(device) ((uint64_t)1 << (device))
#define GPUS_OF(devices) ((devices) & ~DEVICE_BIT(CPU_DEVICE))
#define FOR_EACH_GPU(device, devices)                                                              \
    for (uint32_t device = 1; (device) < MAX_DEVICES; (device)++)                                  \
        if ((devices) >> (device)&1)

typedef struct gpu_registry gpu_registry;

typedef struct {
    char id[24];
    const gpu_info *info;
    size_t backend;
    int32_t ordinal;
} registry_entry;

/* NULL if memory ran out. */
gpu_registry *cmill_registry_create(const gpu_tuning *tuning);
void cmill_registry_destroy(gpu_registry *registry);

/* Lists the back ends that a selection names, or for `auto` all that it may use. */
cmill_status cmill_registry_discover(gpu_registry *registry, const device_selection *selection,
                                     const gpu_waiter *waiter);

/* Of the devices listed so far, the CPU included. */
uint32_t cmill_registry_count(gpu_registry *registry);

/* `device` is a listed GPU. The entry lasts as long as the registry. */
const registry_entry *cmill_registry_entry(gpu_registry *registry, uint32_t device);

/* Why a back end has no device or lost one, or NULL. `kind` may be NULL. */
const char *cmill_registry_trouble(gpu_registry *registry, size_t backend, trouble_kind *kind);

/* The listed devices that a selection names; `auto` names the CPU and each real card once. Fails,
 * though it sets *devices, if a named one is absent. */
cmill_status cmill_registry_select(gpu_registry *registry, const device_selection *selection,
                                   uint64_t *devices, cmill_error *error);

/* The device's queue, for the caller to release; opened now if it was not yet. CMILL_ERROR_DEVICE,
 * with the reason, if the device is marked broken. */
cmill_status cmill_registry_open(gpu_registry *registry, uint32_t device, gpu_queue **queue,
                                 cmill_error *error);

/* Marks a device broken and fails its queue. If `queue` is given, that is done only if it is still
 * the device's. True if the mark is new. */
bool cmill_registry_mark(gpu_registry *registry, uint32_t device, const gpu_queue *queue,
                         const char *reason);
/* The mark stays if only a new process can use the device again. */
void cmill_registry_clear(gpu_registry *registry, uint32_t device);
/* `reason` may be NULL. */
bool cmill_registry_is_marked(gpu_registry *registry, uint32_t device, cmill_error *reason);

/* Whether a device was ever marked, or a driver failed or hung while it listed its devices. */
bool cmill_registry_had_fault(gpu_registry *registry);

/* Books a job that a GPU could shorten by `seconds`, and says whether `auto` should give it one.
 * Short jobs add up, so a long run of them gets a GPU in the end. */
bool cmill_registry_gpu_pays(gpu_registry *registry, double seconds);

/* True the first time only, so that a back end's trouble is mentioned once. */
bool cmill_registry_first_mention(gpu_registry *registry, size_t backend);

#endif
