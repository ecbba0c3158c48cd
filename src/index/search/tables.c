/* Makes the tables of bytes that tables.h describes. */
#include "index/search/tables.h"

#include "index/tokens.h"

#include <math.h>

/* A rounded centroid has at most this Euclidean length. A decoded token may then be an eighth
 * longer than the longest centroid before the kernel has to shorten it. */
#define CENTROID_LENGTH 200.0

/* All centroids and weights share one scale, so a single huge one leaves the others few digits.
 * Rounded tokens should have at least this length: with 20 a test collection lost 4% of its hits,
 * and with 67 none. An index of unit vectors always reaches it, since an element plus a weight is
 * at most 3 there, which gives a scale above 33. */
enum { MIN_ROUNDED_LENGTH = 32 };

/* ---- The decoder ---- */

/* Returns the weight of an element with these bits, as they lie in a packed byte. */
static float weight_of_bits(const unpacker *table, size_t bits) {
    const size_t per_byte = 8 / table->nbits;
    return table->weights[bits * per_byte + per_byte - 1];
}

/* Returns the mean square of the weights' rounding errors, at this scale. */
static double weights_variance(const unpacker *table, float scale) {
    const size_t count = (size_t)1 << table->nbits;
    double sum = 0;
    for (size_t bits = 0; bits < count; bits++) {
        const float scaled = weight_of_bits(table, bits) * scale;
        const double error = (double)scaled - round_to_integer(scaled);
        sum += error * error;
    }
    return sum / (double)count;
}

/* Returns the largest scale at which the centroids keep their length, and a rounded element plus a
 * rounded weight fits in a byte. */
static double largest_scale(const stored_index *index) {
    double longest = 0;
    for (size_t code = 0; code < index->centroid_count; code++)
        longest = fmax(longest, cmill_row_length(index_centroid(index, code), index->width));
    const double largest =
        (double)cmill_largest_magnitude(index_centroid(index, 0),
                                        index->centroid_count * index->width) +
        cmill_largest_magnitude(index->table.weights, 256 * 8 / index->table.nbits);
    return fmin(CENTROID_LENGTH / fmax(longest, SHORTEST_TOKEN),
                (INT8_MAX - 1.1) / fmax(largest, SHORTEST_TOKEN));
}

/* A few weights serve every element, so it pays to give up a little scale for one at which they are
 * close to whole numbers. This returns the scale with the least error relative to itself. */
static float choose_scale(const stored_index *index) {
    enum { TRIALS = 40 };
    const double largest = largest_scale(index);
    float best = 0;
    double least_error = INFINITY;
    for (int trial = 0; trial < TRIALS; trial++) {
        const double share = 1 - 0.005 * trial;
        const float scale = (float)(largest * share);
        const double error =
            (ROUNDING_VARIANCE + weights_variance(&index->table, scale)) / (share * share);
        if (error < least_error) {
            least_error = error;
            best = scale;
        }
    }
    return best;
}

static void fill_decoder(search_tables *self, const stored_index *index, float scale,
                         int8_t *restrict bytes) {
    const unpacker *table = &index->table;
    const size_t width = index->width, stride = byte_stride(width);
    for (size_t code = 0; code < index->centroid_count; code++) {
        const float *centroid = index_centroid(index, code);
        for (size_t i = 0; i < width; i++)
            bytes[code * stride + i] = (int8_t)round_to_integer(centroid[i] * scale);
    }
    byte_decoder *decoder = &self->decoder;
    decoder->centroids = bytes;
    decoder->stride = stride;
    for (size_t i = 0; i < 256 * 8 / table->nbits; i++)
        decoder->by_byte[i] = (int8_t)round_to_integer(table->weights[i] * scale);
    for (size_t bits = 0; bits < min_u64((size_t)1 << table->nbits, 16); bits++)
        decoder->by_bits[bits] = (uint8_t)round_to_integer(weight_of_bits(table, bits) * scale);
    self->element_variance = (float)(ROUNDING_VARIANCE + weights_variance(table, scale));
}

/* Returns whether most of the centroids that have documents are too short at this scale. */
static bool has_short_centroids(const search_tables *self, const stored_index *index, float scale) {
    size_t short_count = 0;
    for (size_t row = 0; row < self->row_count; row++) {
        const float *centroid = index_centroid(index, self->codes[row]);
        if (cmill_row_length(centroid, index->width) * scale < (double)MIN_ROUNDED_LENGTH)
            short_count++;
    }
    return short_count > self->row_count / 2;
}

/* Returns whether most of the weights are so small that a whole row of one would be too short. */
static bool has_short_residuals(const stored_index *index, float scale) {
    const size_t count = (size_t)1 << index->table.nbits;
    size_t short_count = 0;
    for (size_t bits = 0; bits < count; bits++) {
        const float weight = fabsf(weight_of_bits(&index->table, bits));
        if (weight * sqrt((double)index->width) * scale < (double)MIN_ROUNDED_LENGTH) short_count++;
    }
    return short_count > count / 2;
}

/* ---- All the tables ---- */

typedef struct {
    int8_t *centroids;
    float *scratch;
} other_arrays;

static uint64_t lay_out(search_tables *self, other_arrays *others, const stored_index *index) {
    const size_t count = index->centroid_count, width = index->width;
    carver memory = {self->memory.data, 0};
    others->centroids = carve(&memory, byte_table_size(count, width));
    others->scratch = carve(&memory, 2 * width * sizeof(float));
    self->rows = carve(&memory, byte_table_size(count, width));
    self->codes = carve(&memory, count * sizeof(uint32_t));
    return memory.size;
}

cmill_status cmill_search_tables_make(api_call *call, const stored_index *index,
                                      size_t max_ungrouped, search_tables *tables) {
    tables->kernel = pick_kernel(cmill_search_builds, call->context->features);
    other_arrays others;
    TRY(cmill_pages_reserve(&tables->memory, lay_out(tables, &others, index),
                            "the table of centroids", call->error));
    lay_out(tables, &others, index);
    const float scale = choose_scale(index);
    fill_decoder(tables, index, scale, others.centroids);

    for (uint32_t code = 0; code < index->centroid_count; code++)
        if (index->list_starts[code] < index->list_starts[code + 1])
            tables->codes[tables->row_count++] = code;
    tables->is_too_coarse =
        has_short_centroids(tables, index, scale) && has_short_residuals(index, scale);
    /* A query scores every group's mean and then the members of a fixed number of groups. With this
     * many groups, both costs grow as the square root of the number of centroids. */
    if (tables->row_count > max_ungrouped)
        TRY(cmill_group_centroids(call, tables->kernel, index, tables->codes, tables->row_count,
                                  (size_t)(4 * sqrt((double)tables->row_count)), &tables->groups));
    const chosen_rows rows = {.table = index_centroid(index, 0),
                              .width = index->width,
                              .numbers = tables->codes,
                              .count = tables->row_count};
    cmill_round_rows(tables->kernel, rows, others.scratch, tables->rows);
    return CMILL_OK;
}

void cmill_search_tables_release(search_tables *tables) {
    cmill_centroid_groups_release(&tables->groups);
    cmill_pages_release(&tables->memory);
}
