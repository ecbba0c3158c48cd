/* Finds a card's hwmon folder in sysfs, and converts its files from their units. The names and the
 * units are those of the kernel's Documentation/gpu/amdgpu/thermal.rst. */
#include "sensors/hwmon.h"

#include "os/environment.h"
#include "os/file_lookup.h"
#include "os/path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TEMPERATURES = 4 };
#define FULL_PWM 255.0

typedef struct {
    char text[32];
} short_line;

/* Returns a file's first line, which is empty if the file cannot be read. */
static short_line read_line(const char *folder, const char *name) {
    short_line line = {""};
    char path[PATH_CAPACITY];
    FILE *file = cmill_join_path(path, folder, name) ? fopen(path, "r") : NULL;
    if (!file) return line;
    if (!fgets(line.text, sizeof line.text, file)) line.text[0] = '\0';
    fclose(file);
    line.text[strcspn(line.text, "\n")] = '\0';
    return line;
}

static double read_number(const char *folder, const char *name) {
    const short_line line = read_line(folder, name);
    char *rest;
    const long long number = strtoll(line.text, &rest, 10);
    return rest == line.text || *rest ? NAN : (double)number;
}

/* The first temperature that is not the memory's is taken for the card's. AMD calls it "edge". */
static void read_temperatures(const char *folder, card_readings *readings) {
    for (int channel = 1; channel <= MAX_TEMPERATURES; channel++) {
        char name[32];
        snprintf(name, sizeof name, "temp%d_label", channel);
        const short_line label = read_line(folder, name);
        const bool is_memory = strcmp(label.text, "mem") == 0 || strcmp(label.text, "vram") == 0;
        double *value = is_memory ? &readings->memory_temperature : &readings->temperature;
        snprintf(name, sizeof name, "temp%d_input", channel);
        if (isnan(*value)) *value = read_number(folder, name) / 1e3;
    }
}

typedef struct {
    char parent[PATH_CAPACITY];
    card_readings readings;
} hwmon_search;

static cmill_status read_folder(void *state, const char *name) {
    hwmon_search *search = state;
    card_readings *readings = &search->readings;
    char folder[PATH_CAPACITY];
    if (!cmill_join_path(folder, search->parent, name)) return CMILL_OK;
    read_temperatures(folder, readings);
    if (isnan(readings->power)) readings->power = read_number(folder, "power1_average") / 1e6;
    if (isnan(readings->power)) readings->power = read_number(folder, "power1_input") / 1e6;
    if (isnan(readings->fan)) readings->fan = round(100 * read_number(folder, "pwm1") / FULL_PWM);
    return CMILL_OK;
}

card_readings read_hwmon(const char *pci) {
    const char *root = cmill_environment("CHECKMILL_SYSFS");
    hwmon_search search = {.readings = NO_READINGS};
    snprintf(search.parent, sizeof search.parent, "%s/bus/pci/devices/%s/hwmon",
             root ? root : "/sys", pci);
    cmill_error ignored;
    visit_matching_names(search.parent, "hwmon*", read_folder, &search, &ignored);
    return search.readings;
}
