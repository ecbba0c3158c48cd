/* A counting sort in two levels. One pass over the codes counts each list, which fixes where every
 * entry belongs. A second deals the entries into bins of neighbouring lists, in a spill. Each bin
 * then fits in memory, or is one list and so in order already. */
#include "index/lists.h"

#include "format/npy.h"
#include "index/layout.h"

#include <string.h>

enum { ITEMS_PER_READ = 4096, MOST_BIN_ENTRIES = 1 << 20, MOST_WAITING = 4096 };

typedef struct {
    uint32_t code, document;
} list_entry;

typedef struct {
    uint64_t first, written; /* places among all entries */
    uint32_t waiting;
} list_bin;

typedef struct list_sort list_sort;
struct list_sort {
    workshop *shop;
    const index_writer *writer;
    size_t count;
    pages tables, buffers;

    /* For each centroid. */
    uint32_t *lengths;
    uint32_t *last_seen; /* the number of its latest document, plus one */
    uint64_t *places;    /* of its next entry */
    uint32_t *bin_numbers;

    list_bin *bins; /* and one more, that starts at the end */
    size_t bin_count, bin_capacity, most_waiting;
    spill entries;
};

static uint64_t lay_out(list_sort *self, uint8_t *base) {
    carver memory = {base, 0};
    self->lengths = carve(&memory, self->count * sizeof *self->lengths);
    self->last_seen = carve(&memory, self->count * sizeof *self->last_seen);
    self->places = carve(&memory, self->count * sizeof *self->places);
    self->bin_numbers = carve(&memory, self->count * sizeof *self->bin_numbers);
    self->bins = carve(&memory, (self->count + 1) * sizeof *self->bins);
    return memory.size;
}

typedef cmill_status entry_taker(list_sort *self, list_entry entry);

/* In the order of the documents. */
ALWAYS_INLINE cmill_status visit_entries(list_sort *self, const char *stage, entry_taker *take) {
    api_call *call = self->shop->call;
    const uint64_t tokens = self->shop->tokens->rows.rows;
    length_reader reader = {.input = self->shop->tokens};
    int64_t codes[ITEMS_PER_READ];
    memset(self->last_seen, 0, self->count * sizeof *self->last_seen);
    cmill_call_begin_stage(call, stage, "vectors", tokens);
    for (uint64_t first = 0; first < tokens; first += ITEMS_PER_READ) {
        const size_t count = min_u64(ITEMS_PER_READ, tokens - first);
        TRY(cmill_call_report(call, first));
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
    self->lengths[entry.code]++;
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
            self->bins[self->bin_count++] = (list_bin){first, first, 0};
        self->bin_numbers[code] = (uint32_t)self->bin_count - 1;
    }
    self->bins[self->bin_count].first = total;
}

static list_entry *waiting_entries(const list_sort *self, size_t bin) {
    return (list_entry *)(void *)self->buffers.data + bin * self->most_waiting;
}

static cmill_status flush_bin(list_sort *self, size_t number) {
    list_bin *bin = &self->bins[number];
    const uint64_t offset = bin->written * sizeof(list_entry),
                   size = bin->waiting * sizeof(list_entry);
    bin->written += bin->waiting;
    bin->waiting = 0;
    return cmill_spill_write(&self->entries, waiting_entries(self, number), size, offset,
                             self->shop->call->error);
}

static cmill_status deal_entry(list_sort *self, list_entry entry) {
    const size_t number = self->bin_numbers[entry.code];
    /* The counts bound every write below, so a change since must not pass. */
    if (self->lengths[entry.code]-- == 0)
        return FAIL(self->shop->call->error, CMILL_ERROR_IO,
                    "the lengths or the codes changed while they were read; try again");
    waiting_entries(self, number)[self->bins[number].waiting++] = entry;
    return self->bins[number].waiting == self->most_waiting ? flush_bin(self, number) : CMILL_OK;
}

static cmill_status write_bin(list_sort *self, const list_bin *bin) {
    api_call *call = self->shop->call;
    int64_t *documents = (void *)self->buffers.data;
    list_entry entries[ITEMS_PER_READ];
    for (uint64_t first = bin->first, end; first < bin->written; first = end) {
        end = min_u64(first + self->bin_capacity, bin->written);
        TRY(cmill_call_report(call, first));
        for (uint64_t at = first; at < end; at += ITEMS_PER_READ) {
            const size_t count = min_u64(ITEMS_PER_READ, end - at);
            TRY(cmill_spill_read(&self->entries, entries, count * sizeof *entries,
                                 at * sizeof *entries, call->error));
            for (size_t i = 0; i < count; i++)
                documents[self->places[entries[i].code]++ - first] = entries[i].document;
        }
        TRY(cmill_folder_write(self->writer->folder, LISTS_FILE, documents,
                               (end - first) * sizeof *documents,
                               NPY_WRITTEN_HEADER + first * sizeof *documents, call->error));
    }
    return CMILL_OK;
}

static cmill_status sort_entries(list_sort *self) {
    workshop *shop = self->shop;
    cmill_error *error = shop->call->error;
    TRY(cmill_pages_reserve(&self->tables, lay_out(self, NULL), "counting the lists", error));
    lay_out(self, self->tables.data);
    TRY(visit_entries(self, "counting the lists", count_entry));
    const uint64_t total = place_lists(self);
    TRY(cmill_writer_put_array(self->writer, LIST_LENGTHS_FILE, CMILL_I32, self->count, 0,
                               self->lengths));
    TRY(cmill_writer_put_array(self->writer, LISTS_FILE, CMILL_I64, total, 0, NULL));

    TRY(cmill_workshop_spill(shop, &self->entries, total * sizeof(list_entry)));
    const uint64_t room = cmill_workshop_room(shop) / sizeof(list_entry);
    self->bin_capacity = min_u64(min_u64(room, total), MOST_BIN_ENTRIES);
    form_bins(self, total);
    self->most_waiting = min_u64(divide_up(room, max_u64(self->bin_count, 1)), MOST_WAITING);
    TRY(cmill_pages_reserve(&self->buffers,
                            max_u64(self->bin_capacity, self->bin_count * self->most_waiting) *
                                sizeof(list_entry),
                            "sorting the lists", error));
    TRY(visit_entries(self, "sorting the lists", deal_entry));
    for (size_t bin = 0; bin < self->bin_count; bin++) TRY(flush_bin(self, bin));

    cmill_call_begin_stage(shop->call, "writing the lists", "entries", total);
    for (size_t bin = 0; bin < self->bin_count; bin++) TRY(write_bin(self, &self->bins[bin]));
    return CMILL_OK;
}

cmill_status cmill_write_lists(workshop *shop, const index_writer *writer) {
    list_sort self = {.shop = shop, .writer = writer, .count = shop->recipe.centroids};
    const cmill_status status = sort_entries(&self);
    cmill_workshop_unspill(shop, &self.entries);
    cmill_pages_release(&self.tables);
    cmill_pages_release(&self.buffers);
    return status;
}
