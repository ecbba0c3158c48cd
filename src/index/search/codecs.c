/* Chooses the scale at which centroids and weights are rounded to bytes, and fills in codecs. */
#include "index/search/codecs.h"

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
static double largest_scale(const codec_source *source) {
    double longest = 0;
    for (size_t code = 0; code < source->centroid_count; code++)
        longest = fmax(longest,
                       cmill_row_length(source->centroids + code * source->width, source->width));
    const double largest =
        (double)cmill_largest_magnitude(source->centroids, source->centroid_count * source->width) +
        cmill_largest_magnitude(source->weights, source->codec_count << source->nbits);
    return fmin(CENTROID_LENGTH / fmax(longest, SHORTEST_TOKEN),
                (INT8_MAX - 1.1) / fmax(largest, SHORTEST_TOKEN));
}

/* A few weights serve every element, so it pays to give up a little scale for one at which they are
 * close to whole numbers. This returns the scale with the least error relative to itself. */
static float choose_scale(const codec_source *source, const token_codec *codecs) {
    enum { TRIALS = 40 };
    const double largest = largest_scale(source);
    float best = 0;
    double least_error = INFINITY;
    for (int trial = 0; trial < TRIALS; trial++) {
        const double share = 1 - 0.005 * trial;
        const float scale = (float)(largest * share);
        double error = 0;
        for (size_t i = 0; i < source->codec_count; i++)
            error +=
                (ROUNDING_VARIANCE + weights_variance(&codecs[i].table, scale)) / (share * share);
        if (error < least_error) {
            least_error = error;
            best = scale;
        }
    }
    return best;
}

static void round_centroids(const codec_source *source, float scale, int8_t *restrict bytes) {
    const size_t width = source->width, stride = byte_stride(width);
    for (size_t code = 0; code < source->centroid_count; code++) {
        const float *centroid = source->centroids + code * width;
        for (size_t i = 0; i < width; i++)
            bytes[code * stride + i] = (int8_t)round_to_integer(centroid[i] * scale);
    }
}

static void round_weights(token_codec *codec, float scale) {
    const unpacker *table = &codec->table;
    byte_decoder *decoder = &codec->bytes;
    for (size_t i = 0; i < 256 * 8 / table->nbits; i++)
        decoder->by_byte[i] = (int8_t)round_to_integer(table->weights[i] * scale);
    for (size_t bits = 0; bits < min_u64((size_t)1 << table->nbits, 16); bits++)
        decoder->by_bits[bits] = (uint8_t)round_to_integer(weight_of_bits(table, bits) * scale);
    decoder->variance = (float)(ROUNDING_VARIANCE + weights_variance(table, scale));
}

cmill_status cmill_codecs_make(codec_set *set, codec_source source, cmill_error *error) {
    const size_t codecs_size = round_up(source.codec_count * sizeof(token_codec), CACHE_LINE);
    TRY(cmill_pages_reserve(&set->memory,
                            codecs_size + byte_table_size(source.centroid_count, source.width),
                            "the table of centroids", error));
    set->codecs = (void *)set->memory.data;
    int8_t *bytes = (int8_t *)set->memory.data + codecs_size;
    for (size_t i = 0; i < source.codec_count; i++) {
        token_codec *codec = &set->codecs[i];
        *codec = (token_codec){.centroids = source.centroids,
                               .centroid_count = source.centroid_count,
                               .code_size = source.code_size,
                               .bytes = {.centroids = bytes, .stride = byte_stride(source.width)}};
        cmill_unpacker_fill(&codec->table, source.nbits, source.weights + (i << source.nbits));
    }
    set->scale = choose_scale(&source, set->codecs);
    round_centroids(&source, set->scale, bytes);
    for (size_t i = 0; i < source.codec_count; i++) round_weights(&set->codecs[i], set->scale);
    return CMILL_OK;
}

/* Returns whether most of the weights are so small that a whole row of one would be too short. */
static bool has_short_residuals(const codec_set *set, size_t width) {
    const unpacker *table = &set->codecs->table;
    const size_t count = (size_t)1 << table->nbits;
    size_t short_count = 0;
    for (size_t bits = 0; bits < count; bits++) {
        const float weight = fabsf(weight_of_bits(table, bits));
        if (weight * sqrt((double)width) * set->scale < (double)MIN_ROUNDED_LENGTH) short_count++;
    }
    return short_count > count / 2;
}

bool cmill_codecs_are_too_coarse(const codec_set *set, size_t width, const uint32_t *codes,
                                 size_t count) {
    size_t short_count = 0;
    for (size_t i = 0; i < count; i++) {
        const float *centroid = set->codecs->centroids + codes[i] * width;
        if (cmill_row_length(centroid, width) * set->scale < (double)MIN_ROUNDED_LENGTH)
            short_count++;
    }
    return short_count > count / 2 && has_short_residuals(set, width);
}
