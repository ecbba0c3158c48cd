/* The table of GPU settings, with their ranges and defaults, and the parser for a list of them. */
#include "gpu/tuning.h"

#include "gpu/backend.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SETTING(member, lowest, highest, initial)                                                  \
    {                                                                                              \
        .name = #member, .offset = offsetof(gpu_tuning, member), .min = (lowest),                  \
        .max = (highest), .default_value = (initial)                                               \
    }

static const struct setting {
    const char *name;
    size_t offset;
    uint64_t min, max, default_value;
} settings[] = {
    SETTING(group, SMALLEST_GROUP, LARGEST_GROUP, LARGEST_GROUP),
    SETTING(launch, 1, INT32_MAX, INT32_MAX),
    SETTING(piece, 1, INT32_MAX, INT32_MAX),
    SETTING(shard, 1, (uint64_t)1 << 35, (uint64_t)1 << 35),
    SETTING(winners, 2, 65536, 1023),
    SETTING(upload, 0, 1, 0),
    SETTING(ring, 0, 1, 1),
    SETTING(sgemm, 0, 1, 0),
    SETTING(tensor, 0, 1, 1),
    SETTING(fetch, 0, 128, 0),
    SETTING(launch_ms, 1, 1000, 20),
    SETTING(start_ms, 0, INT32_MAX, 1000),
    /* The timeout must outlast the driver's compiler, which takes seconds on a slow machine. */
    SETTING(timeout_ms, 1, INT32_MAX, 60000),
};

static uint64_t *value_of(gpu_tuning *tuning, const struct setting *setting) {
    return (uint64_t *)(void *)((char *)tuning + setting->offset);
}

static cmill_status parse_setting(gpu_tuning *tuning, const char *text, size_t length,
                                  cmill_error *error) {
    const size_t name_length = strcspn(text, "=,");
    for (const struct setting *each = settings; each < settings + COUNT_OF(settings); each++) {
        if (strlen(each->name) != name_length || strncmp(text, each->name, name_length) != 0)
            continue;
        const char *digits = text + min_u64(name_length + 1, length);
        const size_t count = strspn(digits, "0123456789");
        const uint64_t value = strtoull(digits, NULL, 10);
        if (count == 0 || digits + count != text + length || value < each->min || value > each->max)
            return FAIL_INPUT(error, "%s needs a whole number from %" PRIu64 " to %" PRIu64,
                              each->name, each->min, each->max);
        *value_of(tuning, each) = value;
        return CMILL_OK;
    }
    return FAIL_INPUT(error,
                      "unknown setting '%.*s'; give group, launch, piece, shard, winners, upload, "
                      "ring, sgemm, tensor, fetch, launch_ms, start_ms or timeout_ms",
                      (int)min_u64(name_length, 100), text);
}

cmill_status cmill_tuning_parse(gpu_tuning *tuning, const char *list, cmill_error *error) {
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        *value_of(tuning, &settings[i]) = settings[i].default_value;
    list += strspn(list, ", ");
    while (*list) {
        const size_t length = strcspn(list, ",");
        TRY(parse_setting(tuning, list, length, error));
        list += length;
        list += strspn(list, ", ");
    }
    if (tuning->group & (tuning->group - 1)) return FAIL_INPUT(error, "group needs 64, 128 or 256");
    if (tuning->fetch % 32 != 0 || tuning->fetch == 96)
        return FAIL_INPUT(error, "fetch needs 32, 64 or 128, or 0 for the driver's choice");
    return CMILL_OK;
}
