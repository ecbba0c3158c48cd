/* The search's functions on bytes, against plain integer arithmetic. They must agree to the bit. */
#include "checks.h"

#include "../plaid_data.h"
#include "index/search/rounding.h"

static const search_kernel *kernel_of(const cmill_context *context) {
    return pick_kernel(cmill_search_builds, context->features);
}

static int32_t query_element(const byte_block *block, size_t token, size_t i) {
    return block->elements[i / 4 * 4 * BYTE_BLOCK_TOKENS + 4 * token + i % 4];
}

/* Rounds `count` tokens into a block, and checks that they keep to the kernel's limits. */
static byte_block make_block(const search_kernel *kernel, const float *tokens, size_t count,
                             size_t width) {
    byte_block block = {.elements = calloc(BYTE_BLOCK_TOKENS, byte_stride(width))};
    int8_t *scratch = allocate(byte_stride(width));
    for (size_t token = 0; token < count; token++) {
        cmill_block_add_token(&block, tokens + token * width, width, scratch);
        int32_t squares[2] = {0};
        for (size_t i = 0; i < width; i++) {
            const int32_t element = query_element(&block, token, i);
            assert_true(abs(element) <= MAX_QUERY_ELEMENT);
            squares[i / 2 % 2] += element * element;
        }
        assert_true(squares[0] <= MAX_QUERY_HALF_LENGTH * MAX_QUERY_HALF_LENGTH);
        assert_true(squares[1] <= MAX_QUERY_HALF_LENGTH * MAX_QUERY_HALF_LENGTH);
    }
    free(scratch);
    kernel->prepare_block(&block, byte_stride(width));
    return block;
}

/* Leaves only the elements that go into one of the two 16-bit sums, which then comes near its
 * limit.
 */
static void keep_one_half(float *rows, size_t count, size_t width) {
    for (size_t i = 0; i < count * width; i++)
        if (i % width / 2 % 2) rows[i] = 0;
}

/* ---- Centroids ---- */

static void check_floors(const search_kernel *kernel, row_scores *scores, size_t count,
                         size_t max_above) {
    row_scores floors;
    for (size_t token = 0; token < BYTE_BLOCK_TOKENS; token++)
        floors.of_token[token] = LOWEST_SCORE;
    floors.of_token[5] = INT16_MAX;
    kernel->raise_floors(scores, count, max_above, &floors);
    assert_int_equal(floors.of_token[5], INT16_MAX);
    for (size_t token = 0; token < BYTE_BLOCK_TOKENS; token++) {
        size_t above = 0, reaching = 0;
        for (size_t row = 0; row < count; row++) {
            above += scores[row].of_token[token] > floors.of_token[token];
            reaching += scores[row].of_token[token] >= floors.of_token[token];
        }
        assert_true(above <= max_above);
        assert_true(token == 5 || reaching > max_above || floors.of_token[token] == LOWEST_SCORE);
    }

    row_scores *before = memcpy(allocate(count * sizeof *scores), scores, count * sizeof *scores);
    uint32_t *ids = allocate(count * sizeof *ids);
    for (uint32_t row = 0; row < count; row++) ids[row] = row;
    const size_t kept = kernel->keep_above(scores, ids, count, &floors);
    size_t expected = 0;
    for (size_t row = 0; row < count; row++) {
        bool is_above = false;
        for (size_t token = 0; token < BYTE_BLOCK_TOKENS; token++)
            is_above |= before[row].of_token[token] > floors.of_token[token];
        if (!is_above) continue;
        assert_int_equal(ids[expected], row);
        assert_memory_equal(&scores[expected], &before[row], sizeof *scores);
        expected++;
    }
    assert_int_equal(kept, expected);
    free(before);
    free(ids);
}

/* The query's tokens are the first rows, so that some products are as large as they can be. */
static void check_rows(const search_kernel *kernel, size_t count, size_t tokens, size_t width,
                       uint64_t *seed) {
    const size_t stride = byte_stride(width);
    float *floats = make_matrix(uniform, count + tokens, width, seed);
    if (tokens % 2) keep_one_half(floats, count + tokens, width);
    uint32_t *numbers = allocate(count * sizeof *numbers);
    for (uint32_t row = 0; row < count; row++) numbers[row] = row;
    uint8_t *rows = calloc(byte_table_size(count, width), 1);
    float *scratch = allocate(2 * width * sizeof(float));
    const chosen_rows chosen = {
        .table = floats, .width = width, .numbers = numbers, .count = count};
    cmill_round_rows(kernel, chosen, scratch, rows);
    const byte_block block = make_block(kernel, floats, tokens, width);

    row_scores *scores = allocate((count + SPARE_ROWS) * sizeof *scores);
    kernel->score_rows((byte_rows){rows, stride}, count, &block, scores);
    for (size_t row = 0; row < count; row++) {
        for (size_t token = 0; token < BYTE_BLOCK_TOKENS; token++) {
            int32_t product = 0;
            for (size_t i = 0; i < width; i++)
                product += (int8_t)(rows[row * stride + i] - kernel->row_offset) *
                           query_element(&block, token, i);
            assert_int_equal(scores[row].of_token[token], product >> SCORE_SHIFT);
        }
    }
    check_floors(kernel, scores, count, 1 + random_below(seed, 12));
    void *const arrays[] = {floats, numbers, rows, scratch, block.elements, scores};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
}

