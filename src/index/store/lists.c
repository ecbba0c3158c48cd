/* A counting sort in two levels. One pass over the codes counts each list, which fixes where every
 * entry belongs. A second deals the entries into bins of neighbouring lists, in a spill. Each bin
 * then fits in memory, or is one list and so in order already.
 *
 * The processes of a team each deal the documents that start among their tokens, into their own
 * stretch of every bin of one shared file. Then they take turns at the bins. */
#include "index/store/lists.h"

#include "format/npy.h"
#include "index/store/layout.h"

#include <string.h>

enum { ITEMS_PER_READ = 4096, MAX_BIN_ENTRIES = 1 << 20, MAX_WAITING = 4096 };

#define SHARED_ENTRIES_FILE "entries"

typedef struct {
    uint32_t code, document;
} list_entry;

typedef struct {
    uint64_t first; /* its place among all entries */
    uint32_t waiting;
} list_bin;

typedef struct list_sort list_sort;
struct list_sort {
    build_context *build_ctx;
    const index_writer *writer;
    size_t count;
    uint64_t first_token, end_token; /* of this process's documents */
    pages tables, buffers;

    /* For each centroid. */
    uint32_t *lengths, *own_lengths;
    uint32_t *last_seen; /* the number of its latest document, plus one */
    uint64_t *places;    /* of its next entry */
    uint32_t *bin_numbers;

    list_bin *bins;    /* and one more, that starts at the end */
    uint64_t *written; /* for each bin: how far into it this process is */
    size_t bin_count, bin_capacity, max_waiting;
    spill entries;
};

static uint64_t lay_out(list_sort *self, uint8_t *base) {
    carver memory = {base, 0};
    self->lengths = carve(&memory, self->count * sizeof *self->lengths);
    self->own_lengths = carve(&memory, self->count * sizeof *self->own_lengths);
    self->written = carve(&memory, self->count * sizeof *self->written);
    self->last_seen = carve(&memory, self->count * sizeof *self->last_seen);
    self->places = carve(&memory, self->count * sizeof *self->places);
    self->bin_numbers = carve(&memory, self->count * sizeof *self->bin_numbers);
    self->bins = carve(&memory, (self->count + 1) * sizeof *self->bins);
    return memory.size;
}

static cmill_status find_own_documents(list_sort *self) {
    const row_share *own = &self->build_ctx->tokens->own;
    length_reader reader = {.input = self->build_ctx->tokens};
    uint64_t *ends[] = {&self->first_token, &self->end_token}, length;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const uint64_t token = own->first + i * own->rows.rows;
        while (token < own->total && reader.tokens < token)
            TRY(cmill_next_length(&reader, &length, self->build_ctx->call->error));
        *ends[i] = max_u64(reader.tokens, token);
    }
    return CMILL_OK;
}

typedef cmill_status entry_taker(list_sort *self, list_entry entry);

/* In the order of the documents. */
ALWAYS_INLINE cmill_status visit_entries(list_sort *self, const char *stage, entry_taker *take) {
    api_call *call = self->build_ctx->call;
    length_reader reader = {.input = self->build_ctx->tokens};
    int64_t codes[ITEMS_PER_READ];
    memset(self->last_seen, 0, self->count * sizeof *self->last_seen);
    cmill_call_begin_stage(call, stage, "vectors", self->end_token - self->first_token);
    for (uint64_t first = self->first_token; first < self->end_token; first += ITEMS_PER_READ) {
        const size_t count = min_u64(ITEMS_PER_READ, self->end_token - first);
        TRY(cmill_call_report(call, first - self->first_token));
        TRY(cmill_writer_get_codes(self->writer, first, count, codes, call->error));
        for (size_t i = 0; i < count; i++) {
            for (uint64_t length; reader.tokens <= first + i;)
                TRY(cmill_next_length(&reader, &length, call->error));
            const uint64_t code = (uint64_t)codes[i];
            if (code >= self->count)
                return FAIL(call->error, CMILL_ERROR_IO,
                            "a code changed on the disk; check the disk");
            if (self->last_seen[code] == reader.documents) continue;
            self->last_seen[code] = (uint32_t)reader.documents;
            TRY(take(self, (list_entry){(uint32_t)code, (uint32_t)reader.documents - 1}));
        }
    }
    return CMILL_OK;
}

