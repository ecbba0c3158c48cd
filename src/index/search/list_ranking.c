/* Reads all the probed lists side by side, a window of documents at a time. The memory is that of
 * one window however many documents the index has, and windows that no list names are skipped. */
#include "index/search/list_ranking.h"

#include <math.h>

/* A window takes 37 bytes a document, and should stay in the second-level cache. With 1 MiB of
 * that, times were the same from 4,096 to 32,768 documents, and half as long again with 65,536. */
enum { WINDOW_DOCUMENTS = 16384 };

/* The state of one part of the documents. Each part has a thread's workspace to itself. */
typedef struct {
    size_t *count;
    scored_id *best; /* the best documents so far, and up to as many that have yet to be dropped */
    list_cursor *cursors;
    document_window window;
    float threshold; /* A document that does not score above this cannot be among the best. */
} ranking_part;

static size_t window_size(const search_plan *plan) {
    return min_u64(WINDOW_DOCUMENTS, round_up(plan->corpus->documents, 64));
}

static uint64_t lay_out(ranking_part *self, uint8_t *base, const search_plan *plan, size_t lists,
                        size_t wanted) {
    const size_t size = window_size(plan);
    carver memory = {base, 0};
    self->count = carve(&memory, sizeof(size_t));
    self->best =
        carve(&memory, (min_u64(2 * wanted, plan->corpus->documents) + 64) * sizeof(scored_id));
    self->cursors = carve(&memory, lists * sizeof(list_cursor));
    self->window.gains = carve(&memory, size * BYTE_BLOCK_TOKENS);
    self->window.totals = carve(&memory, size * sizeof(float));
    self->window.in_block = carve(&memory, size);
    self->window.in_query = carve(&memory, size / 8);
    return memory.size;
}

uint64_t cmill_ranking_workspace_size(const search_plan *plan, size_t lists, size_t wanted) {
    ranking_part unused;
    return lay_out(&unused, NULL, plan, lists, wanted);
}

typedef struct {
    const search_query *query;
    ranking_job job;
    size_t list_count, part_count;
    uint64_t part_size; /* in documents; a multiple of 64 */
} ranking;

static ranking_part part_of(const ranking *self, size_t number) {
    ranking_part part;
    lay_out(&part, workspace_of(&self->query->threads[number]), self->query->plan, self->list_count,
            self->job.wanted);
    return part;
}

/* Returns the part of a centroid's list whose entries are at least `document`. */
static list_cursor seek(const list_set *lists, uint32_t code, uint64_t document) {
    if (code >= lists->count) return (list_cursor){lists->entries, lists->entries};
    const uint64_t end = lists->starts[code + 1];
    uint64_t low = lists->starts[code], high = document == 0 ? low : end;
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        if (load_le32(lists->entries + middle * lists->entry_size) < document)
            low = middle + 1;
        else
            high = middle;
    }
    return (list_cursor){lists->entries + low * lists->entry_size,
                         lists->entries + end * lists->entry_size};
}

static void place_cursors(const ranking *self, list_cursor *cursor, const list_set *lists,
                          uint64_t document) {
    for (size_t b = 0; b < self->job.block_count; b++)
        for (size_t i = 0; i < self->job.blocks[b].count; i++)
            *cursor++ = seek(lists, self->job.blocks[b].lists[i].code, document);
}

static void clear_part(const ranking *self, ranking_part *part) {
    const size_t size = window_size(self->query->plan);
    memset(part->window.gains, 0, size * BYTE_BLOCK_TOKENS);
    memset(part->window.totals, 0, size * sizeof(float));
    memset(part->window.in_block, 0, size);
    memset(part->window.in_query, 0, size / 8);
    *part->count = 0;
    part->threshold = -1;
}

/* Cuts the part's documents down to the wanted number, and returns the lowest score among them. */
static float drop_worst(const ranking *self, const ranking_part *part) {
    *part->count = cmill_keep_best(part->best, *part->count, self->job.wanted);
    float lowest = INFINITY;
    for (size_t i = 0; i < *part->count; i++)
        lowest = part->best[i].score < lowest ? part->best[i].score : lowest;
    return lowest;
}

/* Takes the window's documents that score above the threshold, and clears it. The documents come in
 * ascending order, so one that only equals the threshold would lose the tie. */
