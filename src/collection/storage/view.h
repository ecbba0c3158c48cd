/* A view is a collection at one moment, in memory: its open segments, its codebook, and which of
 * their documents are not deleted. It never changes, so any number of transactions can share it.
 *
 * A view gives each stored document a place. The segments' documents follow one another, in the
 * order of adding, and each segment starts at a multiple of 64. A document therefore has three
 * numbers: its lasting `number` in the database, its `place` in a view, and the `position` that
 * users see, which does not count deleted documents. */
#ifndef CMILL_COLLECTION_STORAGE_VIEW_H
#define CMILL_COLLECTION_STORAGE_VIEW_H

#include "collection/storage/codebook.h"
#include "collection/storage/schema.h"

/* This is the one row of the table `state`. */
typedef struct {
    uint64_t generation, next_number;
    size_t width;
    int64_t codebook;
    uint32_t nbits;
} collection_state;

/* This counts the documents that are not deleted, and their tokens. */
typedef struct {
    uint64_t documents, tokens;
} live_count;

typedef struct {
    atomic_size_t references;
    collection_state state;
    collection_codebook *codebook;

    size_t count;     /* of segments */
    size_t first_raw; /* The raw segments come last, from this one on. */
    segment **segments;
    live_count *counts; /* for each segment */
    live_count total;
    /* These have an item for each segment, and one more for where a next one would start. */
    uint64_t *first_numbers, *first_places;

    size_t words;          /* in a bitmap with a bit for each place */
    uint64_t *live;        /* such a bitmap, of the documents that are not deleted */
    uint32_t *live_before; /* for each of its words, the bits that are set in the earlier ones */

    /* These are made when the view is first searched. */
    atomic_bool is_searchable;
    search_corpus corpus;
    corpus_chunk *chunks;
    list_set *list_sets;
} collection_view;

/* Reads the state that the connection's open transaction sees. */
cmill_status cmill_state_read(database *connection, collection_state *state);

/* Makes the view that the connection's open transaction sees. It reuses what it can of `earlier`,
 * which is NULL or a view from which that state has developed. A segment that is not there gives
 * CMILL_CAUSE_MISSING. After a failure, *view is NULL. */
cmill_status cmill_view_load(database *connection, const collection_paths *paths,
                             const collection_view *earlier, collection_view **view);

static inline collection_view *view_share(collection_view *self) {
    if (self) atomic_fetch_add(&self->references, 1);
    return self;
}

/* `self` may be NULL. */
void cmill_view_release(collection_view *self);

/* Makes the corpus, unless it has one. `lock` must be the same for all views of a collection. */
cmill_status cmill_view_prepare_search(api_call *call, collection_view *self, os_mutex *lock);

/* ---- Places ---- */

static inline uint64_t place_count(const collection_view *self) {
    return self->first_places[self->count];
}

static inline bool has_bit(const uint64_t *bitmap, uint64_t place) {
    return bitmap[place / 64] >> place % 64 & 1;
}

static inline void set_bit(uint64_t *bitmap, uint64_t place) {
    bitmap[place / 64] |= (uint64_t)1 << place % 64;
}

/* Returns the first place from `place` on whose bit is set, or `end` if there is none before that.
 * `end` is a multiple of 64. */
static inline uint64_t next_bit(const uint64_t *bitmap, uint64_t place, uint64_t end) {
    for (; place < end; place += 64 - place % 64) {
        const uint64_t rest = bitmap[place / 64] >> place % 64;
        if (rest) return place + (uint64_t)__builtin_ctzll(rest);
    }
    return end;
}

#define FOR_EACH_BIT(place, bitmap, first, end)                                                    \
    for (uint64_t place = next_bit(bitmap, first, end); (place) < (end);                           \
         (place) = next_bit(bitmap, (place) + 1, end))

typedef struct {
    const segment *segment;
    uint64_t place; /* within that segment */
} stored_document;

static inline stored_document document_at(const collection_view *self, uint64_t place) {
    const size_t i = last_at_most(self->first_places, self->count, place);
    return (stored_document){self->segments[i], place - self->first_places[i]};
}

static inline uint64_t number_at(const collection_view *self, uint64_t place) {
    const stored_document document = document_at(self, place);
    return document.segment->numbers[document.place];
}

static inline uint64_t length_at(const collection_view *self, uint64_t place) {
    const stored_document document = document_at(self, place);
    return document_length(document.segment, document.place);
}

static inline uint64_t position_at(const collection_view *self, uint64_t place) {
    const uint64_t earlier = self->live[place / 64] & (((uint64_t)1 << place % 64) - 1);
    return self->live_before[place / 64] + (uint64_t)__builtin_popcountll(earlier);
}

/* Returns whether a segment has the document with this number, and if so sets *place. */
bool cmill_view_find_number(const collection_view *self, uint64_t number, uint64_t *place);

/* Returns the place of the document at a position, which must be below total.documents. */
uint64_t cmill_view_find_position(const collection_view *self, uint64_t position);

/* Counts the live documents of the segments from `first` to `end`. */
live_count cmill_view_count(const collection_view *self, size_t first, size_t end);

/* Writes one token of the document as a row of unit length. */
void cmill_view_decode(const collection_view *self, stored_document document, uint64_t token,
                       float *row);

#endif
