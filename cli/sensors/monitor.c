/* Runs a monitor's thread, and drops the readings that cannot be true. */
#include "sensors/monitor.h"

#include "framework/output.h"
#include "os/clock.h"
#include "os/thread.h"
#include "sensors/hwmon.h"
#include "sensors/nvidia.h"

#include <stdio.h>
#include <stdlib.h>

#define PERIOD_SECONDS 1.0
#define READING_LIFE_SECONDS 5.0
#define STOPPING_SECONDS 0.25

struct card_monitor {
    char pci[32];
    os_thread thread;
    os_mutex lock;
    os_condition has_changed;
    bool is_stopping, is_reading;
    card_readings readings;
    double read_at; /* by the monotonic clock; 0 before the first readings */
};

static double if_between(double value, double low, double high) {
    return value >= low && value <= high ? value : NAN;
}

static card_readings read_card(const char *pci) {
    card_readings given = read_hwmon(pci);
    if (isnan(given.temperature) && isnan(given.power)) given = read_nvml(pci);
    /* A card that has dropped off the bus can report all ones, such as 511 degrees. */
    return (card_readings){.temperature = if_between(given.temperature, -60, 200),
                           .memory_temperature = if_between(given.memory_temperature, -60, 200),
                           .power = if_between(given.power, 0, 10000),
                           .fan = if_between(given.fan, 0, 200)};
}

static void *keep_reading(void *state) {
    card_monitor *self = state;
    mutex_lock(&self->lock);
    while (!self->is_stopping) {
        self->is_reading = true;
        mutex_unlock(&self->lock);
        const card_readings readings = read_card(self->pci);
        mutex_lock(&self->lock);
        self->is_reading = false;
        self->readings = readings;
        self->read_at = monotonic_seconds();
        condition_broadcast(&self->has_changed);
        if (!self->is_stopping)
            cmill_condition_wait_for(&self->has_changed, &self->lock, PERIOD_SECONDS);
    }
    mutex_unlock(&self->lock);
    return NULL;
}

card_monitor *monitor_start(const char *pci) {
    card_monitor *self = pci ? malloc(sizeof *self) : NULL;
    if (!self) return NULL;
    *self = (card_monitor){
        .lock = MUTEX_INITIALIZER, .has_changed = CONDITION_INITIALIZER, .readings = NO_READINGS};
    snprintf(self->pci, sizeof self->pci, "%s", pci);
    if (cmill_thread_start(&self->thread, DRIVER_STACK_SIZE, keep_reading, self)) return self;
    free(self);
    return NULL;
}

/* Waits for the thread to finish a reading. Returns false if the deadline has passed. */
static bool wait_until(card_monitor *self, double deadline) {
    const double left = deadline - monotonic_seconds();
    return left > 0 && cmill_condition_wait_for(&self->has_changed, &self->lock, left);
}

void monitor_await(card_monitor *self, double deadline) {
    if (!self) return;
    mutex_lock(&self->lock);
    while (self->read_at == 0 && wait_until(self, deadline)) {
    }
    mutex_unlock(&self->lock);
}

card_readings monitor_readings(card_monitor *self) {
    if (!self) return NO_READINGS;
    mutex_lock(&self->lock);
    const bool is_fresh = monotonic_seconds() < self->read_at + READING_LIFE_SECONDS;
    const card_readings readings = is_fresh ? self->readings : NO_READINGS;
    mutex_unlock(&self->lock);
    return readings;
}

bool monitor_stop(card_monitor *self) {
    if (!self) return true;
    const double deadline = monotonic_seconds() + STOPPING_SECONDS;
    mutex_lock(&self->lock);
    self->is_stopping = true;
    condition_broadcast(&self->has_changed);
    while (self->is_reading && wait_until(self, deadline)) {
    }
    const bool is_stuck = self->is_reading;
    mutex_unlock(&self->lock);
    if (is_stuck) return false;
    thread_join(self->thread);
    condition_destroy(&self->has_changed);
    mutex_destroy(&self->lock);
    free(self);
    return true;
}

static json_t *with_reading(json_t *object, const char *name, double value) {
    return isnan(value) ? object : with_member(object, name, json_real(value));
}

json_t *with_readings(json_t *object, card_readings readings) {
    object = with_reading(object, "temperature", readings.temperature);
    object = with_reading(object, "memory_temperature", readings.memory_temperature);
    object = with_reading(object, "power", readings.power);
    return with_reading(object, "fan", readings.fan);
}
