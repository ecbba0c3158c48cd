/* Sorting and selecting scored items, by heapsort and quickselect. */
#include "index/search/shortlist.h"

#include <string.h>

void cmill_sort_best_first(scored_id *items, size_t count) {
    make_heap(items, count);
    for (size_t left = count; left > 1; left--) {
        const scored_id last = items[left - 1];
        items[left - 1] = items[0];
        sift_down(items, left - 1, 0, last);
    }
}

/* Returns a number that is greater for a better item, so that one comparison ranks two. */
static uint64_t rank_key(scored_id item) {
    const float score = item.score + 0.0F; /* This turns -0 into 0. */
    uint32_t bits;
    memcpy(&bits, &score, sizeof bits);
    bits ^= -(bits >> 31) | 0x80000000;
    return (uint64_t)bits << 32 | ~item.id;
}

static void swap(scored_id *a, scored_id *b) {
    const scored_id old = *a;
    *a = *b;
    *b = old;
}

/* Moves the items that are better than one of them before it, and returns its new place. It
 * compares 64 items before it moves any, since a branch on each comparison could not be predicted.
 */
static size_t partition(scored_id *items, size_t count, size_t pivot_place) {
    const size_t last = count - 1;
    swap(&items[pivot_place], &items[last]);
    const uint64_t pivot_key = rank_key(items[last]);
    size_t better = 0;
    for (size_t first = 0; first < last; first += 64) {
        uint64_t bits = 0;
        for (size_t i = min_u64(64, last - first); i > 0; i--)
            bits = 2 * bits + (rank_key(items[first + i - 1]) > pivot_key);
        for (; bits; bits &= bits - 1)
            swap(&items[better++], &items[first + (size_t)__builtin_ctzll(bits)]);
    }
    swap(&items[better], &items[last]);
    return better;
}

size_t cmill_keep_best(scored_id *items, size_t count, size_t max_count) {
    uint64_t seed = count;
    size_t low = 0, high = count;
    while (low < max_count && max_count < high) {
        const size_t place =
            low + partition(items + low, high - low, random_below(&seed, high - low));
        if (place < max_count)
            low = place + 1;
        else
            high = place;
    }
    return min_u64(count, max_count);
}
