/* Keeps the best few of many scores: the highest, and the lowest ids among equals. */
#ifndef CMILL_INDEX_SEARCH_SHORTLIST_H
#define CMILL_INDEX_SEARCH_SHORTLIST_H

#include "base/util.h"

#include <stdbool.h>

typedef struct {
    float score;
    uint32_t id;
} scored_id;

/* Once it is full, a heap with the worst on top. */
typedef struct {
    scored_id *items;
    size_t count, capacity; /* the latter is not 0 */
} shortlist;

ALWAYS_INLINE bool ranks_below(scored_id a, scored_id b) {
    return a.score < b.score || (a.score == b.score && a.id > b.id);
}

static inline void sink_item(scored_id *heap, size_t count, size_t at, scored_id item) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && ranks_below(heap[child + 1], heap[child]);
        if (!ranks_below(heap[child], item)) break;
        heap[at] = heap[child];
    }
    heap[at] = item;
}

static inline void make_heap(shortlist *self) {
    for (size_t at = self->count / 2; at-- > 0;)
        sink_item(self->items, self->count, at, self->items[at]);
}

static inline void shortlist_offer(shortlist *self, scored_id item) {
    if (self->count < self->capacity) {
        self->items[self->count++] = item;
        if (self->count == self->capacity) make_heap(self);
    } else if (ranks_below(self->items[0], item)) {
        sink_item(self->items, self->count, 0, item);
    }
}

/* Best first. Nothing more may be offered. */
static inline void shortlist_sort(shortlist *self) {
    make_heap(self);
    for (size_t left = self->count; left-- > 1;) {
        const scored_id last = self->items[left];
        self->items[left] = self->items[0];
        sink_item(self->items, left, 0, last);
    }
}

/* Moves the best `most` of an array to its start, in no order, and returns how many those are. */
static inline size_t keep_best(scored_id *items, size_t count, size_t most) {
    shortlist best = {items, 0, most};
    for (size_t i = 0; i < count; i++) shortlist_offer(&best, items[i]);
    return best.count;
}

#endif
