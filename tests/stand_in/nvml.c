/* A stand-in for libnvidia-ml.so.1, with the calls that read a card's sensors.
 *
 * A card is a file in the working folder, whose name is "nvml-" and its PCI address. It holds the
 * degrees, the memory's degrees, the milliwatts and the fan's percentage, with -1 for a sensor that
 * the card lacks. If the file is a named pipe, a call hangs as it would in a hung driver. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { SUCCESS, UNINITIALIZED, INVALID_ARGUMENT, NOT_SUPPORTED, NOT_FOUND = 6 };
enum { TEMPERATURE, MEMORY_TEMPERATURE, POWER, FAN, SENSOR_COUNT };
enum { MEMORY_TEMPERATURE_FIELD = 82, UNSIGNED_INT = 1 };

typedef struct {
    long values[SENSOR_COUNT];
} card;

typedef struct {
    unsigned id, scope;
    long long timestamp, latency;
    int type, result;
    union {
        unsigned narrow;
        double wide;
    } value;
} field;

int nvmlInit_v2(void);
int nvmlDeviceGetHandleByPciBusId_v2(const char *pci, card **device);
int nvmlDeviceGetTemperature(const card *device, int sensor, unsigned *degrees);
int nvmlDeviceGetPowerUsage(const card *device, unsigned *milliwatts);
int nvmlDeviceGetFanSpeed(const card *device, unsigned *percent);
int nvmlDeviceGetFieldValues(const card *device, int count, field *fields);

static atomic_int starts;

int nvmlInit_v2(void) {
    starts++;
    return SUCCESS;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *pci, card **device) {
    static _Thread_local card found;
    if (starts == 0) return UNINITIALIZED;
    char path[64], line[128] = "", *rest = line;
    snprintf(path, sizeof path, "nvml-%s", pci);
    FILE *file = fopen(path, "r");
    if (!file) return NOT_FOUND;
    const char *was_read = fgets(line, sizeof line, file);
    fclose(file);
    for (int i = 0; i < SENSOR_COUNT; i++) found.values[i] = strtol(rest, &rest, 10);
    *device = &found;
    return was_read ? SUCCESS : NOT_FOUND;
}

static int read_sensor(const card *device, int sensor, unsigned *value) {
    *value = 99; /* A caller must not use this after a failure. */
    if (device->values[sensor] < 0) return NOT_SUPPORTED;
    *value = (unsigned)device->values[sensor];
    return SUCCESS;
}

int nvmlDeviceGetTemperature(const card *device, int sensor, unsigned *degrees) {
    return sensor == 0 ? read_sensor(device, TEMPERATURE, degrees) : INVALID_ARGUMENT;
}

int nvmlDeviceGetPowerUsage(const card *device, unsigned *milliwatts) {
    return read_sensor(device, POWER, milliwatts);
}

int nvmlDeviceGetFanSpeed(const card *device, unsigned *percent) {
    return read_sensor(device, FAN, percent);
}

/* As in NVML, the call succeeds even if a field does not. */
int nvmlDeviceGetFieldValues(const card *device, int count, field *fields) {
    for (field *each = fields; each < fields + count; each++) {
        each->type = UNSIGNED_INT;
        each->result = each->id == MEMORY_TEMPERATURE_FIELD
                           ? read_sensor(device, MEMORY_TEMPERATURE, &each->value.narrow)
                           : NOT_SUPPORTED;
    }
    return SUCCESS;
}