static cmill_status count_entry(list_sort *self, list_entry entry) {
    self->own_lengths[entry.code]++;
    return CMILL_OK;
}

/* Returns the number of entries. */
static uint64_t place_lists(list_sort *self) {
    uint64_t total = 0;
    for (size_t code = 0; code < self->count; total += self->lengths[code++])
        self->places[code] = total;
    return total;
}

static void form_bins(list_sort *self, uint64_t total) {
    for (size_t code = 0; code < self->count; code++) {
        const uint64_t first = self->places[code];
        if (code == 0 || first + self->lengths[code] - self->bins[self->bin_count - 1].first >
                             self->bin_capacity)
            self->bins[self->bin_count++] = (list_bin){first, 0};
        self->bin_numbers[code] = (uint32_t)self->bin_count - 1;
        self->written[self->bin_count - 1] += self->own_lengths[code];
    }
    self->bins[self->bin_count].first = total;
}

static list_entry *waiting_entries(const list_sort *self, size_t bin) {
    return (list_entry *)(void *)self->buffers.data + bin * self->max_waiting;
}

static bool is_shared(const list_sort *self) {
    return rank_count(self->build_ctx->call) > 1;
}

static cmill_status flush_bin(list_sort *self, size_t number) {
    cmill_error *error = self->build_ctx->call->error;
    list_bin *bin = &self->bins[number];
    const list_entry *entries = waiting_entries(self, number);
    const uint64_t offset = (bin->first + self->written[number]) * sizeof *entries;
    const uint64_t size = bin->waiting * sizeof *entries;
    self->written[number] += bin->waiting;
    bin->waiting = 0;
    return is_shared(self) ? cmill_folder_write(self->writer->folder, SHARED_ENTRIES_FILE, entries,
                                                size, offset, error)
                           : cmill_spill_write(&self->entries, entries, size, offset, error);
}

static cmill_status read_entries(const list_sort *self, list_entry *entries, uint64_t first,
                                 size_t count) {
    cmill_error *error = self->build_ctx->call->error;
    const uint64_t size = count * sizeof *entries, offset = first * sizeof *entries;
    return is_shared(self) ? cmill_folder_read(self->writer->folder, SHARED_ENTRIES_FILE, entries,
                                               size, offset, error)
                           : cmill_spill_read(&self->entries, entries, size, offset, error);
}

static cmill_status deal_entry(list_sort *self, list_entry entry) {
    const size_t number = self->bin_numbers[entry.code];
    /* The counts bound every write below, so a change since must not pass. */
    if (self->own_lengths[entry.code]-- == 0)
        return FAIL_CHANGED(self->build_ctx->call->error,
                            "the lengths or the codes changed while they were read; try again");
    waiting_entries(self, number)[self->bins[number].waiting++] = entry;
    return self->bins[number].waiting == self->max_waiting ? flush_bin(self, number) : CMILL_OK;
}

static cmill_status write_bin(list_sort *self, const list_bin *bin, uint64_t *done) {
    api_call *call = self->build_ctx->call;
    int64_t *documents = (void *)self->buffers.data;
    list_entry entries[ITEMS_PER_READ];
    for (uint64_t first = bin->first, end; first < bin[1].first; first = end) {
        end = min_u64(first + self->bin_capacity, bin[1].first);
        TRY(cmill_call_report(call, *done));
        *done += end - first;
        for (uint64_t at = first; at < end; at += ITEMS_PER_READ) {
            const size_t count = min_u64(ITEMS_PER_READ, end - at);
            TRY(read_entries(self, entries, at, count));
            for (size_t i = 0; i < count; i++) {
                const uint64_t place =
                    entries[i].code < self->count ? self->places[entries[i].code]++ : end;
                if (place < first || place >= end)
                    return FAIL(call->error, CMILL_ERROR_IO,
                                "the lists' entries came back changed; check the file system");
                documents[place - first] = entries[i].document;
            }
        }
        TRY(cmill_folder_write(self->writer->folder, LISTS_FILE, documents,
                               (end - first) * sizeof *documents,
                               NPY_WRITTEN_HEADER + first * sizeof *documents, call->error));
    }
    return CMILL_OK;
}

