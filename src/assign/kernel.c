/* The CPU kernel of assignment, which is compiled once for each instruction set.
 *
 * A screen is a matrix product that never stores a score. Each SIMD lane holds one row, so each
 * row's floor is a lane too, and the centroids are broadcast one element at a time. bound.h defines
 * ceilings, floors and candidates. */
#include "assign/kernel.h"

#include "assign/exact_lanes.h"
#include "assign/few_lanes.h"
#include "assign/pruned/cells_lanes.h"
#include "assign/pruned/search_lanes.h"
#include "assign/residual_lanes.h"

#include <float.h>

enum {
    /* The most entries that a vector of rows keeps in its log of candidates. */
    MAX_LOGGED = 1024,
    /* Centroids are taken in chunks of about this size. Every tile of a batch is screened against
     * one chunk before the next chunk is fetched. */
    CHUNK_BYTES = 192 * 1024,
    /* The lease is polled after this many products, which take a few milliseconds. */
    POLL_PRODUCTS = 1 << 26,
};

/* The parts of a batch's scratch. */
typedef struct {
    size_t tiles;
    row_lanes *lanes;   /* for the screens: one for each vector of rows */
    exact_bests *bests; /* for score_tiles: one for each vector of rows */
    u32v *packed;       /* the prepared rows: for each tile, for each step, TILE_VECTORS vectors */
    f32v *columns;      /* one vector of rows, transposed */
    uint8_t *chunk; /* some centroids, converted to words, floats or doubles when they are needed */
} workspace;

/* Returns the bytes from one centroid of a chunk to the next. An odd number of cache lines keeps a
 * tile's centroids from competing for the same cache sets. */
static size_t chunk_stride(size_t width, screen_kind kind) {
    if (kind == SCREEN_BYTES) return padded_width(width);
    return (divide_up(packed_steps(width, kind) * 4, CACHE_LINE) | 1) * CACHE_LINE;
}

static size_t chunk_entries(size_t width, size_t entries, screen_kind kind) {
    return round_up(min_u64(divide_up(CHUNK_BYTES, chunk_stride(width, kind)), entries),
                    CENTROID_GRAIN);
}

/* Divides the scratch at `base` into a workspace, and returns its size. With a NULL `base` it only
 * measures. */
static uint64_t lay_out(workspace *space, uint8_t *base, size_t width, size_t centroids,
                        size_t rows) {
    const size_t log_capacity = min_u64(centroids + (size_t)3 * CENTROID_GRAIN, MAX_LOGGED);
    size_t chunk_size = CENTROID_GRAIN * width * sizeof(double);
    for (screen_kind kind = SCREEN_WORDS; kind < SCREEN_KINDS; kind++)
        for (size_t screened = max_u64(width - 1, 1); screened <= width; screened++)
            chunk_size = max_u64(chunk_size, chunk_entries(screened, centroids, kind) *
                                                 chunk_stride(screened, kind));
    space->tiles = divide_up(rows, TILE_ROWS);
    const size_t vectors = space->tiles * TILE_VECTORS;
    carver memory = {base, 0};
    space->lanes = carve(&memory, vectors * sizeof(row_lanes));
    space->bests = carve(&memory, vectors * sizeof(exact_bests));
    space->packed = carve(&memory, vectors * padded_width(width) * sizeof(u32v));
    space->columns = carve(&memory, padded_width(width) * sizeof(f32v));
    space->chunk = carve(&memory, chunk_size);
    for (size_t i = 0; i < vectors; i++) {
        f32v *ceilings = carve(&memory, log_capacity * sizeof(f32v));
        uint32_t *logged_entries = carve(&memory, log_capacity * sizeof(uint32_t));
        if (!base) continue;
        space->lanes[i].ceilings = ceilings;
        space->lanes[i].entries = logged_entries;
        space->lanes[i].log_capacity = log_capacity;
    }
    return memory.size;
}

static workspace open_workspace(const assign_batch *batch) {
    if (!batch->scratch) __builtin_unreachable(); /* only scratch_size lays out without memory */
    workspace space;
    lay_out(&space, batch->scratch, batch->codebook->width, batch->codebook->count,
            batch->pending_count);
    return space;
}

static uint64_t scratch_size(size_t width, size_t centroids, size_t rows) {
    workspace space;
    return max_u64(lay_out(&space, NULL, width, centroids, rows), sizeof(block_scores));
}

/* Adds `more` to a count of products, and polls the lease whenever enough have been done. */
static cmill_status poll_after(const assign_batch *batch, uint64_t *products, uint64_t more) {
    *products += more;
    if (*products < POLL_PRODUCTS || !batch->lease) return CMILL_OK;
    *products = 0;
    return cmill_lease_poll(batch->lease);
}

/* ---- One tile ---- */

