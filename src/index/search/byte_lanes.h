/* The part of the search's kernel that multiplies bytes: scoring centroids, and estimating the
 * scores of documents. kernel.h describes the functions, and kernel_types.h the limits that make
 * every sum exact.
 */
#ifndef CMILL_INDEX_SEARCH_BYTE_LANES_H
#define CMILL_INDEX_SEARCH_BYTE_LANES_H

#include "index/search/kernel_types.h"
#include "simd/lanes.h"

#include <math.h>

/* ---- Products ---- */

#ifndef DOT_BYTE_LEVELS
/* Where no instruction multiplies bytes, 16-bit lanes do. A lane holds two elements. */
#define DOT_BYTE_SHIFT 128
typedef u16v byte_sums;

ALWAYS_INLINE byte_sums dot_bytes(byte_sums sums, u32v unsigned_bytes, u32v signed_bytes) {
    const u16v left = (u16v)unsigned_bytes, right = (u16v)signed_bytes;
    return sums + (left & 0xff) * (u16v)((i16v)(right << 8) >> 8) +
           (left >> 8) * (u16v)((i16v)right >> 8);
}

ALWAYS_INLINE i32v dot_total(byte_sums sums) {
    return ((i32v)((u32v)sums << 16) >> 16) + ((i32v)sums >> 16);
}
#endif

#define ROW_OFFSET (DOT_BYTE_SHIFT ? 128 : 0)

/* A tile is the products of BYTE_TILE_ROWS rows with BYTE_PANEL_TOKENS of a block's tokens. With
 * AVX-512, 8 rows already keep the multipliers busy, and waste less at a document's end than 12. */
#define BYTE_PANEL_VECTORS ((size_t)(VECTOR_REGISTERS == 32 && VECTOR_BYTES == 16 ? 4 : 2))
#define BYTE_PANEL_TOKENS (BYTE_PANEL_VECTORS * LANES32)
#define BYTE_TILE_ROWS ((size_t)(VECTOR_BYTES == 64 ? 8 : 6))
_Static_assert(BYTE_TILE_ROWS <= SPARE_ROWS && DECODED_TOKENS % BYTE_TILE_ROWS == 0,
               "a tile must stay within the tables");

typedef struct {
    byte_sums sums[BYTE_TILE_ROWS][BYTE_PANEL_VECTORS];
} byte_tile;

/* The rows' offset adds a constant to each token's sums, so they start at the negative of that. */
static void prepare_block(byte_block *block, size_t stride) {
    for (size_t token = 0; token < BYTE_BLOCK_TOKENS; token += LANES32) {
        byte_sums sums = {0};
        for (size_t i = 0; i < stride; i += 4)
            sums = dot_bytes(sums, u32v_splat(ROW_OFFSET * 0x01010101U),
                             u32v_load(block->elements + i * BYTE_BLOCK_TOKENS + 4 * token));
        u32v_store(block->starts + token, (u32v)-sums);
    }
}

/* Multiplies the first `width` elements of a tile's rows with the panel that starts at `token`. */
ALWAYS_INLINE byte_tile multiply_bytes(byte_rows rows, size_t width, const byte_block *block,
                                       size_t token) {
    byte_tile tile;
    UNROLL
    for (size_t k = 0; k < BYTE_TILE_ROWS * BYTE_PANEL_VECTORS; k++)
        tile.sums[k / BYTE_PANEL_VECTORS][k % BYTE_PANEL_VECTORS] =
            (byte_sums)u32v_load(block->starts + token + k % BYTE_PANEL_VECTORS * LANES32);
    const int8_t *panel = block->elements + 4 * token;
    const uint8_t *at = rows.data, *const end = at + width;
    do {
        UNROLL
        for (size_t r = 0; r < BYTE_TILE_ROWS; r++) {
            const u32v elements = u32v_splat(load_le32(at + r * rows.stride));
            UNROLL
            for (size_t v = 0; v < BYTE_PANEL_VECTORS; v++)
                tile.sums[r][v] =
                    dot_bytes(tile.sums[r][v], elements, u32v_load(panel + v * VECTOR_BYTES));
        }
        panel += 4 * (size_t)BYTE_BLOCK_TOKENS;
        at += 4;
    } while (at < end);
    return tile;
}

/* ---- Centroids ---- */

NEVER_INLINE void store_byte_tile(byte_rows rows, const byte_block *block, size_t token,
                                  row_scores *scores) {
    typedef int16_t narrow_lanes __attribute__((vector_size(VECTOR_BYTES / 2)));
    const byte_tile tile = multiply_bytes(rows, rows.stride, block, token);
    UNROLL
    for (size_t r = 0; r < BYTE_TILE_ROWS; r++) {
        UNROLL
        for (size_t v = 0; v < BYTE_PANEL_VECTORS; v++) {
            const narrow_lanes narrow =
                __builtin_convertvector(dot_total(tile.sums[r][v]) >> SCORE_SHIFT, narrow_lanes);
            memcpy(scores[r].of_token + token + v * LANES32, &narrow, sizeof narrow);
        }
    }
}

