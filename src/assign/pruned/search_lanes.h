/* Finds the pruned codes of a batch of rows. Both of its steps, among the centres and within a
 * cell, find the exact best of a list for some rows: a screen gives each pair a ceiling and a
 * floor, and only the entries whose ceiling reaches the row's highest floor are compared exactly.
 *
 * A list is not stored in the order that the screen reads. That would take a copy of a centroid for
 * each of its lists, which no cache would hold. The rows are sorted by cell instead, and each list
 * is transposed once for the batch, which costs as much as screening 10 to 20 rows. */
#ifndef CMILL_ASSIGN_PRUNED_SEARCH_LANES_H
#define CMILL_ASSIGN_PRUNED_SEARCH_LANES_H

#include "assign/pruned/layout.h"
#include "assign/pruned/packing_lanes.h"

/* A list is screened in pieces of at most this size, so that a piece stays in the L2 cache. */
enum { PIECE_BYTES = 160 * 1024, MAX_PIECE_ENTRIES = 1024 };

typedef struct {
    float step, radius; /* of the row, as packing_lanes.h defines them */
    float norm;         /* a little over its length, or 0 if it is not about unit length */
    /* These are of the list that the row is meeting. */
    float floor;   /* the highest so far */
    uint32_t best; /* the code of the best entry so far, or NO_BEST */
} pruned_row;

/* An entry that a row has yet to be compared with. Those comparisons read floats that are seldom in
 * a near cache, so they wait in a queue from which their memory can be prefetched. */
typedef struct {
    uint32_t row, code;
    float ceiling;
} candidate;

enum { MAX_QUEUED = 2 * MAX_PIECE_ENTRIES, MASK_BITS = 64 };

/* Stands for the cell of a row that has its code already. */
enum { NO_CELL = MAX_CELLS };

typedef struct {
    const pruned_batch *batch;
    size_t width, piece_entries;
    size_t ceiling_count; /* for each row of the tile: piece_entries, rounded up to whole masks */
    uint64_t products;    /* since the last poll */
    const packed_codebook *table; /* the centres in the first step, and then the centroids */
    candidate *queue;
    size_t queued;

    /* These have an element for each row. */
    pruned_row *rows;
    uint8_t *rounded;
    uint32_t *cells;
    uint32_t *order; /* the numbers of the rows, sorted by cell */

    uint32_t *cell_ends; /* where each cell's rows end in `order` */
    float *centred;      /* room for one vector */
    uint8_t *tile;       /* CENTROID_GRAIN rounded rows, as the product reads them */
    u32v *panels;   /* a piece: for each TILE_ROWS entries, for each word, TILE_VECTORS vectors */
    f32v *ceilings; /* for each row of the tile, one for each entry of the piece */
} pruned_search;

static uint64_t lay_out_search(pruned_search *self, uint8_t *base, size_t width, size_t rows) {
    const size_t panels = PIECE_BYTES / (TILE_ROWS * record_size(width));
    self->width = width;
    self->piece_entries = min_u64(max_u64(panels, 1) * TILE_ROWS, MAX_PIECE_ENTRIES);
    self->ceiling_count = round_up(self->piece_entries, MASK_BITS);
    carver memory = {base, 0};
    self->rows = carve(&memory, rows * sizeof *self->rows);
    self->rounded = carve(&memory, rows * rounded_size(width));
    self->cells = carve(&memory, rows * sizeof *self->cells);
    self->order = carve(&memory, rows * sizeof *self->order);
    self->queue = carve(&memory, MAX_QUEUED * sizeof *self->queue);
    self->cell_ends = carve(&memory, MAX_CELLS * sizeof *self->cell_ends);
    self->centred = carve(&memory, round_up(width, LANES32) * sizeof(float));
    self->tile = carve(&memory, CENTROID_GRAIN * rounded_size(width));
    self->panels = carve(&memory, self->piece_entries * record_size(width));
    self->ceilings = carve(&memory, CENTROID_GRAIN * self->ceiling_count * sizeof(float));
    return memory.size;
}

static uint64_t pruned_scratch_size(size_t width, size_t rows) {
    pruned_search unused;
    return lay_out_search(&unused, NULL, width, rows);
}

/* ---- One list ---- */

ALWAYS_INLINE void prefetch_all(const void *start, size_t size) {
    for (size_t at = 0; at < size; at += CACHE_LINE) prefetch_to_l1(start, at);
    prefetch_to_l1(start, size - 1);
}

/* Transposes the records of a piece into panels. The last panel is filled up with the last entry.
 */