/* Raises the floor by a tile of centroids, and logs those that reach it in any lane. Which ones do
 * is unpredictable, so there is no branch: each is written, and is kept by advancing the count. */
ALWAYS_INLINE void log_candidates(row_lanes *lanes, const f32v *ceilings,
                                  const centroid_terms *terms, size_t entry) {
    const f32v diameter = -2 * lanes->radius;
    f32v floor = lanes->floor;
    UNROLL
    for (size_t c = 0; c < CENTROID_GRAIN; c++)
        floor =
            f32v_max(floor, f32v_multiply_add(diameter, f32v_splat(terms[c].radius), ceilings[c]));
    lanes->floor = floor;
    f32v *logged_ceilings = lanes->ceilings;
    uint32_t *logged_entries = lanes->entries;
    size_t logged = lanes->logged;
    UNROLL
    for (size_t c = 0; c < CENTROID_GRAIN; c++) {
        logged_ceilings[logged] = ceilings[c];
        logged_entries[logged] = (uint32_t)(entry + c);
        logged += f32v_at_least(ceilings[c], floor) != 0;
    }
    lanes->logged = logged;
}

/* Screens the first `vectors` vectors of a tile of rows against the entries from `entry` to `end`.
 * It stops early if a log is nearly full, and returns the first entry that it has not screened.
 * `centroids` points to the data of `entry`. */
ALWAYS_INLINE size_t screen_tile(row_lanes *lanes, const u32v *rows, const assign_batch *batch,
                                 const uint8_t *centroids, size_t entry, size_t end,
                                 screen_kind kind, size_t vectors) {
    const size_t width = batch->codebook->screened_width, stride = chunk_stride(width, kind);
    const size_t steps = packed_steps(width, kind);
    const bool has_bias = width < batch->codebook->width;
    const centroid_terms *terms = batch->group->terms + entry;
    for (; entry < end;
         entry += CENTROID_GRAIN, terms += CENTROID_GRAIN, centroids += CENTROID_GRAIN * stride) {
        f32v products[TILE_SUMS];
#ifdef DOT_BYTE_LEVELS
        if (kind == SCREEN_BYTES) multiply_bytes(products, rows, vectors, centroids, stride);
#endif
#ifdef DOT_WORDS
        if (kind == SCREEN_WORDS) multiply_words(products, rows, centroids, stride, steps);
#endif
        if (kind == SCREEN_FLOATS) multiply_floats(products, rows, centroids, stride, steps);
        UNROLL
        for (size_t v = 0; v < vectors; v++) {
            f32v ceilings[CENTROID_GRAIN];
            UNROLL
            for (size_t c = 0; c < CENTROID_GRAIN; c++) {
                f32v ceiling = products[c * TILE_VECTORS + v];
                if (kind != SCREEN_FLOATS)
                    ceiling *= kind == SCREEN_BYTES ? terms[c].byte_step : terms[c].word_step;
                ceiling = f32v_multiply_add(lanes[v].along, f32v_splat(terms[c].along), ceiling);
                ceilings[c] =
                    f32v_multiply_add(lanes[v].radius, f32v_splat(terms[c].radius), ceiling);
            }
            if (has_bias) {
                UNROLL
                for (size_t c = 0; c < CENTROID_GRAIN; c++)
                    ceilings[c] = f32v_multiply_add(lanes[v].bias_factor, f32v_splat(terms[c].bias),
                                                    ceilings[c]);
            }
            f32v highest = ceilings[0];
            UNROLL
            for (size_t c = 1; c < CENTROID_GRAIN; c++) highest = f32v_max(highest, ceilings[c]);
            if (UNLIKELY(f32v_at_least(highest, lanes[v].floor))) {
                log_candidates(&lanes[v], ceilings, terms, entry);
                /* This ends the outer loop, but only after the other vectors have seen this tile.
                 * It needs no flag, which would take a register in the hottest loop. */
                if (log_is_full(&lanes[v])) end = 0;
            }
        }
    }
    return entry;
}

/* An instance of screen_tile for one kind of screen and one number of vectors. Each is a function
 * of its own, so that the compiler keeps its sums in registers. */
typedef size_t tile_screen(row_lanes *lanes, const u32v *rows, const assign_batch *batch,
                           const uint8_t *centroids, size_t entry, size_t end);

#define DEFINE_TILE_SCREEN(name, kind, vectors)                                                    \
    NEVER_INLINE size_t name(row_lanes *lanes, const u32v *rows, const assign_batch *batch,        \
                             const uint8_t *centroids, size_t entry, size_t end) {                 \
        return screen_tile(lanes, rows, batch, centroids, entry, end, kind, vectors);              \
    }

typedef struct {
    screen_kind kind;
    tile_screen *tile;
    tile_screen *one_vector; /* for tiles that are at least half idle; may be NULL */
} screen;

/* ---- A batch ---- */

