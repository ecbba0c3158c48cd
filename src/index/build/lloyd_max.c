/* Fits a Lloyd-Max quantiser to a histogram of the values. The histogram is of integers, so it is
 * the same in any order, and every rank then makes the same buckets from it. */
#include "index/build/lloyd_max.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* The bins are evenly spaced between plus and minus the largest magnitude, with the middle one
     * at zero. The narrowest of 256 buckets is some tens of bins wide. */
    MIDDLE_BIN = 1 << 14,
    BINS = 2 * MIDDLE_BIN + 1,
    MAX_BUCKETS = 256,
    /* The iteration ends long before this, when no cutoff moves by a whole bin. */
    MAX_ITERATIONS = 10000,
    VALUES_PER_READ = 8192,
};

typedef struct {
    /* Element i of each is a sum over the values in the bins before bin i: of 1, of the bin's
     * number, and of its square. At first, counts[i + 1] is of bin i alone. */
    uint64_t counts[BINS + 1], sums[BINS + 1], squares[BINS + 1];
    uint32_t largest; /* the bits of the largest finite magnitude */
    double bins_per_unit;

    size_t bucket_count;
    size_t starts[MAX_BUCKETS + 1]; /* each bucket's first bin, and then the end; none is empty */
    float buffer[VALUES_PER_READ];
} histogram;

/* ---- Counting ---- */

static void note_largest(histogram *self, size_t count) {
    const uint32_t infinity = 0x7f800000;
    uint32_t largest = self->largest;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &self->buffer[i], sizeof bits);
        bits &= INT32_MAX;
        if (bits > largest && bits < infinity) largest = bits;
    }
    self->largest = largest;
}

/* A value that is not finite is counted as zero. */
static void count_values(histogram *self, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const double place = self->buffer[i] * self->bins_per_unit + ((double)MIDDLE_BIN + 0.5);
        const int bin = place >= 0 && place < (double)BINS ? (int)place : MIDDLE_BIN;
        self->counts[bin + 1]++;
    }
}

/* `done` is the progress before this pass. */
static cmill_status visit_values(api_call *call, histogram *self, const spill *values, uint64_t own,
                                 uint64_t done, void (*visit)(histogram *self, size_t count)) {
    for (uint64_t first = 0; first < own; first += VALUES_PER_READ) {
        const size_t count = min_u64(VALUES_PER_READ, own - first);
        TRY(cmill_call_report(call, done + first));
        TRY(cmill_spill_read(values, self->buffer, count * sizeof(float), first * sizeof(float),
                             call->error));
        visit(self, count);
    }
    return CMILL_OK;
}

static cmill_status fill_histogram(api_call *call, histogram *self, const spill *values,
                                   uint64_t own) {
    cmill_call_begin_stage(call, "finding buckets", "values", 2 * own);
    TRY(visit_values(call, self, values, own, 0, note_largest));
    uint64_t complement = UINT32_MAX - self->largest;
    TRY(cmill_ranks_allreduce(call, &complement, 1, REDUCE_MIN));
    self->largest = (uint32_t)(UINT32_MAX - complement);
    float largest;
    memcpy(&largest, &self->largest, sizeof largest);
    self->bins_per_unit = largest > 0 ? (double)MIDDLE_BIN / (double)largest : 1;

    TRY(visit_values(call, self, values, own, own, count_values));
    TRY(cmill_ranks_allreduce(call, self->counts, COUNT_OF(self->counts), REDUCE_SUM));
    for (uint64_t bin = 0; bin < BINS; bin++) {
        const uint64_t count = self->counts[bin + 1];
        self->counts[bin + 1] = self->counts[bin] + count;
        self->sums[bin + 1] = self->sums[bin] + count * bin;
        self->squares[bin + 1] = self->squares[bin] + count * bin * bin;
    }
    return CMILL_OK;
}

/* ---- Fitting ---- */

