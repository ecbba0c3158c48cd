/* Makes the inverted lists by a counting sort in two levels.
 *
 * An entry is a pair of a centroid and a document that has a token there. One pass over the codes
 * counts the entries of each list, which fixes where every entry belongs. A second pass distributes
 * the entries into bins, each of which is a run of neighbouring lists, in a spill. Each bin then
 * either fits in memory, where it is put in order, or is a single list and so in order already.
 *
 * With several ranks, each distributes the documents that start among its tokens, into its own
 * stretch of every bin in one shared file. The ranks then share out the bins, round robin. */
#include "index/store/lists.h"

#include "format/npy.h"
#include "index/store/layout.h"

#include <string.h>

enum { ITEMS_PER_READ = 4096, MAX_BIN_ENTRIES = 1 << 20, MAX_BUFFERED = 4096 };

#define SHARED_ENTRIES_FILE "entries"

typedef struct {
    uint32_t code, document;
} list_entry;

typedef struct {
    uint64_t first;    /* the place of its first entry among all the entries */
    uint32_t buffered; /* how many of its entries are waiting in memory to be written */
} list_bin;

typedef struct {
    api_call *call;
    const index_writer *writer;
    memory_plan *memory;
    size_t count;                    /* of centroids */
    uint64_t first_token, end_token; /* of this rank's documents */
    pages tables;                    /* holds the arrays below */
    pages buffers; /* holds the bins' buffered entries, and later one bin's lists */

    /* These have an element for each centroid. */
    uint32_t *lengths;     /* the entries in its list */
    uint32_t *own_lengths; /* those that come from this rank and have not been distributed yet */
    uint32_t *last_seen;   /* the number of the last document that had this code, plus one */
    uint64_t *places;      /* where its next entry belongs among all the entries */
    uint32_t *bin_numbers;

    list_bin *bins;    /* followed by one more, which starts where the entries end */
    uint64_t *written; /* for each bin, the offset in it at which this rank writes next */
    size_t bin_count;
    size_t bin_capacity; /* the most entries that are put in order at once */
    size_t max_buffered; /* for each bin */
    spill entries;       /* the bins, if there is only one rank */
} list_sort;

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

/* Sets *start to the first token of the first document that starts at or after `token`. */
static cmill_status find_document_start(length_reader *reader, uint64_t token, uint64_t *start,
                                        cmill_error *error) {
    *start = token;
    if (token == reader->input->own.total) return CMILL_OK;
    uint64_t length;
    while (reader->tokens < token) TRY(cmill_next_length(reader, &length, error));
    *start = reader->tokens;
    return CMILL_OK;
}

/* A document belongs to the rank that has its first token. */
static cmill_status find_own_documents(list_sort *self) {
    cmill_error *error = self->call->error;
    const row_share *own = &self->writer->target.tokens->own;
    length_reader reader = {.input = self->writer->target.tokens};
    TRY(find_document_start(&reader, own->first, &self->first_token, error));
    return find_document_start(&reader, own->first + own->rows.rows, &self->end_token, error);
}

typedef cmill_status entry_handler(list_sort *self, list_entry entry);

/* Hands each entry of this rank's documents to `handle`, in the order of the documents. */
ALWAYS_INLINE cmill_status visit_entries(list_sort *self, const char *stage,
                                         entry_handler *handle) {
    api_call *call = self->call;
    length_reader reader = {.input = self->writer->target.tokens};
    int64_t codes[ITEMS_PER_READ];
    memset(self->last_seen, 0, self->count * sizeof *self->last_seen);
    cmill_call_begin_stage(call, stage, "vectors", self->end_token - self->first_token);
    for (uint64_t first = self->first_token; first < self->end_token; first += ITEMS_PER_READ) {
        const size_t count = min_u64(ITEMS_PER_READ, self->end_token - first);
        TRY(cmill_call_report(call, first - self->first_token));
        TRY(cmill_writer_get_codes(self->writer, first, count, codes, call->error));
        for (size_t i = 0; i < count; i++) {
            uint64_t length;
            while (reader.tokens <= first + i)
                TRY(cmill_next_length(&reader, &length, call->error));
            const uint64_t code = (uint64_t)codes[i];
            if (code >= self->count)
                return FAIL(call->error, CMILL_ERROR_IO,
                            "a code changed on the disk; check the disk");
            if (self->last_seen[code] == reader.documents) continue;
            self->last_seen[code] = (uint32_t)reader.documents;
            TRY(handle(self, (list_entry){(uint32_t)code, (uint32_t)reader.documents - 1}));
        }
    }
    return CMILL_OK;
}

