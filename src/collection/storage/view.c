/* Loads a view from the database, and finds documents in it. Loading takes time for what has
 * changed since an earlier view, and beyond that only copies a bit for each document. */
#include "collection/storage/view.h"

#include "collection/storage/segment_writer.h"

#include <stdlib.h>

typedef struct {
    database *connection;
    const collection_paths *paths;
    const collection_view *earlier;
    collection_view *view;
} view_loading;

static cmill_status fail_database(database *connection, const char *reason) {
    return FAIL_DAMAGED_COLLECTION(connection->call->error, connection->path, reason);
}

cmill_status cmill_state_read(database *connection, collection_state *state) {
    sqlite3_stmt *row;
    bool has_row;
    TRY(cmill_database_query(connection,
                             "SELECT generation, next_number, width, codebook, nbits FROM state",
                             NULL, 0, &row));
    TRY(cmill_database_step(connection, row, &has_row));
    *state = (collection_state){.generation = (uint64_t)sqlite3_column_int64(row, 0),
                                .next_number = (uint64_t)sqlite3_column_int64(row, 1),
                                .width = (size_t)sqlite3_column_int64(row, 2),
                                .codebook = sqlite3_column_int64(row, 3),
                                .nbits = (uint32_t)sqlite3_column_int(row, 4)};
    sqlite3_reset(row);
    if (has_row && state->width <= CMILL_PLAID_MAX_INDEX_WIDTH &&
        (state->generation | state->next_number) < INT64_MAX / 2 &&
        cmill_packing_check(state->nbits, state->width, NULL) == CMILL_OK)
        return CMILL_OK;
    return fail_database(connection, "has impossible settings");
}

/* ---- Segments ---- */

/* Returns the number of the view's segment that has this name, or its count if none has. */
static size_t find_segment(const collection_view *view, const segment_name *name) {
    size_t i = 0;
    while (i < view->count && strcmp(view->segments[i]->name.text, name->text) != 0) i++;
    return i;
}

static cmill_status open_segment(const view_loading *self, sqlite3_stmt *row, segment **opened) {
    const char *text = (const char *)sqlite3_column_text(row, 1);
    if (!text && sqlite3_column_type(row, 1) != SQLITE_NULL)
        return FAIL_MEMORY(self->connection->call->error, "the list of segments");
    uint64_t generation;
    if (!text || !cmill_segment_generation(text, &generation))
        return fail_database(self->connection, "lists a file that is not a segment");
    segment_name name;
    memcpy(name.text, text, strlen(text) + 1);
    const size_t known = self->earlier ? find_segment(self->earlier, &name) : 0;
    if (self->earlier && known < self->earlier->count) {
        *opened = segment_share(self->earlier->segments[known]);
        return CMILL_OK;
    }
    return cmill_segment_open(self->connection->call, self->paths->folder, &name,
                              (uint64_t)sqlite3_column_int64(row, 2), opened);
}

static cmill_status open_segments(const view_loading *self) {
    collection_view *view = self->view;
    int64_t count = 0;
    TRY(cmill_database_integer(self->connection, "SELECT count(*) FROM segments", &count));
    const size_t room = (size_t)count + 1;
    view->segments = calloc(room, sizeof(segment *));
    view->counts = calloc(room, sizeof *view->counts);
    view->first_numbers = calloc(room, sizeof *view->first_numbers);
    view->first_places = calloc(room, sizeof *view->first_places);
    if (!view->segments || !view->counts || !view->first_numbers || !view->first_places)
        return FAIL_MEMORY(self->connection->call->error, "the list of segments");
    /* The newest segments are opened first, since a merge may soon delete their files. */
    view->count = (size_t)count;
    sqlite3_stmt *row;
    TRY(cmill_database_query(self->connection,
                             "SELECT first_number, name, checksum FROM segments ORDER BY 1 DESC",
                             NULL, 0, &row));
    for (size_t i = view->count; i-- > 0;) {
        TRY(cmill_database_step(self->connection, row, NULL));
        TRY(open_segment(self, row, &view->segments[i]));
        view->first_numbers[i] = (uint64_t)sqlite3_column_int64(row, 0);
    }
    sqlite3_reset(row);
    for (size_t i = 0; i < view->count; i++) {
        const segment_shape *shape = &view->segments[i]->header.shape;
        view->first_places[i + 1] = view->first_places[i] + round_up(shape->documents, 64);
        if (!shape->is_raw) view->first_raw = i + 1;
    }
    view->first_numbers[count] = view->state.next_number;
    return CMILL_OK;
}