static void score_rows(byte_rows rows, size_t count, const byte_block *block, row_scores *scores) {
    if (block->count <= BYTE_BLOCK_TOKENS - BYTE_PANEL_TOKENS)
        memset(scores, 0, count * sizeof *scores);
    for (size_t first = 0; first < count; first += BYTE_TILE_ROWS) {
        const byte_rows tile_rows = {rows.data + first * rows.stride, rows.stride};
        for (size_t token = 0; token < block->count; token += BYTE_PANEL_TOKENS)
            store_byte_tile(tile_rows, block, token, scores + first);
    }
}

/* ---- Documents ---- */

#ifdef LOOK_UP_BYTES
/* Gives the weights of the elements in the next VECTOR_BYTES x nbits / 8 packed bytes. Each packed
 * byte gets a lane with a byte for each of its elements. The lane's bits are then halved until each
 * byte has one element's, the upper half going first. */
ALWAYS_INLINE u8v look_up_weights(const byte_decoder *decoder, const uint8_t *packed,
                                  uint32_t nbits) {
    u8v bits = u8v_load_widened(packed, 8 / nbits);
    if (nbits == 1) bits = (u8v)(((u64v)bits >> 4 | (u64v)bits << 32) & 0x0000000f0000000f);
    if (nbits <= 2) {
        const uint32_t both_halves = ((1U << 2 * nbits) - 1) * 0x00010001;
        bits = (u8v)(((u32v)bits >> 2 * nbits | (u32v)bits << 16) & both_halves);
    }
    const uint16_t both_bytes = (uint16_t)(((1U << nbits) - 1) * 0x0101);
    bits = (u8v)(((u16v)bits >> (uint16_t)nbits | (u16v)bits << 8) & both_bytes);
    return u8v_look_up(decoder->by_bits, bits);
}
#endif

ALWAYS_INLINE void unpack_bytes_as(uint8_t *restrict weights, const byte_decoder *decoder,
                                   const uint8_t *packed, size_t size, uint32_t nbits) {
    const size_t per_byte = 8 / nbits;
    size_t done = 0;
#ifdef LOOK_UP_BYTES
    if (nbits < 8) {
        for (; done + VECTOR_BYTES / per_byte <= size; done += VECTOR_BYTES / per_byte)
            u8v_store(weights + done * per_byte, look_up_weights(decoder, packed + done, nbits));
    }
#endif
    UNROLL_BY(8)
    for (; done < size; done++)
        memcpy(weights + done * per_byte, decoder->by_byte + packed[done] * per_byte, per_byte);
}

static void unpack_bytes(uint8_t *weights, const estimation *state, token_span tokens) {
    const size_t size = tokens.count * state->corpus->row_size;
    const byte_decoder *decoder = &tokens.codec->bytes;
    switch (tokens.codec->table.nbits) {
    case 1: unpack_bytes_as(weights, decoder, tokens.packed, size, 1); break;
    case 2: unpack_bytes_as(weights, decoder, tokens.packed, size, 2); break;
    case 4: unpack_bytes_as(weights, decoder, tokens.packed, size, 4); break;
    default: unpack_bytes_as(weights, decoder, tokens.packed, size, 8); break;
    }
}

ALWAYS_INLINE i32v add_squares(i32v squares, u8v elements) {
    const u32v magnitudes = (u32v)i8v_abs((i8v)elements);
    return squares + dot_total(dot_bytes((byte_sums){0}, magnitudes, magnitudes));
}

/* Writes the sum of a centroid and a token's weights, and returns the square of its length. That is
 * exact up to 2^24, far above the limit of a row. `last_lanes` marks the elements of the last
 * vector that belong to the row. */
ALWAYS_INLINE float decode_bytes(uint8_t *restrict row, const int8_t *centroid,
                                 const uint8_t *weights, size_t width, u8v last_lanes) {
    i32v squares = {0};
    size_t i = 0;
    for (; i + VECTOR_BYTES < width; i += VECTOR_BYTES) {
        const u8v elements = u8v_load(centroid + i) + u8v_load(weights + i);
        u8v_store(row + i, elements ^ ROW_OFFSET);
        squares = add_squares(squares, elements);
    }
    const u8v elements = (u8v_load(centroid + i) + u8v_load(weights + i)) & last_lanes;
    u8v_store(row + i, elements ^ ROW_OFFSET);
    return f32v_sum(__builtin_convertvector(add_squares(squares, elements), f32v));
}

/* Halves a decoded token until it is short enough to be multiplied, and returns the square of its
 * new length. Only its direction counts. Tokens of about unit length never come here. */
