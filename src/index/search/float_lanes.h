/* The part of the search's kernel that works in float32: scoring centroids, and scoring documents
 * exactly. kernel.h describes the functions. */
#ifndef CMILL_INDEX_SEARCH_FLOAT_LANES_H
#define CMILL_INDEX_SEARCH_FLOAT_LANES_H

#include "index/search/kernel_types.h"
#include "simd/lanes.h"

#include <math.h>

/* A tile is the products of TILE_TOKENS rows with one panel of the query, and its sums take three
 * quarters of the registers. The panel sizes divide 32, which is the usual length of a query. */
#define PANEL_VECTORS ((size_t)(VECTOR_REGISTERS == 32 && VECTOR_BYTES == 16 ? 4 : 2))
#define PANEL_TOKENS (PANEL_VECTORS * LANES32)
#define TILE_TOKENS (VECTOR_REGISTERS * 3 / 4 / PANEL_VECTORS)

typedef struct {
    f32v sums[TILE_TOKENS][PANEL_VECTORS];
} tile_products;

/* Multiplies TILE_TOKENS rows, which lie `stride` floats apart, with one panel. */
ALWAYS_INLINE tile_products multiply_tile(const float *rows, size_t stride, const float *panel,
                                          size_t width) {
    tile_products tile = {0};
    const float *const end = rows + width;
    do {
        UNROLL
        for (size_t r = 0; r < TILE_TOKENS; r++) {
            const f32v element = f32v_splat(rows[r * stride]);
            UNROLL
            for (size_t v = 0; v < PANEL_VECTORS; v++)
                tile.sums[r][v] =
                    f32v_multiply_add(f32v_load(panel + v * LANES32), element, tile.sums[r][v]);
        }
        panel += PANEL_TOKENS;
        rows++;
    } while (rows < end);
    return tile;
}

/* ---- Centroids ---- */

NEVER_INLINE void store_products(float *scores, size_t scores_stride, const float *rows,
                                 size_t stride, const float *panel, size_t width) {
    const tile_products tile = multiply_tile(rows, stride, panel, width);
    UNROLL
    for (size_t k = 0; k < TILE_TOKENS * PANEL_VECTORS; k++)
        f32v_store(scores + k / PANEL_VECTORS * scores_stride + k % PANEL_VECTORS * LANES32,
                   tile.sums[k / PANEL_VECTORS][k % PANEL_VECTORS]);
}

static void score_centroids(const search_corpus *corpus, query_tokens block, float *scores) {
    const size_t width = corpus->width, count = corpus->centroid_count;
    const size_t in_tiles = count / TILE_TOKENS * TILE_TOKENS, stride = block.padded_count;
    for (size_t code = 0; code < in_tiles; code += TILE_TOKENS)
        for (size_t token = 0; token < stride; token += PANEL_TOKENS)
            store_products(scores + code * stride + token, stride, corpus_centroid(corpus, code),
                           width, block.panels + token * width, width);
    /* Leftover centroids go one at a time, with a stride of 0. */
    for (size_t code = in_tiles; code < count; code++)
        for (size_t token = 0; token < stride; token += PANEL_TOKENS)
            store_products(scores + code * stride + token, 0, corpus_centroid(corpus, code), 0,
                           block.panels + token * width, width);
}

static void probe(const search_corpus *corpus, query_tokens block, const float *scores,
                  shortlist *lists) {
    float floors[FLOAT_BLOCK_TOKENS];
    for (size_t token = 0; token < FLOAT_BLOCK_TOKENS; token++)
        floors[token] = token < block.count ? -INFINITY : INFINITY;
    const uint64_t *starts = corpus->list_sets->starts;
    for (size_t code = 0; code < corpus->centroid_count; code++, scores += block.padded_count) {
        if (starts[code] == starts[code + 1]) continue;
        for (size_t first = 0; first < block.count; first += LANES32)
            for (uint32_t lanes =
                     f32v_at_least(f32v_load(scores + first), f32v_load(floors + first));
                 lanes; lanes &= lanes - 1) {
                const size_t token = first + (size_t)__builtin_ctz(lanes);
                shortlist *list = &lists[token];
                shortlist_offer(list, (scored_id){scores[token], (uint32_t)code});
                if (list->count == list->capacity) floors[token] = list->items[0].score;
            }
    }
}

ALWAYS_INLINE void find_best_centroids(float *best, const float *scores, size_t stride,
                                       token_span document, size_t vectors) {
    f32v highest[2 * PANEL_VECTORS];
    UNROLL
    for (size_t v = 0; v < vectors; v++) highest[v] = f32v_splat(-INFINITY);
    for (uint64_t token = 0; token < document.count; token++) {
        const float *row = scores + code_of(document, token) * stride;
        UNROLL
        for (size_t v = 0; v < vectors; v++)
            highest[v] = f32v_max(highest[v], f32v_load(row + v * LANES32));
    }
    UNROLL
    for (size_t v = 0; v < vectors; v++) f32v_store(best + v * LANES32, highest[v]);
}

static float rough_score(query_tokens block, const float *scores, token_span document) {
    float best[FLOAT_BLOCK_TOKENS];
    for (size_t first = 0; first < block.count; first += 2 * PANEL_TOKENS) {
        if (block.count - first > PANEL_TOKENS)
            find_best_centroids(best + first, scores + first, block.padded_count, document,
                                2 * PANEL_VECTORS);
        else
            find_best_centroids(best + first, scores + first, block.padded_count, document,
                                PANEL_VECTORS);
    }
    return sum_in_order(best, block.count);
}