/* Returns whether a segment agrees with the state and with its neighbours. */
static bool fits_view(const collection_view *view, size_t i) {
    const segment *each = view->segments[i];
    const segment_shape *shape = &each->header.shape;
    const bool has_rows = shape->tokens > 0 || shape->centroids > 0;
    return shape->nbits == view->state.nbits && (shape->width == view->state.width || !has_rows) &&
           (shape->is_raw != 0) == (i >= view->first_raw) &&
           (shape->documents == 0 ||
            (each->numbers[0] >= view->first_numbers[i] &&
             each->numbers[shape->documents - 1] < view->first_numbers[i + 1]));
}

static cmill_status open_codebook(const view_loading *self) {
    collection_view *view = self->view;
    for (size_t i = 0; i < view->count; i++)
        if (!fits_view(view, i) || place_count(view) > CMILL_PLAID_MAX_DOCUMENTS)
            return fail_database(self->connection, "does not agree with the segments");
    const collection_view *earlier = self->earlier;
    if (earlier && earlier->state.codebook == view->state.codebook &&
        earlier->state.width == view->state.width && earlier->state.nbits == view->state.nbits) {
        view->codebook = earlier->codebook;
        atomic_fetch_add(&view->codebook->references, 1);
    } else {
        TRY(cmill_collection_codebook_make(self->connection->call, view->segments, view->count,
                                           view->state.width, view->state.nbits, &view->codebook));
    }
    for (size_t i = 0; i < view->count && !view->segments[i]->header.shape.is_raw; i++) {
        const segment *each = view->segments[i];
        if (each->bucket_sets_needed > view->codebook->bucket_set_count ||
            each->header.shape.lists > view->codebook->centroid_count ||
            (each->header.shape.tokens > 0 && each->header.shape.lists == 0))
            return fail_database(self->connection, "lacks a segment that later ones need");
    }
    return CMILL_OK;
}

/* ---- Deletions ---- */

/* Marks as deleted each document whose number the statement gives. */
static cmill_status apply_deletions(const view_loading *self, sqlite3_stmt *numbers) {
    collection_view *view = self->view;
    for (;;) {
        bool has_row;
        TRY(cmill_database_step(self->connection, numbers, &has_row));
        if (!has_row) return CMILL_OK;
        uint64_t place;
        if (!cmill_view_find_number(view, (uint64_t)sqlite3_column_int64(numbers, 0), &place))
            return fail_database(self->connection, "deletes a document that no segment has");
        if (!has_bit(view->live, place)) continue;
        view->live[place / 64] ^= (uint64_t)1 << place % 64;
        live_count *count = &view->counts[last_at_most(view->first_places, view->count, place)];
        count->documents--;
        count->tokens -= length_at(view, place);
    }
}

/* Fills in a segment's part of the bitmap. If the earlier view has the segment, its part is copied,
 * and lacks the deletions since then. */
static cmill_status start_bitmap(const view_loading *self, size_t i) {
    collection_view *view = self->view;
    const collection_view *earlier = self->earlier;
    const segment_shape *shape = &view->segments[i]->header.shape;
    uint64_t *words = view->live + view->first_places[i] / 64;
    const size_t size = divide_up(shape->documents, 64) * sizeof *words;
    const size_t known = earlier ? find_segment(earlier, &view->segments[i]->name) : 0;
    if (earlier && known < earlier->count) {
        memcpy(words, earlier->live + earlier->first_places[known] / 64, size);
        view->counts[i] = earlier->counts[known];
        return CMILL_OK;
    }
    memset(words, 0xff, size);
    if (shape->documents % 64) words[shape->documents / 64] >>= 64 - shape->documents % 64;
    view->counts[i] = (live_count){shape->documents, shape->tokens};
    sqlite3_stmt *numbers;
    TRY(cmill_database_query(
        self->connection, "SELECT number FROM deletions WHERE number >= ? AND number < ?",
        INTEGERS((int64_t)view->first_numbers[i], (int64_t)view->first_numbers[i + 1]), &numbers));
    return apply_deletions(self, numbers);
}

