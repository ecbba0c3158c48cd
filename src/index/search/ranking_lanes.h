/* The part of the search's kernel that picks the best centroids and reads their inverted lists.
 * kernel.h describes the functions. */
#ifndef CMILL_INDEX_SEARCH_RANKING_LANES_H
#define CMILL_INDEX_SEARCH_RANKING_LANES_H

#include "index/search/kernel_types.h"
#include "simd/lanes.h"

#define LANES16 ((size_t)VECTOR_BYTES / 2)
#define SCORE_VECTORS (BYTE_BLOCK_TOKENS / LANES16)

/* Finds every token's floor at once, by bisection. A floor is the highest score that more than
 * `max_above` rows reach, or LOWEST_SCORE if there are not so many rows. */
static void raise_floors(const row_scores *scores, size_t count, size_t max_above,
                         row_scores *floors) {
    for (size_t token = 0; token < BYTE_BLOCK_TOKENS; token += LANES16) {
        i16v floor = i16v_splat(LOWEST_SCORE);
        for (int16_t step = -LOWEST_SCORE; step > 0; step /= 2) {
            const i16v below_trial = floor + (int16_t)(step - 1);
            u16v reaching = {0};
            UNROLL_BY(4)
            for (size_t row = 0; row < count; row++) /* A true comparison is -1. */
                reaching -= (u16v)(i16v_load(scores[row].of_token + token) > below_trial);
            floor += (i16v)(reaching > (uint16_t)max_above) & step;
        }
        i16v_store(floors->of_token + token, i16v_max(floor, i16v_load(floors->of_token + token)));
    }
}

static size_t keep_above(row_scores *scores, uint32_t *ids, size_t count,
                         const row_scores *floors) {
    i16v floor[SCORE_VECTORS];
    memcpy(floor, floors, sizeof floor);
    size_t kept = 0;
    /* 64 rows are compared before any is moved, since a branch on each could not be predicted. */
    for (size_t first = 0; first < count; first += 64) {
        uint64_t bits = 0;
        for (size_t i = min_u64(64, count - first); i > 0; i--) {
            i16v is_above = {0};
            UNROLL
            for (size_t v = 0; v < SCORE_VECTORS; v++)
                is_above |= i16v_load(scores[first + i - 1].of_token + v * LANES16) > floor[v];
            bits = 2 * bits + (u32v_at_most(u32v_splat(1), (u32v)is_above) != 0);
        }
        for (; bits; bits &= bits - 1) {
            const size_t row = first + (size_t)__builtin_ctzll(bits);
            memmove(&scores[kept], &scores[row], sizeof *scores);
            ids[kept++] = ids[row];
        }
    }
    return kept;
}

ALWAYS_INLINE void raise_gains(document_window window, uint64_t place, const probed_list *list) {
    raise_32_bytes(window.gains + place * BYTE_BLOCK_TOKENS, list->gains);
    window.in_block[place] = 1;
}

/* Raises the gains of the list's documents within the window, and returns the next document. The
 * window and the list are copies, which the compiler can keep in registers while bytes are stored.
 */
ALWAYS_INLINE uint64_t read_list(document_window window, size_t entry_size, probed_list list,
                                 list_cursor *cursor) {
    const uint8_t *at = cursor->at, *const end = cursor->end;
    for (; at < end; at += entry_size) {
        const uint64_t place = load_le32(at) - window.first;
        if (place >= window.count) break;
        raise_gains(window, place, &list);
    }
    cursor->at = at;
    return at < end ? load_le32(at) : UINT64_MAX;
}

/* Turns 64 bytes that are 0 or 1 into bits, and clears them. The product gathers the lowest bits of
 * eight bytes in its highest byte. */
ALWAYS_INLINE uint64_t take_flags(uint8_t *flags) {
    uint64_t bits = 0;
    UNROLL
    for (size_t i = 0; i < 64; i += 8)
        bits |= (load_le64(flags + i) * 0x0102040810204080 >> 56) << i;
    memset(flags, 0, 64);
    return bits;
}

/* Adds the block's gains to the totals, and leaves them and `in_block` as zeros. */
ALWAYS_INLINE void finish_block(document_window window, float weight) {
    for (size_t word = 0; word < divide_up(window.count, 64); word++) {
        const uint64_t named = take_flags(window.in_block + 64 * word);
        for (uint64_t bits = named; bits; bits &= bits - 1) {
            const size_t place = word * 64 + (size_t)__builtin_ctzll(bits);
            uint8_t *gains = window.gains + place * BYTE_BLOCK_TOKENS;
            window.totals[place] += weight * (float)(int32_t)sum_32_bytes(gains);
            memset(gains, 0, BYTE_BLOCK_TOKENS);
        }
        window.in_query[word] |= named;
    }
}

static uint64_t add_lists(const document_window *window, size_t entry_size,
                          const probed_list *lists, list_cursor *cursors, size_t count,
                          float weight) {
    enum { LISTS_AHEAD = 8 };
    uint64_t next = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        if (i + LISTS_AHEAD < count) {
            const uint8_t *ahead = cursors[i + LISTS_AHEAD].at;
            prefetch_to_l1(ahead, 0);
            prefetch_to_l1(ahead, CACHE_LINE);
            prefetch_to_l1(ahead, 2 * (size_t)CACHE_LINE);
        }
        next = min_u64(next, read_list(*window, entry_size, lists[i], &cursors[i]));
    }
    finish_block(*window, weight);
    return next;
}

static uint64_t totals_above(const float *totals, float threshold) {
    uint64_t at_most = 0;
    UNROLL
    for (size_t i = 0; i < 64; i += LANES32)
        at_most |= (uint64_t)f32v_at_least(f32v_splat(threshold), f32v_load(totals + i)) << i;
    return ~at_most;
}

#endif
