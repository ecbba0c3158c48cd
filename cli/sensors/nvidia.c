/* Loads NVML and makes its calls, all of which only read. The declarations follow nvml.h of CUDA
 * 12, so that a build does not need that header. */
#include "sensors/nvidia.h"

#include "os/library.h"
#include "os/thread.h"

enum { NVML_SUCCESS = 0, NVML_TEMPERATURE_GPU = 0, NVML_FI_DEV_MEMORY_TEMP = 82 };
enum { NVML_VALUE_TYPE_UNSIGNED_INT = 1, NVML_VALUE_TYPE_SIGNED_INT = 5 };

typedef struct nvml_device nvml_device;

/* This is nvmlFieldValue_t. */
typedef struct {
    unsigned field, scope;
    long long timestamp, latency;
    int type, result;
    union {
        int integer;
        unsigned long long widest;
    } value;
} nvml_field;

static struct {
    int (*start)(void);
    int (*find_device)(const char *pci, nvml_device **device);
    int (*get_temperature)(nvml_device *device, int sensor, unsigned *degrees);
    int (*get_power)(nvml_device *device, unsigned *milliwatts);
    int (*get_fan)(nvml_device *device, unsigned *percent);
    int (*get_fields)(nvml_device *device, int count, nvml_field *fields);
} nvml;

/* Returns whether NVML can be used. A start that failed is tried again by the next call, since the
 * driver may not have been ready. */
static bool start_nvml(void) {
    static const char *const files[] = {NVML_FILE, NULL};
    static const char *const functions[] = {"nvmlInit_v2",
                                            "nvmlDeviceGetHandleByPciBusId_v2",
                                            "nvmlDeviceGetTemperature",
                                            "nvmlDeviceGetPowerUsage",
                                            "nvmlDeviceGetFanSpeed",
                                            "nvmlDeviceGetFieldValues",
                                            NULL};
    static os_mutex lock = MUTEX_INITIALIZER;
    static bool was_sought, is_loaded, is_started;
    mutex_lock(&lock);
    if (!was_sought) {
        was_sought = true;
        cmill_error ignored;
        void *library = cmill_library_open(files, &ignored);
        is_loaded = library && cmill_library_bind(library, &nvml, functions, &ignored) == CMILL_OK;
    }
    if (is_loaded && !is_started) is_started = nvml.start() == NVML_SUCCESS;
    const bool is_ready = is_started;
    mutex_unlock(&lock);
    return is_ready;
}

card_readings read_nvml(const char *pci) {
    card_readings readings = NO_READINGS;
    nvml_device *device;
    if (!start_nvml() || nvml.find_device(pci, &device) != NVML_SUCCESS) return readings;
    unsigned value;
    if (nvml.get_temperature(device, NVML_TEMPERATURE_GPU, &value) == NVML_SUCCESS)
        readings.temperature = value;
    if (nvml.get_power(device, &value) == NVML_SUCCESS) readings.power = value / 1e3;
    if (nvml.get_fan(device, &value) == NVML_SUCCESS) readings.fan = value;
    /* A card with no such sensor may answer with 0. */
    nvml_field memory = {.field = NVML_FI_DEV_MEMORY_TEMP};
    if (nvml.get_fields(device, 1, &memory) == NVML_SUCCESS && memory.result == NVML_SUCCESS &&
        (memory.type == NVML_VALUE_TYPE_UNSIGNED_INT ||
         memory.type == NVML_VALUE_TYPE_SIGNED_INT) &&
        memory.value.integer != 0)
        readings.memory_temperature = memory.value.integer;
    return readings;
}