static void collect_window(const ranking *self, ranking_part *part, const list_set *lists) {
    const search_plan *plan = self->query->plan;
    const document_window window = part->window;
    for (size_t word = 0; word < divide_up(window.count, 64); word++) {
        const uint64_t named = window.in_query[word];
        if (!named) continue;
        const uint64_t first = lists->first_document + window.first + 64 * word;
        float *totals = window.totals + 64 * word;
        uint64_t bits = named & subset_word(&plan->subset, first / 64) &
                        plan->kernel->totals_above(totals, part->threshold);
        for (; bits; bits &= bits - 1) {
            const size_t place = (size_t)__builtin_ctzll(bits);
            part->best[(*part->count)++] = (scored_id){totals[place], (uint32_t)(first + place)};
        }
        if (*part->count >= 2 * self->job.wanted) part->threshold = drop_worst(self, part);
        memset(totals, 0, 64 * sizeof *totals);
        window.in_query[word] = 0;
    }
}

/* Ranks the documents from `first` to `end` of one set of lists, numbered as its entries are. */
static cmill_status rank_range(const ranking *self, query_thread *thread, ranking_part *part,
                               const list_set *lists, uint64_t first, uint64_t end) {
    const search_plan *plan = self->query->plan;
    place_cursors(self, part->cursors, lists, first);
    while (first < end) {
        part->window.first = first;
        part->window.count = min_u64(window_size(plan), end - first);
        uint64_t next = UINT64_MAX;
        list_cursor *cursors = part->cursors;
        for (size_t b = 0; b < self->job.block_count; b++) {
            const probed_block *block = &self->job.blocks[b];
            next = min_u64(next,
                           plan->kernel->add_lists(&part->window, lists->entry_size, block->lists,
                                                   cursors, block->count, block->weight));
            cursors += block->count;
            TRY(count_work(thread, (block->count + part->window.count) * CACHE_MISS_WORK));
        }
        collect_window(self, part, lists);
        /* `next` lies beyond this window, unless the lists are damaged or are being written to. */
        first = max_u64(first + part->window.count, next / 64 * 64);
    }
    return CMILL_OK;
}

static cmill_status rank_part(const ranking *self, query_thread *thread, size_t number) {
    const search_corpus *corpus = self->query->corpus;
    ranking_part part = part_of(self, number);
    clear_part(self, &part);
    for (size_t i = 0; i < corpus->list_set_count; i++) {
        const list_set *lists = &corpus->list_sets[i];
        const uint64_t base = lists->first_document;
        const uint64_t first = max_u64(number * self->part_size, base);
        const uint64_t end = min_u64((number + 1) * self->part_size, base + lists->documents);
        if (first < end) TRY(rank_range(self, thread, &part, lists, first - base, end - base));
    }
    drop_worst(self, &part);
    return CMILL_OK;
}

static cmill_status rank_parts(const void *state, query_thread *thread, size_t first, size_t end) {
    for (size_t number = first; number < end; number++) TRY(rank_part(state, thread, number));
    return CMILL_OK;
}

static size_t count_threads(const search_query *query, ranking_job job) {
    if (query->plan->threads == 1) return 1;
    uint64_t entries = 0;
    for (size_t set = 0; set < query->corpus->list_set_count; set++) {
        const list_set *lists = &query->corpus->list_sets[set];
        for (size_t b = 0; b < job.block_count; b++) {
            for (size_t i = 0; i < job.blocks[b].count; i++) {
                const uint32_t code = job.blocks[b].lists[i].code;
                if (code < lists->count) entries += lists->starts[code + 1] - lists->starts[code];
            }
        }
    }
    return cmill_query_threads_for(query, (double)entries * (double)LIST_ENTRY_WORK);
}

cmill_status cmill_rank_from_lists(const search_query *query, ranking_job job, scored_id *documents,
                                   size_t *count) {
    ranking self = {.query = query, .job = job};
    for (size_t b = 0; b < job.block_count; b++) self.list_count += job.blocks[b].count;
    const size_t threads = count_threads(query, job);
    self.part_size = round_up(divide_up(query->corpus->listed_documents, threads), 64);
    self.part_count = divide_up(query->corpus->listed_documents, self.part_size);
    TRY(cmill_query_share(query, threads, rank_parts, &self, self.part_count));

    const ranking_part all = part_of(&self, 0);
    for (size_t number = 1; number < self.part_count; number++) {
        const ranking_part part = part_of(&self, number);
        memcpy(all.best + *all.count, part.best, *part.count * sizeof *part.best);
        *all.count = cmill_keep_best(all.best, *all.count + *part.count, job.wanted);
    }
    /* A damaged list may name a document that has no tokens. */
    *count = 0;
    for (size_t i = 0; i < *all.count; i++)
        if (has_tokens(query->corpus, all.best[i].id)) documents[(*count)++] = all.best[i];
    return CMILL_OK;
}
