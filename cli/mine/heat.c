/* Parses the limits on temperature, and compares each card's readings with them. */
#include "mine/heat.h"

#include "framework/arguments.h"
#include "mine/events.h"
#include "mine/workers.h"
#include "os/clock.h"

#include <stdlib.h>

#define DEFAULT_GAP_DEGREES 10.0
#define MAX_DEGREES 150.0
#define FIRST_READING_SECONDS 1.0
/* The operator is told of a card that has given no temperature for this long. */
#define SILENT_SECONDS 3.0
/* A paused card whose sensor has been silent for this long has cooled, and goes on. */
#define BLIND_PAUSE_SECONDS 60.0

static cmill_status read_limit(const invocation *use, const char *name, heat_limit *limit) {
    *limit = (heat_limit){INFINITY, INFINITY};
    const char *text = option_value(use, name);
    if (!text) return CMILL_OK;
    char *rest;
    limit->high = strtod(text, &rest);
    limit->low = *rest == ':' ? strtod(rest + 1, &rest) : limit->high - DEFAULT_GAP_DEGREES;
    if (!*rest && limit->low > 0 && limit->low < limit->high && limit->high <= MAX_DEGREES)
        return CMILL_OK;
    return FAIL_INPUT(use->error,
                      "%s " QUOTED_FORMAT
                      " is not valid; give HIGH or HIGH:LOW in degrees Celsius, "
                      "with 0 < LOW < HIGH <= 150, such as 80:65",
                      name, text);
}

cmill_status read_heat_limits(const invocation *use, heat_limits *limits) {
    TRY(read_limit(use, "--temp-limit", &limits->card));
    return read_limit(use, "--memory-temp-limit", &limits->memory);
}

static bool has_limits(const heat_limits *limits) {
    return isfinite(limits->card.high) || isfinite(limits->memory.high);
}

static void set_paused(worker *card, bool is_paused, card_readings readings, const char *why) {
    card->is_too_hot = is_paused;
    emit(card->miner, is_paused ? EVENT_WARNING : EVENT_INFO,
         is_paused ? "device_paused" : "device_resumed",
         with_readings(json_pack("{s:s}", "device", card->info.id), readings), "%s %s: %s",
         card->info.id, is_paused ? "is paused" : "goes on", why);
}

static void pause_if_hot(worker *card, card_readings readings, const char *part, double degrees,
                         heat_limit limit) {
    if (card->is_too_hot || !(degrees >= limit.high)) return;
    char why[128];
    snprintf(why, sizeof why, "%s is at %.0f C, and has to cool to %.0f C", part, degrees,
             limit.low);
    set_paused(card, true, readings, why);
}

/* Records a reading, which may be missing. Returns for how long a sensor that has a limit has been
 * silent. */
static double note_reading(struct sensor_history *sensor, double degrees, heat_limit limit) {
    const double now = monotonic_seconds();
    if (!isnan(degrees) || !isfinite(limit.high)) sensor->last_read = now;
    if (degrees >= limit.high) sensor->is_hot = true;
    if (degrees <= limit.low) sensor->is_hot = false;
    return now - sensor->last_read;
}

static void warn_of_silence(worker *card, bool lacks_card, bool lacks_memory) {
    if ((lacks_card || lacks_memory) && !card->lacks_temperature)
        emit(card->miner, EVENT_WARNING, "warning", NULL,
             "%s gives no %stemperature, so --%stemp-limit does not protect it", card->info.id,
             lacks_card ? "" : "memory ", lacks_card ? "" : "memory-");
    card->lacks_temperature = lacks_card || lacks_memory;
}

static void check_card(worker *card, const heat_limits *limits) {
    const card_readings readings = monitor_readings(card->monitor);
    struct sensor_history *own = &card->card_sensor, *memory = &card->memory_sensor;
    const double own_silence = note_reading(own, readings.temperature, limits->card);
    const double memory_silence = note_reading(memory, readings.memory_temperature, limits->memory);
    warn_of_silence(card, own_silence > SILENT_SECONDS, memory_silence > SILENT_SECONDS);
    pause_if_hot(card, readings, "it", readings.temperature, limits->card);
    pause_if_hot(card, readings, "its memory", readings.memory_temperature, limits->memory);
    if (!card->is_too_hot || readings.temperature > limits->card.low ||
        readings.memory_temperature > limits->memory.low)
        return;
    /* A sensor that still counts as hot here has given no reading. */
    if ((own->is_hot && own_silence < BLIND_PAUSE_SECONDS) ||
        (memory->is_hot && memory_silence < BLIND_PAUSE_SECONDS))
        return;
    set_paused(card, false, readings,
               own->is_hot || memory->is_hot ? "its sensor has been silent for a minute"
                                             : "it has cooled");
    own->is_hot = memory->is_hot = false;
}

void check_heat(miner *owner, const heat_limits *limits) {
    if (!has_limits(limits)) return;
    for (worker *each = owner->workers; each < owner->workers + owner->worker_count; each++)
        if (!each->info.isa) check_card(each, limits);
}

void start_heat_checks(miner *owner, const heat_limits *limits) {
    if (!has_limits(limits)) return;
    if (owner->worker_count == 1 && owner->workers->info.isa)
        emit(owner, EVENT_WARNING, "warning", NULL,
             "the limits on temperature apply only to cards, and only the CPU is mining");
    const double now = monotonic_seconds();
    for (worker *each = owner->workers; each < owner->workers + owner->worker_count; each++) {
        each->card_sensor.last_read = each->memory_sensor.last_read = now;
        monitor_await(each->monitor, now + FIRST_READING_SECONDS);
    }
    check_heat(owner, limits);
}