/* The mean and the error are in bins. */
static double mean_of(const histogram *self, size_t bucket) {
    const size_t first = self->starts[bucket], end = self->starts[bucket + 1];
    return (double)(self->sums[end] - self->sums[first]) /
           (double)(self->counts[end] - self->counts[first]);
}

static double squared_error_of(const histogram *self, size_t bucket) {
    const size_t first = self->starts[bucket], end = self->starts[bucket + 1];
    return (double)(self->squares[end] - self->squares[first]) -
           mean_of(self, bucket) * (double)(self->sums[end] - self->sums[first]);
}

/* Returns whether a cut before `bin` leaves some values on both sides, between `first` and `end`.
 */
static bool divides_values(const histogram *self, size_t first, size_t bin, size_t end) {
    return self->counts[first] < self->counts[bin] && self->counts[bin] < self->counts[end];
}

/* Splits the bucket with the largest error at its mean. Returns false if none can be split, because
 * each has all its values in one bin. */
static bool split_worst_bucket(histogram *self) {
    size_t worst = 0, worst_cut = 0;
    double largest_error = -INFINITY;
    for (size_t bucket = 0; bucket < self->bucket_count; bucket++) {
        const size_t cut = (size_t)mean_of(self, bucket) + 1;
        const double error = squared_error_of(self, bucket);
        if (error <= largest_error ||
            !divides_values(self, self->starts[bucket], cut, self->starts[bucket + 1]))
            continue;
        worst = bucket;
        worst_cut = cut;
        largest_error = error;
    }
    if (worst_cut == 0) return false;
    memmove(self->starts + worst + 2, self->starts + worst + 1,
            (self->bucket_count - worst) * sizeof *self->starts);
    self->starts[worst + 1] = worst_cut;
    self->bucket_count++;
    return true;
}

/* Moves each cut halfway between the means on its two sides. Returns whether any has moved. */
static bool move_cuts(histogram *self) {
    bool has_moved = false;
    for (size_t i = 1; i < self->bucket_count; i++) {
        const size_t cut = (size_t)((mean_of(self, i - 1) + mean_of(self, i)) / 2) + 1;
        if (cut == self->starts[i] ||
            !divides_values(self, self->starts[i - 1], cut, self->starts[i + 1]))
            continue;
        self->starts[i] = cut;
        has_moved = true;
    }
    return has_moved;
}

/* Lloyd's iteration moves cuts only slowly over any distance, so it needs a good start. Splitting
 * the worst bucket gives one: it leaves all with about the same error, as the best quantiser has
 * them. */
static void fit(histogram *self, cmill_plaid_buckets *buckets) {
    const size_t wanted = (size_t)1 << buckets->nbits;
    self->bucket_count = 1;
    self->starts[1] = BINS;
    while (self->bucket_count < wanted)
        if (!split_worst_bucket(self)) break;
    for (size_t i = 0; i < MAX_ITERATIONS; i++)
        if (!move_cuts(self)) break;
    /* If the values are too few to fill the buckets, the last weight is repeated. */
    for (size_t i = 0; i < wanted; i++) {
        const double mean = mean_of(self, min_u64(i, self->bucket_count - 1));
        buckets->weights[i] = (float)((mean - (double)MIDDLE_BIN) / self->bins_per_unit);
    }
    for (size_t i = 0; i + 1 < wanted; i++)
        buckets->cutoffs[i] = (float)(((double)buckets->weights[i] + buckets->weights[i + 1]) / 2);
}

cmill_status cmill_fit_buckets(api_call *call, const spill *values, uint64_t own,
                               cmill_plaid_buckets *buckets) {
    histogram *self = calloc(1, sizeof *self);
    if (!self) return FAIL_MEMORY(call->error, "the buckets");
    const cmill_status status = fill_histogram(call, self, values, own);
    if (status == CMILL_OK) fit(self, buckets);
    free(self);
    return status;
}