/* Counts the vectors in which some row is still being screened, which is so if its floor is below
 * infinity. */
static size_t busy_vectors(const row_lanes *lanes, size_t vectors) {
    size_t busy = 0;
    for (size_t v = 0; v < vectors; v++)
        busy += f32v_at_least(f32v_splat(FLT_MAX), lanes[v].floor) != 0;
    return busy;
}

static void round_to_words(int16_t *restrict words, const float *restrict centred, size_t width,
                           float step) {
    const float steps_per_unit = 1 / step;
    for (size_t i = 0; i < width; i++)
        words[i] = (int16_t)(centred[i] * steps_per_unit + ROUNDING_SHIFT - ROUNDING_SHIFT);
}

/* Returns the entries from `first` to `end` in the form that a screen reads. The codebook stores
 * only the bytes, so words and floats are computed here. */
static const uint8_t *load_chunk(const workspace *space, const assign_batch *batch, size_t first,
                                 size_t end, screen_kind kind) {
    const centroid_group *group = batch->group;
    const size_t width = batch->codebook->screened_width, stride = chunk_stride(width, kind);
    if (kind == SCREEN_BYTES) return group->bytes + first * stride;
    for (size_t entry = first; entry < end; entry++) {
        void *to = space->chunk + (entry - first) * stride;
        float *centred = kind == SCREEN_FLOATS ? to : (float *)space->columns;
        centre_centroid(centred, batch->codebook, group->codes[entry], group->centre, width);
        for (size_t i = width; i < padded_width(width); i++) centred[i] = 0;
        if (kind == SCREEN_WORDS)
            round_to_words(to, centred, padded_width(width), group->terms[entry].word_step);
    }
    return space->chunk;
}

/* Screens all rows of the batch against the entries from `first` to `end`. Returns whether any row
 * is still being screened. */
static bool screen_chunk(const workspace *space, const assign_batch *batch, size_t first,
                         size_t end, const screen *method) {
    const screen_kind kind = method->kind;
    const size_t width = batch->codebook->screened_width, stride = chunk_stride(width, kind);
    const uint8_t *centroids = load_chunk(space, batch, first, end, kind);
    for (size_t at = 0, vectors = 0; at < space->tiles * TILE_VECTORS; at += vectors) {
        row_lanes *lanes = space->lanes + at;
        const size_t in_tile = at % TILE_VECTORS;
        if (in_tile == 0)
            vectors = method->one_vector && 2 * busy_vectors(lanes, TILE_VECTORS) <= TILE_VECTORS
                          ? 1
                          : TILE_VECTORS;
        tile_screen *run = vectors == 1 ? method->one_vector : method->tile;
        const u32v *rows = space->packed + (at - in_tile) * packed_steps(width, kind) + in_tile;
        for (size_t entry = first; entry < end && busy_vectors(lanes, vectors);) {
            entry = run(lanes, rows, batch, centroids + (entry - first) * stride, entry, end);
            for (size_t v = 0; v < vectors; v++)
                if (log_is_full(&lanes[v]) || entry == batch->group->entry_count)
                    drain_log(&lanes[v], batch, entry, kind);
        }
    }
    return busy_vectors(space->lanes, space->tiles * TILE_VECTORS) > 0;
}

/* Prepares the pending rows, screens them against every chunk, and writes their codes. The rows on
 * which the screen gave up stay pending. */
ALWAYS_INLINE cmill_status screen_batch(assign_batch *batch, screen method) {
    const screen_kind kind = method.kind;
    const size_t width = batch->codebook->screened_width, count = batch->pending_count;
    const workspace space = open_workspace(batch);
    for (size_t i = 0; i < space.tiles * TILE_VECTORS; i++) {
        const size_t first = min_u64(i * LANES32, count), v = i % TILE_VECTORS;
        prepare_rows(&space.lanes[i], space.packed + (i - v) * packed_steps(width, kind) + v,
                     TILE_VECTORS, space.columns, batch, batch->pending + first,
                     min_u64(LANES32, count - first), kind);
    }

    const size_t entries = batch->group->entry_count, chunk = chunk_entries(width, entries, kind);
    uint64_t products = 0;
    for (size_t first = 0; first < entries; first += chunk) {
        if (!screen_chunk(&space, batch, first, min_u64(first + chunk, entries), &method)) break;
        TRY(poll_after(batch, &products, count * chunk * width));
    }

    batch->pending_count = 0;
    for (size_t i = 0; i < count; i++) {
        const row_lanes *lanes = &space.lanes[i / LANES32];
        if (lanes->given_up)
            batch->pending[batch->pending_count++] = batch->pending[i];
        else
            batch->codes[batch->pending[i]] = lanes->bests[i % LANES32].code;
    }
    return CMILL_OK;
}