void check_search_rows(cmill_context *context, uint64_t seed) {
    for (size_t tokens = 1; tokens <= BYTE_BLOCK_TOKENS; tokens++)
        check_rows(kernel_of(context), 1 + random_below(&seed, 60), tokens,
                   1 + random_below(&seed, tokens % 8 == 1 ? 1100 : 140), &seed);
}

/* ---- Documents ---- */

static float decode_plainly(int32_t *row, const estimation *state, token_span tokens,
                            size_t number) {
    const search_corpus *index = state->corpus;
    const byte_decoder *decoder = &tokens.codec->bytes;
    const size_t per_byte = 8 / tokens.codec->table.nbits;
    const int8_t *centroid =
        decoder->centroids +
        load_le32(tokens.codes + tokens.codec->code_size * number) * decoder->stride;
    const uint8_t *packed = tokens.packed + number * index->row_size;
    for (size_t i = 0; i < index->width; i++)
        row[i] = centroid[i] + decoder->by_byte[packed[i / per_byte] * per_byte + i % per_byte];
    for (;;) {
        int32_t square = 0;
        for (size_t i = 0; i < index->width; i++) square += row[i] * row[i];
        if (square <= MAX_ROW_LENGTH * MAX_ROW_LENGTH) return sqrtf((float)square);
        for (size_t i = 0; i < index->width; i++) row[i] /= 2;
    }
}

static void compare_estimates(const search_kernel *kernel, estimation *state, token_span tokens) {
    const size_t width = state->corpus->width, padded = state->block_count * BYTE_BLOCK_TOKENS;
    float expected[2 * BYTE_BLOCK_TOKENS], shortest = INFINITY;
    for (size_t token = 0; token < padded; token++) expected[token] = state->best[token] = -1e9F;
    int32_t *row = allocate(width * sizeof *row);
    for (size_t number = 0; number < tokens.count; number++) {
        const float length = decode_plainly(row, state, tokens, number);
        shortest = fminf(shortest, length);
        for (size_t token = 0; token < padded; token++) {
            int32_t product = 0;
            for (size_t i = 0; i < width; i++)
                product += row[i] * query_element(&state->blocks[token / BYTE_BLOCK_TOKENS],
                                                  token % BYTE_BLOCK_TOKENS, i);
            expected[token] = fmaxf(expected[token], (float)product * (1 / fmaxf(length, 1)));
        }
    }
    free(row);
    state->shortest = INFINITY;
    kernel->estimate_tokens(state, tokens, tokens);
    assert_true(state->shortest == shortest);
    for (size_t token = 0; token < padded; token++)
        if (token % BYTE_BLOCK_TOKENS < state->blocks[token / BYTE_BLOCK_TOKENS].count)
            assert_true(state->best[token] == expected[token]);
}

/* The centroids' elements reach `range`, so wide tokens have to be shortened. */
static void check_document(const search_kernel *kernel, uint32_t nbits, size_t width, int32_t range,
                           uint64_t *seed) {
    enum { CENTROIDS = 7 };
    const size_t count = 1 + random_below(seed, DECODED_TOKENS), per_byte = 8 / nbits;
    const search_corpus index = {.width = width, .row_size = packed_size(width, nbits)};
    int8_t *centroids = allocate(byte_table_size(CENTROIDS, width));
    byte_decoder decoder = {.centroids = centroids, .stride = byte_stride(width)};
    for (size_t i = 0; i < CENTROIDS * decoder.stride; i++)
        centroids[i] = (int8_t)((float)range * next_random_float(seed));
    int8_t weights[256];
    for (size_t i = 0; i < 256; i++)
        weights[i] = (int8_t)((float)range * next_random_float(seed) / 4);
    memcpy(decoder.by_bits, weights, sizeof decoder.by_bits);
    for (size_t i = 0; i < 256 * per_byte; i++)
        decoder.by_byte[i] =
            weights[i / per_byte >> (per_byte - 1 - i % per_byte) * nbits & ((1U << nbits) - 1)];
    const token_codec codec = {.centroid_count = CENTROIDS,
                               .code_size = count % 2 ? 4 : 8,
                               .table.nbits = nbits,
                               .bytes = decoder};
    uint8_t *codes = calloc(count, codec.code_size);
    for (size_t i = 0; i < count; i++)
        codes[i * codec.code_size] = (uint8_t)random_below(seed, CENTROIDS);
    uint8_t *packed = allocate(count * index.row_size);
    random_bytes(packed, count * index.row_size, seed);

    float *query = make_matrix(uniform, BYTE_BLOCK_TOKENS, width, seed);
    for (size_t i = 0; i < width; i++) query[i] = centroids[(size_t)codes[0] * decoder.stride + i];
    const byte_block blocks[] = {
        make_block(kernel, query, BYTE_BLOCK_TOKENS, width),
        make_block(kernel, query, 1 + random_below(seed, BYTE_BLOCK_TOKENS), width)};
    float best[2 * BYTE_BLOCK_TOKENS];
    estimation state = {.corpus = &index,
                        .blocks = blocks,
                        .block_count = COUNT_OF(blocks),
                        .scratch = allocate(decoding_scratch_size(width)),
                        .best = best};
    compare_estimates(kernel, &state, (token_span){codes, packed, count, &codec});
    void *const arrays[] = {centroids,          codes,        packed, query, blocks[0].elements,
                            blocks[1].elements, state.scratch};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
}