NEVER_INLINE void load_piece(const pruned_search *self, const uint32_t *codes, size_t count) {
    enum { ENTRIES_AHEAD = 32 };
    const size_t words = record_words(self->width), size = record_size(self->width);
    const uint8_t *records = self->table->records;
    for (size_t first = 0; first < round_up(count, TILE_ROWS); first += LANES32) {
        const float *starts[LANES32];
        for (size_t lane = 0; lane < LANES32; lane++) {
            starts[lane] = (const void *)(records + codes[min_u64(first + lane, count - 1)] * size);
            if (first + lane + ENTRIES_AHEAD < count)
                prefetch_all(records + codes[first + lane + ENTRIES_AHEAD] * size, size);
        }
        u32v *to =
            self->panels + first / TILE_ROWS * words * TILE_VECTORS + first % TILE_ROWS / LANES32;
        for (size_t word = 0; word < words; word += 4) {
            f32v columns[4];
            f32v_load_columns(columns, starts, word);
            UNROLL
            for (size_t i = 0; i < 4; i++) to[(word + i) * TILE_VECTORS] = (u32v)columns[i];
        }
    }
}

/* Copies some rounded rows into the tile. Bytes are interleaved a word at a time. */
static inline void load_tile(const pruned_search *self, const uint32_t rows[CENTROID_GRAIN]) {
    const size_t size = rounded_size(self->width);
    for (size_t r = 0; r < CENTROID_GRAIN; r++) {
        const uint8_t *from = self->rounded + rows[r] * size;
#ifdef DOT_BYTE_LEVELS
        uint8_t *to = self->tile + 4 * r;
        UNROLL_BY(4)
        for (size_t at = 0; at < size; at += 4) memcpy(to + at * CENTROID_GRAIN, from + at, 4);
#else
        memcpy(self->tile + r * size, from, size);
#endif
    }
}

/* Stores the ceilings of the tile's rows for `count` entries, and raises each row's floors. This is
 * a function of its own so that the sums keep their registers. */
NEVER_INLINE void screen_piece(const pruned_search *self, const uint32_t rows[CENTROID_GRAIN],
                               size_t count, f32v floors[CENTROID_GRAIN]) {
    const size_t width = self->width, steps = packed_steps(width, PRUNED_SCREEN);
    const size_t row_vectors = self->ceiling_count / LANES32;
    float row_steps[CENTROID_GRAIN], row_radii[CENTROID_GRAIN];
    for (size_t r = 0; r < CENTROID_GRAIN; r++) {
        row_steps[r] = self->rows[rows[r]].step;
        row_radii[r] = self->rows[rows[r]].radius;
    }
    const u32v *panel = self->panels;
    f32v *ceilings = self->ceilings;
    for (size_t first = 0; first < count; first += TILE_ROWS) {
        f32v products[TILE_SUMS];
#ifdef DOT_BYTE_LEVELS
        multiply_bytes(products, panel, TILE_VECTORS, self->tile, padded_width(width));
#else
        multiply_floats(products, panel, self->tile, rounded_size(width), steps);
#endif
        const u32v *terms = panel + steps * TILE_VECTORS;
        UNROLL
        for (size_t r = 0; r < CENTROID_GRAIN; r++) {
            const f32v row_step = f32v_splat(row_steps[r]), row_radius = f32v_splat(row_radii[r]);
            f32v floor = floors[r];
            UNROLL
            for (size_t v = 0; v < TILE_VECTORS; v++) {
                const f32v radii = (f32v)terms[TERM_RADIUS * TILE_VECTORS + v];
                const f32v estimates = f32v_multiply_add(
                    products[r * TILE_VECTORS + v] * (f32v)terms[TERM_STEP * TILE_VECTORS + v],
                    row_step, (f32v)terms[TERM_BIAS * TILE_VECTORS + v]);
                ceilings[r * row_vectors + v] = f32v_multiply_add(row_radius, radii, estimates);
                floor = f32v_max(floor, f32v_multiply_add(-row_radius, radii, estimates));
            }
            floors[r] = floor;
        }
        panel += record_words(width) * TILE_VECTORS;
        ceilings += TILE_VECTORS;
    }
}