NEVER_INLINE float shorten_row(uint8_t *row, size_t width) {
    int32_t square;
    do {
        square = 0;
        for (size_t i = 0; i < width; i++) {
            const int32_t halved = (int8_t)(row[i] ^ ROW_OFFSET) / 2;
            row[i] = (uint8_t)(halved ^ ROW_OFFSET);
            square += halved * halved;
        }
    } while (square > MAX_ROW_LENGTH * MAX_ROW_LENGTH);
    return (float)square;
}

/* Decodes the tokens into `rows`, and sets `scales` to the factors that bring them to unit length.
 * The last tile is filled up with copies of the first token. */
static void decode_tokens(estimation *state, token_span tokens, uint8_t *rows, float *scales) {
    const size_t width = state->corpus->width, stride = decoded_stride(width);
    const size_t code_size = tokens.codec->code_size, centroid_count = tokens.codec->centroid_count;
    const int8_t *centroids = tokens.codec->bytes.centroids;
    const size_t centroid_stride = tokens.codec->bytes.stride;
    uint8_t *weights = rows + DECODED_TOKENS * stride;
    unpack_bytes(weights, state, tokens);

    const u8v lane_numbers = (u8v)(u32v_iota() * 0x04040404 + 0x03020100);
    const u8v last_lanes = (u8v)(lane_numbers <= (uint8_t)((width - 1) % VECTOR_BYTES));
    float least_square = INFINITY;
    for (size_t r = 0; r < tokens.count; r++) {
        const size_t code = checked_item(tokens.codes, code_size, r, centroid_count);
        float square = decode_bytes(rows + r * stride, centroids + code * centroid_stride,
                                    weights + r * width, width, last_lanes);
        if (UNLIKELY(square > MAX_ROW_LENGTH * MAX_ROW_LENGTH))
            square = shorten_row(rows + r * stride, width);
        scales[r] = square;
        least_square = square < least_square ? square : least_square;
    }
    if (sqrtf(least_square) < state->shortest) state->shortest = sqrtf(least_square);

    const size_t padded = round_up(tokens.count, BYTE_TILE_ROWS);
    for (size_t r = tokens.count; r < padded; r++) {
        for (size_t i = 0; i < width; i += VECTOR_BYTES)
            u8v_store(rows + r * stride + i, u8v_load(rows + i));
        scales[r] = scales[0];
    }
    for (size_t r = 0; r < padded; r += LANES32)
        f32v_store(scales + r, 1 / f32v_sqrt(f32v_max(f32v_load(scales + r), f32v_splat(1))));
}

NEVER_INLINE void raise_estimates(byte_rows rows, size_t width, const byte_block *block,
                                  size_t token, const float *scales, float *best) {
    const byte_tile tile = multiply_bytes(rows, width, block, token);
    UNROLL
    for (size_t v = 0; v < BYTE_PANEL_VECTORS; v++) {
        f32v highest = f32v_load(best + v * LANES32);
        UNROLL
        for (size_t r = 0; r < BYTE_TILE_ROWS; r++)
            highest = f32v_max(highest, __builtin_convertvector(dot_total(tile.sums[r][v]), f32v) *
                                            scales[r]);
        f32v_store(best + v * LANES32, highest);
    }
}

/* Asks for the residuals and centroids of a tile of tokens. Done between tiles, the requests
 * overlap with the arithmetic, whereas a whole document's at once would stall it. */
ALWAYS_INLINE void prefetch_tokens(const estimation *state, token_span tokens, size_t first) {
    const size_t row_size = state->corpus->row_size;
    const size_t end = min_u64(first + BYTE_TILE_ROWS, tokens.count);
    for (size_t at = first * row_size; at < end * row_size; at += CACHE_LINE)
        prefetch_to_l2(tokens.packed, at);
    for (size_t r = first; r < end; r++) {
        const byte_decoder *decoder = &tokens.codec->bytes;
        const size_t at = code_of(tokens, r) * decoder->stride;
        prefetch_to_l2(decoder->centroids, at);
        prefetch_to_l2(decoder->centroids, at + CACHE_LINE);
    }
}

static void estimate_tokens(estimation *state, token_span tokens, token_span next) {
    const size_t stride = decoded_stride(state->corpus->width);
    float scales[DECODED_TOKENS] = {0};
    decode_tokens(state, tokens, state->scratch, scales);
    size_t first = 0;
    for (; first < tokens.count; first += BYTE_TILE_ROWS) {
        prefetch_tokens(state, next, first);
        const byte_rows rows = {state->scratch + first * stride, stride};
        for (size_t b = 0; b < state->block_count; b++)
            for (size_t token = 0; token < state->blocks[b].count; token += BYTE_PANEL_TOKENS)
                raise_estimates(rows, tokens.codec->bytes.stride, &state->blocks[b], token,
                                scales + first, state->best + b * BYTE_BLOCK_TOKENS + token);
    }
    for (; first < next.count; first += BYTE_TILE_ROWS) prefetch_tokens(state, next, first);
}

#endif
