/* Finds quantiles by radix selection. Each float has a 32-bit key that sorts as it does, and each
 * pass over the values finds one more byte of the key of every value that is sought. */
#include "index/build/quantiles.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SOUGHT = 2 * MAX_QUANTILE_PARTS, VALUES_PER_READ = 8192, DIGITS = 256, HASH_BITS = 16 };

typedef struct {
    /* For each value that is sought, these are the leading bytes of its key so far, and its place
     * in order among the values whose keys start with those bytes. */
    size_t sought;
    uint32_t prefixes[MAX_SOUGHT], places[MAX_SOUGHT];

    /* In a pass, each distinct prefix is a group, which is found through a hash table. `counts`
     * says how often each byte follows the group's prefix. */
    size_t group_count;
    uint32_t group_prefixes[MAX_SOUGHT];
    uint16_t slots[1 << HASH_BITS]; /* a group's number plus one, or 0 */
    _Alignas(uint64_t) uint32_t counts[MAX_SOUGHT][DIGITS];
    uint32_t buffer[VALUES_PER_READ];
} selection;

/* Turns the bits of a float into a key. Keys sort in the same order as their floats. */
static uint32_t key_of(uint32_t bits) {
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

static double value_of(uint32_t key) {
    const uint32_t bits = key >> 31 ? key & INT32_MAX : ~key;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Returns the slot of the hash table that holds this prefix, or the empty one where it belongs. */
static uint16_t *slot_of(selection *self, uint32_t prefix) {
    uint32_t at = prefix * 0x9e3779b1 >> (32 - HASH_BITS);
    while (self->slots[at] && self->group_prefixes[self->slots[at] - 1] != prefix)
        at = (at + 1) % COUNT_OF(self->slots);
    return &self->slots[at];
}

static void form_groups(selection *self) {
    memset(self->slots, 0, sizeof self->slots);
    uint16_t groups = 0;
    for (size_t i = 0; i < self->sought; i++) {
        uint16_t *slot = slot_of(self, self->prefixes[i]);
        if (*slot) continue;
        self->group_prefixes[groups] = self->prefixes[i];
        memset(self->counts[groups], 0, sizeof *self->counts);
        groups++;
        *slot = groups;
    }
    self->group_count = groups;
}

static void count_digits(selection *self, size_t count, unsigned shift) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t leading = key_of(self->buffer[i]) >> shift;
        const size_t slot = *slot_of(self, leading / DIGITS);
        if (slot) self->counts[slot - 1][leading % DIGITS]++;
    }
}

static void extend_prefixes(selection *self) {
    for (size_t i = 0; i < self->sought; i++) {
        const uint32_t *counts = self->counts[*slot_of(self, self->prefixes[i]) - 1];
        uint32_t digit = 0;
        for (; digit + 1 < DIGITS && self->places[i] >= counts[digit]; digit++)
            self->places[i] -= counts[digit];
        self->prefixes[i] = self->prefixes[i] * DIGITS + digit;
    }
}

static cmill_status select_values(api_call *call, selection *self, const spill *values,
                                  uint64_t count) {
    cmill_call_begin_stage(call, "finding buckets", "values", sizeof(float) * count);
    for (unsigned pass = 0; pass < sizeof(float); pass++) {
        form_groups(self);
        for (uint64_t first = 0; first < count; first += VALUES_PER_READ) {
            const size_t taken = min_u64(VALUES_PER_READ, count - first);
            TRY(cmill_call_report(call, pass * count + first));
            TRY(cmill_spill_read(values, self->buffer, taken * sizeof(float), first * sizeof(float),
                                 call->error));
            count_digits(self, taken, 24 - 8 * pass);
        }
        /* Two counts are summed in each 64-bit word, which is safe because no sum passes 32 bits.
         */
        TRY(cmill_ranks_allreduce(call, self->counts, self->group_count * DIGITS / 2, REDUCE_SUM));
        extend_prefixes(self);
    }
    return CMILL_OK;
}

cmill_status cmill_find_quantiles(api_call *call, const spill *values, uint64_t own, uint64_t count,
                                  size_t parts, float *quantiles) {
    selection *self = calloc(1, sizeof *self);
    if (!self) return FAIL_MEMORY(call->error, "the buckets");
    for (size_t i = 1; i < parts; i++) {
        self->places[self->sought++] = (uint32_t)(i * (count - 1) / parts);
        self->places[self->sought++] = (uint32_t)divide_up(i * (count - 1), parts);
    }
    const cmill_status status = select_values(call, self, values, own);
    for (size_t i = 1; i < parts; i++) {
        const double below = value_of(self->prefixes[2 * i - 2]),
                     above = value_of(self->prefixes[2 * i - 1]);
        const double fraction = (double)(i * (count - 1) % parts) / (double)parts;
        quantiles[i - 1] = (float)(below + (above - below) * fraction);
    }
    free(self);
    return status;
}