static cmill_status count_entry(list_sort *self, list_entry entry) {
    self->own_lengths[entry.code]++;
    return CMILL_OK;
}

/* Finds where each list starts, and returns the number of entries. */
static uint64_t place_lists(list_sort *self) {
    uint64_t total = 0;
    for (size_t code = 0; code < self->count; code++) {
        self->places[code] = total;
        total += self->lengths[code];
    }
    return total;
}

/* Starts a new bin wherever the next list would overfill the last. It leaves in `written` how many
 * entries this rank has for each bin. */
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

static list_entry *buffered_entries(const list_sort *self, size_t bin) {
    return (list_entry *)(void *)self->buffers.data + bin * self->max_buffered;
}

/* Several ranks keep the bins in a file in the index's folder, which all of them can reach. */
static bool is_shared(const list_sort *self) {
    return rank_count(self->call) > 1;
}

static cmill_status flush_bin(list_sort *self, size_t number) {
    cmill_error *error = self->call->error;
    list_bin *bin = &self->bins[number];
    const list_entry *entries = buffered_entries(self, number);
    const uint64_t offset = (bin->first + self->written[number]) * sizeof *entries;
    const uint64_t size = bin->buffered * sizeof *entries;
    self->written[number] += bin->buffered;
    bin->buffered = 0;
    return is_shared(self) ? cmill_folder_write(self->writer->target.folder, SHARED_ENTRIES_FILE,
                                                entries, size, offset, error)
                           : cmill_spill_write(&self->entries, entries, size, offset, error);
}

static cmill_status read_entries(const list_sort *self, list_entry *entries, uint64_t first,
                                 size_t count) {
    cmill_error *error = self->call->error;
    const uint64_t size = count * sizeof *entries, offset = first * sizeof *entries;
    return is_shared(self) ? cmill_folder_read(self->writer->target.folder, SHARED_ENTRIES_FILE,
                                               entries, size, offset, error)
                           : cmill_spill_read(&self->entries, entries, size, offset, error);
}

static cmill_status distribute_entry(list_sort *self, list_entry entry) {
    const size_t number = self->bin_numbers[entry.code];
    /* The first pass's counts keep every write in bounds, so an extra entry must be refused. */
    if (self->own_lengths[entry.code] == 0)
        return FAIL_CHANGED(self->call->error,
                            "the lengths or the codes changed while they were read; try again");
    self->own_lengths[entry.code]--;
    buffered_entries(self, number)[self->bins[number].buffered++] = entry;
    return self->bins[number].buffered == self->max_buffered ? flush_bin(self, number) : CMILL_OK;
}

/* Puts a bin's entries in order and writes their documents to the lists' file. A bin beyond the
 * capacity is a single list, and goes in several parts. *done counts entries for the progress. */
static cmill_status write_bin(list_sort *self, const list_bin *bin, uint64_t *done) {
    api_call *call = self->call;
    int64_t *documents = (void *)self->buffers.data;
    list_entry entries[ITEMS_PER_READ];
    for (uint64_t first = bin->first; first < bin[1].first; first += self->bin_capacity) {
        const uint64_t end = min_u64(first + self->bin_capacity, bin[1].first);
        TRY(cmill_call_report(call, *done));
        *done += end - first;
        for (uint64_t at = first; at < end; at += ITEMS_PER_READ) {
            const size_t count = min_u64(ITEMS_PER_READ, end - at);
            TRY(read_entries(self, entries, at, count));
            for (size_t i = 0; i < count; i++) {
                const uint32_t code = entries[i].code;
                if (code >= self->count || self->places[code] < first || self->places[code] >= end)
                    return FAIL(call->error, CMILL_ERROR_IO,
                                "the lists' entries came back changed; check the file system");
                documents[self->places[code] - first] = entries[i].document;
                self->places[code]++;
            }
        }
        TRY(cmill_folder_write(self->writer->target.folder, LISTS_FILE, documents,
                               (end - first) * sizeof *documents,
                               NPY_WRITTEN_HEADER + first * sizeof *documents, call->error));
    }
    return CMILL_OK;
}