void check_search_estimates(cmill_context *context, uint64_t seed) {
    static const int32_t ranges[] = {0, 30, 100};
    for (uint32_t nbits = 1; nbits <= 8; nbits *= 2) {
        for (size_t i = 0; i < COUNT_OF(ranges); i++) {
            check_document(kernel_of(context), nbits, 128, ranges[i], &seed);
            for (int turn = 0; turn < 3; turn++)
                check_document(kernel_of(context), nbits,
                               (1 + random_below(&seed, 25 * (uint64_t)nbits)) * 8 / nbits,
                               ranges[i], &seed);
        }
    }
}

/* ---- Lists ---- */

static void check_lists(cmill_context *context, size_t entry_size, uint64_t seed) {
    enum { LISTS = 9, DOCUMENTS = 400, FIRST = 64, COUNT = 200 };
    uint8_t entries[LISTS * DOCUMENTS * 8], *end = entries;
    const uint8_t *starts[LISTS];
    list_cursor cursors[LISTS];
    uint64_t next = UINT64_MAX;
    probed_list lists[LISTS];
    uint8_t highest[DOCUMENTS][BYTE_BLOCK_TOKENS] = {0};
    bool is_named[DOCUMENTS] = {0};
    for (size_t i = 0; i < LISTS; i++) {
        random_bytes(lists[i].gains, BYTE_BLOCK_TOKENS, &seed);
        starts[i] = end;
        for (uint64_t document = FIRST; document < FIRST + 40 * i; document++) {
            if (random_below(&seed, 5) > 0) continue;
            store_le64(end, document);
            end += entry_size;
            is_named[document] = true;
            if (document >= FIRST + COUNT) next = min_u64(next, document);
            for (size_t token = 0; token < BYTE_BLOCK_TOKENS; token++)
                highest[document][token] =
                    (uint8_t)max_u64(highest[document][token], lists[i].gains[token]);
        }
        cursors[i] = (list_cursor){starts[i], end};
    }
    uint8_t gains[COUNT * BYTE_BLOCK_TOKENS] = {0};
    uint8_t in_block[256] = {0};
    uint64_t in_query[4] = {0};
    float totals[COUNT];
    for (size_t i = 0; i < COUNT; i++) totals[i] = 7;
    const document_window window = {.first = FIRST,
                                    .count = COUNT,
                                    .gains = gains,
                                    .in_block = in_block,
                                    .totals = totals,
                                    .in_query = in_query};
    assert_int_equal(
        kernel_of(context)->add_lists(&window, entry_size, lists, cursors, LISTS, 0.5F), next);
    for (size_t i = 0; i < COUNT; i++) {
        float sum = 0;
        for (size_t token = 0; token < BYTE_BLOCK_TOKENS; token++) {
            sum += (float)highest[FIRST + i][token];
            assert_int_equal(gains[i * BYTE_BLOCK_TOKENS + token], 0);
        }
        assert_true(totals[i] == 7 + sum / 2);
        assert_int_equal(in_query[i / 64] >> i % 64 & 1, is_named[FIRST + i]);
        assert_int_equal(in_block[i], 0);
    }
    const uint64_t above = kernel_of(context)->totals_above(totals, totals[9]);
    for (size_t i = 0; i < 64; i++) assert_int_equal(above >> i & 1, totals[i] > totals[9]);
    for (size_t i = 0; i < LISTS; i++) {
        assert_true(cursors[i].at == cursors[i].end || load_le32(cursors[i].at) >= FIRST + COUNT);
        assert_true(cursors[i].at == starts[i] ||
                    load_le32(cursors[i].at - entry_size) < FIRST + COUNT);
    }
}

void check_search_lists(cmill_context *context, uint64_t seed) {
    check_lists(context, 4, seed);
    check_lists(context, 8, seed);
}