/* Compares each queued candidate that can still win with its row's best so far. */
NEVER_INLINE void empty_queue(pruned_search *self) {
    enum { CANDIDATES_AHEAD = 6 };
    const cmill_plaid_codebook *codebook = self->table->codebook;
    const size_t width = self->width;
    for (size_t i = 0; i < self->queued; i++) {
        const candidate *next = &self->queue[i];
        if (i + CANDIDATES_AHEAD < self->queued) {
            const candidate *later = next + CANDIDATES_AHEAD;
            prefetch_all(centroid_of(codebook, later->code), width * sizeof(float));
            prefetch_to_l1(codebook->norms, later->code * sizeof(double));
            if (later->row != later[-1].row)
                prefetch_all(self->batch->rows + later->row * width, width * sizeof(float));
        }
        pruned_row *row = &self->rows[next->row];
        if (next->ceiling < row->floor - PRUNED_SLACK) continue;
        best_so_far best = no_best_yet(self->batch->rows + next->row * width);
        best.code = row->best;
        best.row_norm = row->norm;
        consider_candidate(&best, codebook, next->code);
        row->best = best.code;
    }
    self->queued = 0;
}

/* Queues the entries of a piece whose ceilings reach a row's floor. They are few and lie anywhere,
 * so all the masks are made first, without a branch that would be mispredicted. */
static inline void queue_candidates(pruned_search *self, uint32_t row, const uint32_t *codes,
                                    size_t count, const float *ceilings) {
    const f32v threshold = f32v_splat(self->rows[row].floor - PRUNED_SLACK);
    uint64_t masks[MAX_PIECE_ENTRIES / MASK_BITS];
    uint32_t nonzero_masks = 0;
    for (size_t word = 0; word * MASK_BITS < count; word++) {
        uint64_t mask = 0;
        UNROLL
        for (size_t i = 0; i < MASK_BITS; i += LANES32)
            mask |= (uint64_t)f32v_at_least(f32v_load(ceilings + word * MASK_BITS + i), threshold)
                    << i;
        const size_t left = count - word * MASK_BITS;
        if (left < MASK_BITS) mask &= ((uint64_t)1 << left) - 1;
        masks[word] = mask;
        nonzero_masks |= (uint32_t)(mask != 0) << word;
    }
    size_t queued = self->queued;
    while (nonzero_masks) {
        const size_t word = (size_t)__builtin_ctz(nonzero_masks);
        const size_t entry = word * MASK_BITS + (size_t)__builtin_ctzll(masks[word]);
        self->queue[queued++] = (candidate){row, codes[entry], ceilings[entry]};
        masks[word] &= masks[word] - 1;
        nonzero_masks ^= (uint32_t)(masks[word] == 0) << word;
    }
    self->queued = queued;
}

/* Takes 1 to CENTROID_GRAIN rows through the piece that has been loaded. */
static inline void search_piece(pruned_search *self, const uint32_t *codes, size_t count,
                                bool is_whole_list, const uint32_t *rows, size_t row_count) {
    uint32_t tile_rows[CENTROID_GRAIN];
    f32v floors[CENTROID_GRAIN];
    for (size_t r = 0; r < CENTROID_GRAIN; r++) {
        tile_rows[r] = rows[min_u64(r, row_count - 1)];
        floors[r] = f32v_splat(self->rows[tile_rows[r]].floor);
    }
    load_tile(self, tile_rows);
    screen_piece(self, tile_rows, count, floors);
    for (size_t r = 0; r < row_count; r++) {
        pruned_row *row = &self->rows[rows[r]];
        if (row->norm == 0) continue;
        row->floor = f32v_highest(floors[r]);
        if (self->queued + count > MAX_QUEUED) empty_queue(self);
        const size_t before = self->queued;
        queue_candidates(self, rows[r], codes, count,
                         (const float *)self->ceilings + r * self->ceiling_count);
        /* Most rows have one candidate, which wins without its floats being read. */
        if (is_whole_list && self->queued == before + 1) {
            row->best = self->queue[before].code;
            self->queued = before;
        }
    }
}

/* Screens some rows against a list, which is not empty. Once the queue has been emptied, `best` of
 * each is its winner. A row of zeros ties everywhere, so it gets the first entry. */