#ifdef DOT_BYTE_LEVELS
DEFINE_TILE_SCREEN(byte_tile, SCREEN_BYTES, TILE_VECTORS)
DEFINE_TILE_SCREEN(byte_vector, SCREEN_BYTES, 1)

static cmill_status screen_bytes(assign_batch *batch) {
    return screen_batch(batch, (screen){SCREEN_BYTES, byte_tile, byte_vector});
}
#endif

#ifdef DOT_WORDS
DEFINE_TILE_SCREEN(word_tile, SCREEN_WORDS, TILE_VECTORS)

static cmill_status screen_words(assign_batch *batch) {
    return screen_batch(batch, (screen){SCREEN_WORDS, word_tile, NULL});
}
#endif

DEFINE_TILE_SCREEN(float_tile, SCREEN_FLOATS, TILE_VECTORS)

static cmill_status screen_floats(assign_batch *batch) {
    return screen_batch(batch, (screen){SCREEN_FLOATS, float_tile, NULL});
}

/* ---- Without a screen ---- */

/* Computes the exact score of every pending row with every entry of the group. */
static cmill_status score_tiles(assign_batch *batch) {
    const centroid_group *group = batch->group;
    const size_t width = batch->codebook->width, padded = padded_width(width);
    const size_t count = batch->pending_count, vectors = divide_up(count, LANES32);
    const workspace space = open_workspace(batch);
    f32v *columns = (f32v *)space.packed;
    for (size_t v = 0; v < vectors; v++) {
        gather_rows(columns + v * padded, batch, batch->pending + v * LANES32,
                    min_u64(LANES32, count - v * LANES32));
        space.bests[v] = no_exact_bests();
    }
    double *tile = (void *)space.chunk;
    uint64_t products = 0;
    for (size_t entry = 0; entry < group->entry_count; entry += CENTROID_GRAIN) {
        for (size_t c = 0; c < CENTROID_GRAIN; c++) {
            const float *centroid = centroid_of(batch->codebook, group->codes[entry + c]);
            for (size_t i = 0; i < width; i++) tile[i * CENTROID_GRAIN + c] = centroid[i];
        }
        for (size_t v = 0; v < vectors; v++)
            score_tile(&space.bests[v], columns + v * padded, tile, group->codes + entry, width);
        TRY(poll_after(batch, &products, count * CENTROID_GRAIN * width));
    }
    for (size_t i = 0; i < count; i++)
        batch->codes[batch->pending[i]] = (int64_t)space.bests[i / LANES32].codes[i % LANES32];
    batch->pending_count = 0;
    return CMILL_OK;
}

/* Takes the pending rows one at a time, with every entry of the group as a candidate. A row that is
 * not finite gets code 0, and a row of zeros gets the group's first code. */
static cmill_status score_rows(assign_batch *batch) {
    const centroid_group *group = batch->group;
    const size_t width = batch->codebook->width;
    uint64_t products = 0;
    for (; batch->pending_count > 0; batch->pending_count--) {
        const size_t row = batch->pending[batch->pending_count - 1];
        best_so_far best = no_best_yet(batch->rows + row * width);
        best.row_norm = sqrt(dot(best.row, best.row, width));
        best.code = isfinite(best.row_norm) ? group->codes[0] : 0;
        if (isfinite(best.row_norm) && best.row_norm > 0) {
            for (size_t entry = 1; entry < group->entry_count; entry++) {
                consider_candidate(&best, batch->codebook, group->codes[entry]);
                TRY(poll_after(batch, &products, width));
            }
        }
        batch->codes[row] = best.code;
    }
    return CMILL_OK;
}

const assign_kernel KERNEL_NAME(cmill_assign_kernel) = {
    .tile_rows = TILE_ROWS,
    .bytes.balance = BALANCE,
#ifdef DOT_BYTE_LEVELS
    .bytes.levels = DOT_BYTE_LEVELS,
    .bytes.shift = DOT_BYTE_SHIFT,
    .screens[SCREEN_BYTES] = screen_bytes,
#else
    .bytes.levels = INT8_MAX,
#endif
#ifdef DOT_IN_HALVES
    .bytes.in_halves = true,
#endif
#ifdef DOT_WORDS
    .screens[SCREEN_WORDS] = screen_words,
#endif
    .screens[SCREEN_FLOATS] = screen_floats,
    .screen_few = screen_few,
    .scratch_size = scratch_size,
    .dot = dot,
    .rough_dot = rough_dot,
    .widen = widen,
    .subtract_centroids = subtract_centroids,
    .score_tiles = score_tiles,
    .score_rows = score_rows,
    .pruning = {.pack = pack_record,
                .record_size = record_size,
                .scratch_size = pruned_scratch_size,
                .find_codes = find_pruned_codes,
                .score_cells = score_cells,
                .best_cell = best_cell,
                .mark_cells = mark_cells},
};
