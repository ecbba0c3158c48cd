/* Generates token vectors, so that the kit need not carry any data. */
#include "trials.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WORD_BITS = 15, WORDS = 1 << WORD_BITS };

/* A token is the sum of three random vectors with these weights: one that all tokens share, one for
 * its word, and one of its own. */
#define SHARED_WEIGHT 0.5F
#define WORD_WEIGHT 1.0F
#define OWN_WEIGHT 0.5F

static void add_random_vector(float *row, float weight, uint64_t *seed) {
    for (size_t first = 0; first < TOKEN_WIDTH; first += sizeof(uint64_t)) {
        uint64_t bytes = next_random(seed);
        for (size_t i = first; i < first + sizeof(uint64_t); i++) {
            row[i] += weight * ((float)(bytes & 0xff) - 127.5F);
            bytes >>= 8;
        }
    }
}

/* Cuts a value of magnitude 1 or less to one that float16 holds, and gives its float16 bits. */
static uint16_t cut_to_half(float *value) {
    enum { DROPPED_BITS = 13, EXPONENT_SHIFT = (127 - 15) << 10 };
    if (fabsf(*value) < 0x1p-14F) {
        *value = 0;
        return 0;
    }
    uint32_t bits;
    memcpy(&bits, value, sizeof bits);
    bits = bits >> DROPPED_BITS << DROPPED_BITS;
    memcpy(value, &bits, sizeof bits);
    return (uint16_t)((bits >> 16 & 0x8000) |
                      (((bits & INT32_MAX) >> DROPPED_BITS) - EXPONENT_SHIFT));
}

static float *make_words(void) {
    float *words = allocate((size_t)WORDS * TOKEN_WIDTH * sizeof *words);
    uint64_t seed = 1;
    for (size_t word = 0; word < WORDS; word++) {
        add_random_vector(words + word * TOKEN_WIDTH, SHARED_WEIGHT, &(uint64_t){0});
        add_random_vector(words + word * TOKEN_WIDTH, WORD_WEIGHT, &seed);
    }
    return words;
}

/* Word n is drawn about 1/n times as often as the first, as Zipf's law has it. */
static size_t draw_word(uint64_t *seed) {
    const uint64_t first = (uint64_t)1 << random_below(seed, WORD_BITS);
    return first + random_below(seed, first);
}

cmill_matrix make_tokens(uint64_t rows, cmill_type type, uint64_t seed) {
    const size_t row_size = TOKEN_WIDTH * (type == CMILL_F16 ? sizeof(uint16_t) : sizeof(float));
    uint8_t *data = allocate(rows * row_size);
    float *words = make_words();
    seed = next_random(&seed);
    for (uint64_t row = 0; row < rows; row++) {
        float token[TOKEN_WIDTH], square = 0;
        uint16_t halves[TOKEN_WIDTH];
        memcpy(token, words + draw_word(&seed) * TOKEN_WIDTH, sizeof token);
        add_random_vector(token, OWN_WEIGHT, &seed);
        for (size_t i = 0; i < TOKEN_WIDTH; i++) square += token[i] * token[i];
        const float scale = 1 / sqrtf(square);
        for (size_t i = 0; i < TOKEN_WIDTH; i++) {
            token[i] *= scale;
            halves[i] = cut_to_half(&token[i]);
        }
        memcpy(data + row * row_size, type == CMILL_F16 ? (void *)halves : (void *)token, row_size);
    }
    free(words);
    return (cmill_matrix){.struct_size = sizeof(cmill_matrix),
                          .data = data,
                          .rows = rows,
                          .columns = TOKEN_WIDTH,
                          .type = type};
}