static cmill_status mark_live_documents(const view_loading *self) {
    collection_view *view = self->view;
    view->words = place_count(view) / 64;
    view->live = calloc(view->words + 1, sizeof *view->live);
    view->live_before = calloc(view->words + 1, sizeof *view->live_before);
    if (!view->live || !view->live_before)
        return FAIL_MEMORY(self->connection->call->error, "the list of documents");
    for (size_t i = 0; i < view->count; i++) TRY(start_bitmap(self, i));
    if (self->earlier) {
        /* The earlier view may be one from the middle of the transaction of its generation. */
        sqlite3_stmt *numbers;
        TRY(cmill_database_query(self->connection,
                                 "SELECT number FROM deletions WHERE generation >= ?",
                                 INTEGERS((int64_t)self->earlier->state.generation), &numbers));
        TRY(apply_deletions(self, numbers));
    }
    for (size_t word = 0; word < view->words; word++)
        view->live_before[word + 1] =
            view->live_before[word] + (uint32_t)__builtin_popcountll(view->live[word]);
    view->total = cmill_view_count(view, 0, view->count);
    return CMILL_OK;
}

/* ---- The whole view ---- */

static cmill_status fill_view(const view_loading *self) {
    TRY(cmill_state_read(self->connection, &self->view->state));
    TRY(open_segments(self));
    TRY(open_codebook(self));
    return mark_live_documents(self);
}

cmill_status cmill_view_load(database *connection, const collection_paths *paths,
                             const collection_view *earlier, collection_view **view) {
    *view = NULL;
    collection_view *loaded = calloc(1, sizeof *loaded);
    if (!loaded) return FAIL_MEMORY(connection->call->error, "the list of segments");
    atomic_init(&loaded->references, 1);
    atomic_init(&loaded->is_searchable, false);
    const cmill_status status = fill_view(&(view_loading){connection, paths, earlier, loaded});
    if (status == CMILL_OK)
        *view = loaded;
    else
        cmill_view_release(loaded);
    return status;
}

void cmill_view_release(collection_view *self) {
    if (!self || atomic_fetch_sub(&self->references, 1) > 1) return;
    cmill_collection_codebook_release(self->codebook);
    for (size_t i = 0; i < self->count; i++) cmill_segment_release(self->segments[i]);
    void *const arrays[] = {self->segments,     self->counts,   self->first_numbers,
                            self->first_places, self->live,     self->live_before,
                            self->chunks,       self->list_sets};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
    free(self);
}

/* ---- Finding documents ---- */

bool cmill_view_find_number(const collection_view *self, uint64_t number, uint64_t *place) {
    if (self->count == 0) return false;
    const size_t i = last_at_most(self->first_numbers, self->count, number);
    const segment *holder = self->segments[i];
    if (holder->header.shape.documents == 0) return false;
    const size_t within = last_at_most(holder->numbers, holder->header.shape.documents, number);
    *place = self->first_places[i] + within;
    return holder->numbers[within] == number;
}

uint64_t cmill_view_find_position(const collection_view *self, uint64_t position) {
    size_t low = 0, high = self->words;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        if (self->live_before[middle] <= position)
            low = middle;
        else
            high = middle;
    }
    uint64_t word = self->live[low];
    for (uint64_t before = self->live_before[low]; before < position; before++) word &= word - 1;
    return low * 64 + (uint64_t)__builtin_ctzll(word);
}

live_count cmill_view_count(const collection_view *self, size_t first, size_t end) {
    live_count total = {0};
    for (size_t i = first; i < end; i++) {
        total.documents += self->counts[i].documents;
        total.tokens += self->counts[i].tokens;
    }
    return total;
}
