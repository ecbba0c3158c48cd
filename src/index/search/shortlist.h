/* Keeps the best few of many scored items. A higher score is better, and among equal scores so is a
 * lower id. */
#ifndef CMILL_INDEX_SEARCH_SHORTLIST_H
#define CMILL_INDEX_SEARCH_SHORTLIST_H

#include "base/util.h"

#include <stdbool.h>

typedef struct {
    float score;
    uint32_t id;
} scored_id;

/* The best items that have been offered. Once it is full, it is a heap with the worst on top. */
typedef struct {
    scored_id *items;
    size_t count;
    size_t capacity; /* at least 1 */
} shortlist;

ALWAYS_INLINE bool ranks_below(scored_id a, scored_id b) {
    return a.score < b.score || (a.score == b.score && a.id > b.id);
}

/* Puts an item at place `at` of a heap, and moves it down to where it belongs. */
static inline void sift_down(scored_id *heap, size_t count, size_t at, scored_id item) {
    while (2 * at + 1 < count) {
        size_t child = 2 * at + 1;
        if (child + 1 < count && ranks_below(heap[child + 1], heap[child])) child++;
        if (!ranks_below(heap[child], item)) break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = item;
}

static inline void make_heap(scored_id *items, size_t count) {
    for (size_t at = count / 2; at > 0; at--) sift_down(items, count, at - 1, items[at - 1]);
}

static inline bool shortlist_is_full(const shortlist *self) {
    return self->count == self->capacity;
}

static inline void shortlist_offer(shortlist *self, scored_id item) {
    if (!shortlist_is_full(self)) {
        self->items[self->count++] = item;
        if (shortlist_is_full(self)) make_heap(self->items, self->count);
    } else if (ranks_below(self->items[0], item)) {
        sift_down(self->items, self->count, 0, item);
    }
}

/* Sorts the items, the best first. */
void cmill_sort_best_first(scored_id *items, size_t count);

/* Moves the best `max_count` items to the front, in no order, and returns how many those are. The
 * other items stay in the array, behind them. */
size_t cmill_keep_best(scored_id *items, size_t count, size_t max_count);

#endif