/* ---- Decoded tokens ---- */

ALWAYS_INLINE void unpack_as(float *restrict to, const float *weights, const uint8_t *packed,
                             size_t size, size_t per_byte) {
    UNROLL_BY(8)
    for (size_t i = 0; i < size; i++)
        memcpy(to + i * per_byte, weights + packed[i] * per_byte, per_byte * sizeof *to);
}

static void unpack(float *to, const unpacker *table, const uint8_t *packed, size_t size) {
    switch (table->nbits) {
    case 1: unpack_as(to, table->weights, packed, size, 8); break;
    case 2: unpack_as(to, table->weights, packed, size, 4); break;
    case 4: unpack_as(to, table->weights, packed, size, 2); break;
    default: unpack_as(to, table->weights, packed, size, 1); break;
    }
}

#define STEP (2 * LANES32)

/* Adds a centroid to a token's bucket weights, and returns the square of the sum's length. If
 * `table` is NULL, the weights are in the row already. Otherwise they are looked up from `packed`,
 * and the width must be a multiple of STEP. */
ALWAYS_INLINE float add_centroid(float *restrict row, const float *centroid, size_t width,
                                 const unpacker *table, const uint8_t *packed) {
    f32v squares[2] = {0};
    size_t i = 0;
    for (; i + STEP <= width; i += STEP) {
        UNROLL
        for (size_t k = 0; k < 2; k++) {
            const size_t at = i + k * LANES32;
#ifdef LOOK_UP_NIBBLES
            const f32v weights =
                table ? f32v_look_up_nibbles(table->by_bits, packed + at / 2) : f32v_load(row + at);
#else
            (void)table;
            (void)packed;
            const f32v weights = f32v_load(row + at);
#endif
            const f32v sum = weights + f32v_load(centroid + at);
            f32v_store(row + at, sum);
            squares[k] = f32v_multiply_add(sum, sum, squares[k]);
        }
    }
    float square = f32v_sum(squares[0] + squares[1]);
    for (; i < width; i++) {
        row[i] += centroid[i];
        square += row[i] * row[i];
    }
    return square;
}

/* Fills a tile with the tokens from `first` on, and repeats the first if they run out. `scales`
 * gets the factor that brings each to unit length. */
static void decode_tile(float *rows, float *scales, const search_corpus *corpus,
                        token_span document, uint64_t first) {
    const size_t width = corpus->width, count = min_u64(TILE_TOKENS, document.count - first);
    const uint8_t *packed = document.packed + first * corpus->row_size;
    const unpacker *table = &document.codec->table;
    bool looks_up = false;
#ifdef LOOK_UP_NIBBLES
    looks_up = table->nbits == 4 && width % STEP == 0;
#endif
    /* All rows are unpacked before any is read, since a load that spans several recent stores would
     * stall. */
    if (!looks_up) unpack(rows, table, packed, count * corpus->row_size);
    for (size_t r = 0; r < count; r++, packed += corpus->row_size) {
        const float *centroid = centroid_of_token(document, first + r, width);
        scales[r] = looks_up ? add_centroid(rows + r * width, centroid, width, table, packed)
                             : add_centroid(rows + r * width, centroid, width, NULL, NULL);
    }
    for (size_t r = count; r < TILE_TOKENS; r++) {
        memcpy(rows + r * width, rows, width * sizeof *rows);
        scales[r] = scales[0];
    }
    for (size_t r = 0; r < TILE_TOKENS; r += LANES32)
        f32v_store(scales + r,
                   1 / f32v_max(f32v_sqrt(f32v_load(scales + r)), f32v_splat(SHORTEST_TOKEN)));
}

static void prefetch_tile(const search_corpus *corpus, token_span document, uint64_t first) {
    enum { MAX_BYTES = 512 };
    const size_t size = min_u64(corpus->width * sizeof(float), MAX_BYTES);
    for (uint64_t token = first; token < min_u64(first + TILE_TOKENS, document.count); token++) {
        const float *centroid = centroid_of_token(document, token, corpus->width);
        for (size_t at = 0; at < size; at += CACHE_LINE) prefetch_to_l2(centroid, at);
        prefetch_to_l2(document.packed, (token + TILE_TOKENS) * corpus->row_size);
    }
}

NEVER_INLINE void raise_best(float *best, const float *rows, const float scales[TILE_TOKENS],
                             const float *panel, size_t width) {
    const tile_products tile = multiply_tile(rows, width, panel, width);
    UNROLL
    for (size_t v = 0; v < PANEL_VECTORS; v++) {
        f32v highest = f32v_load(best + v * LANES32);
        UNROLL
        for (size_t r = 0; r < TILE_TOKENS; r++)
            highest = f32v_max(highest, tile.sums[r][v] * scales[r]);
        f32v_store(best + v * LANES32, highest);
    }
}

static void score_tokens(const search_corpus *corpus, query_tokens query, token_span tokens,
                         float *scratch, float *best) {
    const size_t width = corpus->width;
    float scales[TILE_TOKENS + LANES32] = {0};
    for (uint64_t first = 0; first < tokens.count; first += TILE_TOKENS) {
        decode_tile(scratch, scales, corpus, tokens, first);
        prefetch_tile(corpus, tokens, first + TILE_TOKENS);
        for (size_t token = 0; token < query.padded_count; token += PANEL_TOKENS)
            raise_best(best + token, scratch, scales, query.panels + token * width, width);
    }
}

#endif