static cmill_status search_list(pruned_search *self, const uint32_t *list, size_t length,
                                const uint32_t *rows, size_t row_count) {
    enum { PRODUCTS_PER_POLL = 1 << 26 };
    for (size_t i = 0; i < row_count; i++) {
        pruned_row *row = &self->rows[rows[i]];
        row->floor = -INFINITY;
        row->best = row->norm == 0 ? list[0] : NO_BEST;
    }
    const size_t row_size = rounded_size(self->width);
    for (size_t first = 0; first < length; first += self->piece_entries) {
        const size_t count = min_u64(self->piece_entries, length - first);
        for (size_t i = 0; i < min_u64(CENTROID_GRAIN, row_count); i++)
            prefetch_all(self->rounded + rows[i] * row_size, row_size);
        load_piece(self, list + first, count);
        for (size_t done = 0; done < row_count; done += CENTROID_GRAIN) {
            const size_t end = min_u64(done + CENTROID_GRAIN, row_count);
            for (size_t i = end; i < min_u64(end + CENTROID_GRAIN, row_count); i++)
                prefetch_all(self->rounded + rows[i] * row_size, row_size);
            search_piece(self, list + first, count, count == length, rows + done, end - done);
            self->products += CENTROID_GRAIN * count * self->width;
            if (self->products < PRODUCTS_PER_POLL || !self->batch->lease) continue;
            self->products = 0;
            TRY(cmill_lease_poll(self->batch->lease));
        }
    }
    return CMILL_OK;
}

/* ---- A batch ---- */

NEVER_INLINE void round_rows(const pruned_search *self) {
    enum { ROWS_AHEAD = 4 };
    const pruned_batch *batch = self->batch;
    const size_t width = self->width;
    for (size_t i = 0; i < batch->count; i++) {
        prefetch_all(batch->rows + min_u64(i + ROWS_AHEAD, batch->count - 1) * width,
                     width * sizeof(float));
        const rounding row =
            round_vector(self->rounded + i * rounded_size(width), self->centred,
                         batch->rows + i * width, batch->cells->origin, width, true);
        const bool is_about_unit = row.whole > 0.5F && row.whole < 1.9F;
        self->rows[i] = (pruned_row){.step = row.step,
                                     .radius = radius_of_row(row),
                                     .norm = is_about_unit ? RADIUS_MARGIN * row.whole : 0};
        self->order[i] = (uint32_t)i;
    }
}

static inline bool cell_lists_code(const cell_lists *cells, size_t cell, int64_t code) {
    const uint32_t *list = cells->lists + cells->list_starts[cell];
    size_t length = cells->list_starts[cell + 1] - cells->list_starts[cell];
    while (length > 1) {
        const size_t half = length / 2;
        list = list[half] <= code ? list + half : list;
        length -= half;
    }
    return *list == code;
}

/* Puts the rows that need a search of their cell's list in `order`, by a counting sort. */
static inline void sort_by_cell(const pruned_search *self) {
    const pruned_batch *batch = self->batch;
    uint32_t *ends = self->cell_ends;
    memset(ends, 0, batch->cells->cell_count * sizeof *ends);
    for (size_t i = 0; i < batch->count; i++) {
        const uint32_t cell = self->rows[i].best;
        const bool has_code =
            batch->has_exact_codes && cell_lists_code(batch->cells, cell, batch->codes[i]);
        self->cells[i] = has_code ? NO_CELL : cell;
        if (!has_code) ends[cell]++;
    }
    /* Each cell's count becomes its start, which then advances to its end. */
    uint32_t start = 0;
    for (size_t cell = 0; cell < batch->cells->cell_count; cell++) {
        const uint32_t count = ends[cell];
        ends[cell] = start;
        start += count;
    }
    for (size_t i = 0; i < batch->count; i++)
        if (self->cells[i] != NO_CELL) self->order[ends[self->cells[i]]++] = (uint32_t)i;
}

static cmill_status find_pruned_codes(const pruned_batch *batch) {
    const cell_lists *cells = batch->cells;
    if (!batch->scratch) __builtin_unreachable(); /* Only a measuring has no memory. */
    pruned_search self = {.batch = batch};
    lay_out_search(&self, batch->scratch, cells->centroids.codebook->width, batch->count);
    round_rows(&self);
    self.table = &cells->centres;
    TRY(search_list(&self, cells->live_cells, cells->live_count, self.order, batch->count));
    empty_queue(&self);
    sort_by_cell(&self);

    self.table = &cells->centroids;
    size_t first = 0;
    for (size_t cell = 0; cell < cells->cell_count; cell++) {
        const size_t end = self.cell_ends[cell];
        const uint64_t *starts = cells->list_starts + cell;
        if (first < end)
            TRY(search_list(&self, cells->lists + starts[0], starts[1] - starts[0],
                            self.order + first, end - first));
        first = end;
    }
    empty_queue(&self);
    for (size_t i = 0; i < batch->count; i++)
        if (self.cells[i] != NO_CELL) batch->codes[i] = self.rows[i].best;
    return CMILL_OK;
}

#endif
