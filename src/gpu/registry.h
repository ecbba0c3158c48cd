/* The registry of a context's GPUs: which there are, which are open, and which are marked broken.
 *
 * A back end's devices are listed when it is first needed. They then take the next device numbers,
 * from 1 on, and keep them. Number 0 is the CPU. Any thread may call any of these functions.
 */
#ifndef CMILL_GPU_REGISTRY_H
#define CMILL_GPU_REGISTRY_H

#include "gpu/queue.h"
#include "gpu/selection.h"

enum { CPU_DEVICE = 0 };

/* A set of devices is a uint64_t with a bit for each device number. */
#define DEVICE_BIT(device) ((uint64_t)1 << (device))
#define GPUS_OF(devices) ((devices) & ~DEVICE_BIT(CPU_DEVICE))
#define FOR_EACH_GPU(device, devices)                                                              \
    for (uint32_t device = 1; (device) < MAX_DEVICES; (device)++)                                  \
        if ((devices) >> (device)&1)

typedef struct gpu_registry gpu_registry;

typedef struct {
    char id[24]; /* as the user writes it, such as cuda:0 */
    const gpu_info *info;
    size_t backend;  /* an index into cmill_gpu_backends */
    int32_t ordinal; /* its place among that back end's devices */
} registry_entry;

/* Creates a registry that has only the CPU so far. Returns NULL if memory ran out. */
gpu_registry *cmill_registry_create(const gpu_tuning *tuning);
void cmill_registry_destroy(gpu_registry *registry);

/* Lists the devices of the back ends that a selection names, or for `auto` of all that it may use.
 * A back end is listed only once. */
cmill_status cmill_registry_discover(gpu_registry *registry, const device_selection *selection,
                                     const gpu_waiter *waiter);

/* Returns how many devices have been listed so far, the CPU included. */
uint32_t cmill_registry_count(gpu_registry *registry);

/* Describes a GPU that has been listed. The entry lasts as long as the registry. */
const registry_entry *cmill_registry_entry(gpu_registry *registry, uint32_t device);

/* Returns why a back end has no device or has left one out, or NULL. `kind` may be NULL. */
const char *cmill_registry_trouble(gpu_registry *registry, size_t backend, trouble_kind *kind);

/* Sets *devices to the listed devices that a selection names. `auto` names the CPU and each real
 * card once. If a named device is absent, this fails, but still sets *devices to the others. */
cmill_status cmill_registry_select(gpu_registry *registry, const device_selection *selection,
                                   uint64_t *devices, cmill_error *error);

/* Gives a reference to the device's queue, which the caller must release. It opens the device if
 * that is not open. If the device is marked broken, it returns CMILL_ERROR_DEVICE with the
 * reason. */
cmill_status cmill_registry_open(gpu_registry *registry, uint32_t device, gpu_queue **queue,
                                 cmill_error *error);

/* Marks a device broken and fails its queue. If `queue` is not NULL, this is done only if that is
 * still the device's queue, so that a late failure of an old queue marks nothing. Returns true if
 * the mark is new. */
bool cmill_registry_mark(gpu_registry *registry, uint32_t device, const gpu_queue *queue,
                         const char *reason);
/* Clears a device's mark, unless this process cannot use the device again: its driver needs a new
 * process, or is still stuck in a hang that would block it. */
void cmill_registry_clear(gpu_registry *registry, uint32_t device);
/* Returns whether a device is marked broken, and if so gives the reason. `reason` may be NULL. */
bool cmill_registry_is_marked(gpu_registry *registry, uint32_t device, cmill_error *reason);

/* Returns whether a device was ever marked broken, or a driver failed or hung while it listed its
 * devices. */
bool cmill_registry_had_fault(gpu_registry *registry);

/* Returns whether `auto` should use a GPU for a job that one could shorten by `seconds`. The
 * registry adds up these savings, so a long run of short jobs gets a GPU in the end. */
bool cmill_registry_gpu_is_worthwhile(gpu_registry *registry, double seconds);

/* Returns true only the first time for each back end, so that its trouble is warned of once. */
bool cmill_registry_claim_warning(gpu_registry *registry, size_t backend);

#endif