/* Sets *total to the number of entries. */
static cmill_status count_lists(list_sort *self, uint64_t *total) {
    api_call *call = self->build_ctx->call;
    TRY(cmill_pages_reserve(&self->tables, lay_out(self, NULL), "counting the lists", call->error));
    lay_out(self, self->tables.data);
    TRY(find_own_documents(self));
    TRY(visit_entries(self, "counting the lists", count_entry));
    memcpy(self->lengths, self->own_lengths, self->count * sizeof *self->lengths);
    /* Two lengths to a word, since no sum passes 32 bits. */
    TRY(cmill_ranks_allreduce(call, self->lengths, divide_up(self->count, 2), REDUCE_SUM));
    *total = place_lists(self);
    TRY(cmill_writer_put_array(self->writer, LIST_LENGTHS_FILE, CMILL_I32, self->count, 0,
                               self->lengths));
    return cmill_writer_put_array(self->writer, LISTS_FILE, CMILL_I64, *total, 0, NULL);
}

static cmill_status deal_entries(list_sort *self, uint64_t total) {
    build_context *build_ctx = self->build_ctx;
    api_call *call = build_ctx->call;
    const uint64_t size = total * sizeof(list_entry);
    if (!is_shared(self))
        TRY(cmill_build_spill(build_ctx, &self->entries, size));
    else if (is_root_rank(call))
        TRY(cmill_folder_reserve(self->writer->folder, SHARED_ENTRIES_FILE, size, call->error));
    TRY(cmill_writer_publish(self->writer));
    uint64_t room;
    TRY(cmill_build_room(build_ctx, &room));
    room /= sizeof(list_entry);
    self->bin_capacity =
        min_u64(min_u64(room, divide_up(total, rank_count(call))), MAX_BIN_ENTRIES);
    form_bins(self, total);
    TRY(cmill_ranks_allreduce(call, self->written, self->bin_count, REDUCE_EXCLUSIVE_SCAN));
    self->max_waiting = min_u64(divide_up(room, max_u64(self->bin_count, 1)), MAX_WAITING);
    TRY(cmill_pages_reserve(&self->buffers,
                            max_u64(self->bin_capacity, self->bin_count * self->max_waiting) *
                                sizeof(list_entry),
                            "sorting the lists", call->error));
    TRY(visit_entries(self, "sorting the lists", deal_entry));
    for (size_t bin = 0; bin < self->bin_count; bin++) TRY(flush_bin(self, bin));
    return cmill_writer_publish(self->writer);
}

static cmill_status sort_entries(list_sort *self) {
    api_call *call = self->build_ctx->call;
    uint64_t total = 0, own_total = 0, done = 0;
    TRY(cmill_writer_publish(self->writer));
    TRY(count_lists(self, &total));
    TRY(deal_entries(self, total));
    for (size_t bin = own_rank(call); bin < self->bin_count; bin += rank_count(call))
        own_total += self->bins[bin + 1].first - self->bins[bin].first;
    cmill_call_begin_stage(call, "writing the lists", "entries", own_total);
    for (size_t bin = own_rank(call); bin < self->bin_count; bin += rank_count(call))
        TRY(write_bin(self, &self->bins[bin], &done));
    TRY(cmill_writer_publish(self->writer));
    if (is_shared(self) && is_root_rank(call))
        cmill_folder_delete(self->writer->folder, SHARED_ENTRIES_FILE);
    return CMILL_OK;
}

cmill_status cmill_write_lists(build_context *build_ctx, const index_writer *writer) {
    list_sort self = {
        .build_ctx = build_ctx, .writer = writer, .count = build_ctx->recipe.centroids};
    const cmill_status status = sort_entries(&self);
    cmill_build_unspill(build_ctx, &self.entries);
    cmill_pages_release(&self.tables);
    cmill_pages_release(&self.buffers);
    return status;
}