/* The first pass. It writes the lists' lengths, claims room for the lists, and sets *total to the
 * number of entries. */
static cmill_status count_lists(list_sort *self, uint64_t *total) {
    api_call *call = self->call;
    TRY(cmill_pages_reserve(&self->tables, lay_out(self, NULL), "counting the lists", call->error));
    lay_out(self, self->tables.data);
    TRY(find_own_documents(self));
    TRY(visit_entries(self, "counting the lists", count_entry));
    memcpy(self->lengths, self->own_lengths, self->count * sizeof *self->lengths);
    /* Two lengths are summed in each 64-bit word, which is safe because no sum passes 32 bits. */
    TRY(cmill_ranks_allreduce(call, self->lengths, divide_up(self->count, 2), REDUCE_SUM));
    *total = place_lists(self);
    TRY(cmill_writer_put_array(self->writer, LIST_LENGTHS_FILE, CMILL_I32, self->count, 0,
                               self->lengths));
    return cmill_writer_put_array(self->writer, LISTS_FILE, CMILL_I64, *total, 0, NULL);
}

/* The second pass, which writes every entry into its bin. */
static cmill_status distribute_entries(list_sort *self, uint64_t total) {
    api_call *call = self->call;
    const uint64_t size = total * sizeof(list_entry);
    if (!is_shared(self))
        TRY(cmill_memory_open_spill(self->memory, &self->entries, size, call->error));
    else if (is_root_rank(call))
        TRY(cmill_folder_reserve(self->writer->target.folder, SHARED_ENTRIES_FILE, size,
                                 call->error));
    TRY(cmill_writer_publish(self->writer));
    uint64_t room;
    TRY(cmill_memory_room(call, self->memory, &room));
    room /= sizeof(list_entry);
    self->bin_capacity =
        min_u64(min_u64(room, divide_up(total, rank_count(call))), MAX_BIN_ENTRIES);
    form_bins(self, total);
    /* In each bin, this rank's entries follow those of the lower ranks. */
    TRY(cmill_ranks_allreduce(call, self->written, self->bin_count, REDUCE_EXCLUSIVE_SCAN));
    self->max_buffered = min_u64(divide_up(room, max_u64(self->bin_count, 1)), MAX_BUFFERED);
    TRY(cmill_pages_reserve(&self->buffers,
                            max_u64(self->bin_capacity, self->bin_count * self->max_buffered) *
                                sizeof(list_entry),
                            "sorting the lists", call->error));
    TRY(visit_entries(self, "sorting the lists", distribute_entry));
    for (size_t bin = 0; bin < self->bin_count; bin++) TRY(flush_bin(self, bin));
    return cmill_writer_publish(self->writer);
}

static cmill_status sort_entries(list_sort *self) {
    api_call *call = self->call;
    uint64_t total = 0, own_total = 0, done = 0;
    TRY(cmill_writer_publish(self->writer));
    TRY(count_lists(self, &total));
    TRY(distribute_entries(self, total));
    for (size_t bin = own_rank(call); bin < self->bin_count; bin += rank_count(call))
        own_total += self->bins[bin + 1].first - self->bins[bin].first;
    cmill_call_begin_stage(call, "writing the lists", "entries", own_total);
    for (size_t bin = own_rank(call); bin < self->bin_count; bin += rank_count(call))
        TRY(write_bin(self, &self->bins[bin], &done));
    TRY(cmill_writer_publish(self->writer));
    if (is_shared(self) && is_root_rank(call))
        cmill_folder_delete(self->writer->target.folder, SHARED_ENTRIES_FILE);
    return CMILL_OK;
}

cmill_status cmill_write_lists(const index_writer *writer, memory_plan *memory) {
    list_sort self = {.call = writer->call,
                      .writer = writer,
                      .memory = memory,
                      .count = writer->target.centroid_count};
    const cmill_status status = sort_entries(&self);
    cmill_memory_close_spill(memory, &self.entries);
    cmill_pages_release(&self.tables);
    cmill_pages_release(&self.buffers);
    return status;
}
