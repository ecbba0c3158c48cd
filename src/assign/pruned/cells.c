/* Places the centres of the cells by k-means on the centroids, and lists each centroid in the cells
 * that it is near.
 *
 * A centroid's home is the cell whose centre scores highest with it. The rows that it wins are
 * scattered around it, and one of them falls in another cell if it crosses the plane halfway
 * between the two centres. So a centroid is also listed in every cell whose plane is within some
 * distance of it. That distance is the same for most centroids, so that one deep inside its cell is
 * in few lists and an isolated one is in many. On ColBERTv2 tokens this loses about a third less
 * than putting every centroid in the same number of lists, and a quarter to a sixth of what listing
 * the centroids nearest to each centre loses.
 *
 * Every sum here is in a fixed order, so each rank makes the same cells by itself. */
#include "assign/pruned/cells.h"

#include "assign/codebook.h"
#include "assign/reference.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* With this many, a row of an encoding meets about a fifth of the centroids. With fewer, the
     * saving would be small beside the rest of a build. */
    MIN_PRUNED_CENTROIDS = 2048,
    /* The distance is chosen from this many centroids' distances to every plane. */
    SAMPLED_CENTROIDS = 85 * CENTROID_GRAIN,
    /* A centroid is in at least a third of the usual number of lists, and in at most three times
       it. */
    MAX_SHORTFALL = 3,
    MAX_EXCESS = 3,
    ENTRIES_PER_POLL = 4096,
};

/* Centres that are closer than this are taken to be this far apart, squared. */
#define MIN_SEPARATION 0x1p-20F
/* A limit on the squared distance is changed in steps of this factor, and has this lower end. */
#define LIMIT_FACTOR 1.25F
#define MIN_LIMIT 0x1p-32F

typedef struct {
    api_call *call;
    const cmill_plaid_codebook *codebook;
    const pruning_kernel *kernel;
    pruning *result;
    uint64_t held;
    pruning_effort effort;
    size_t cell_count;
    char stage[64];

    /* These lie in the result's tables. */
    float *centres, *origin;
    uint32_t *live_cells;
    uint64_t *list_starts;

    /* These are needed only while the cells are made. */
    pages memory;
    float *panels;      /* the centres, as score_cells reads them */
    float *sums;        /* of each cell's centroids */
    float *scores;      /* of one tile, for the calling thread */
    float *separations; /* the squared distance between each two centres */
    uint32_t *homes;    /* of each entry */
    uint64_t *members;  /* for each entry, a bit for each cell that lists it */
    uint64_t *list_ends;
    float limit; /* the squared distance to a plane within which a centroid is listed */
} cell_builder;

/* A row meets every centre and one list, and its work is least when those are about as long. */
static size_t count_cells(uint64_t centroids) {
    const size_t grains = (size_t)(3 * sqrt((double)centroids) / (double)CELL_GRAIN + 0.5);
    return min_u64(grains * CELL_GRAIN, MAX_CELLS);
}

uint64_t cmill_pruned_comparisons(uint64_t centroids, pruning_effort effort) {
    if (centroids < MIN_PRUNED_CENTROIDS) return centroids;
    /* Isolated centroids are in more lists than is usual, and the cells with the most rows have the
     * longest lists. Together those about double the length of the list that a row meets. */
    const size_t cells = count_cells(centroids);
    return cells + 2 * centroids * effort.lists_per_centroid / cells;
}

static uint64_t lay_out_tables(cell_builder *self, uint8_t *base) {
    const size_t width = self->codebook->width, record_size = self->kernel->record_size(width);
    cell_lists *lists = &self->result->lists;
    carver memory = {base, 0};
    self->centres = carve(&memory, self->cell_count * width * sizeof(float));
    self->origin = carve(&memory, width * sizeof(float));
    self->live_cells = carve(&memory, self->cell_count * sizeof(uint32_t));
    self->list_starts = carve(&memory, (self->cell_count + 1) * sizeof(uint64_t));
    lists->centres.records = carve(&memory, self->cell_count * record_size);
    lists->centroids.records = carve(&memory, self->codebook->count * record_size);
    return memory.size;
}

static uint64_t lay_out_workspace(cell_builder *self, uint8_t *base) {
    const size_t width = self->codebook->width, cells = self->cell_count;
    const size_t entries = self->codebook->entry_count;
    carver memory = {base, 0};
    self->panels = carve(&memory, cells * width * sizeof(float));
    self->sums = carve(&memory, cells * width * sizeof(float));
    self->scores = carve(&memory, CENTROID_GRAIN * cells * sizeof(float));
    self->separations = carve(&memory, round_up(cells, CENTROID_GRAIN) * cells * sizeof(float));
    self->homes = carve(&memory, entries * sizeof(uint32_t));
    self->members = carve(&memory, entries * (cells / 64) * sizeof(uint64_t));
    self->list_ends = carve(&memory, cells * sizeof(uint64_t));
    return memory.size;
}

static const float *entry_at(const cell_builder *self, size_t entry) {
    return centroid_of(self->codebook, self->codebook->codes[entry]);
}

/* Scores the entries from `first` on against every centre. Near the end, the last is repeated. */
static void score_entries(const cell_builder *self, size_t first, float *scores) {
    const float *tile[CENTROID_GRAIN];
    for (size_t i = 0; i < CENTROID_GRAIN; i++)
        tile[i] = entry_at(self, min_u64(first + i, self->codebook->entry_count - 1));
    self->kernel->score_cells(scores, tile, self->panels, self->cell_count, self->codebook->width);
}

/* Runs `work` on all threads, for `count` vectors. Stages that follow one another need different
 * names, because ranks add up their progress by name. */
static cmill_status run_stage(cell_builder *self, const char *name, size_t count,
                              cmill_status (*work)(const void *, work_lease *)) {
    const size_t width = self->codebook->width;
    const uint64_t scratch_size = max_u64(CENTROID_GRAIN * self->cell_count * sizeof(float),
                                          self->kernel->scratch_size(width, 0));
    return cmill_stage_run(self->call, &(work_stage){.name = name,
                                                     .unit = "centroids",
                                                     .job_count = 1,
                                                     .length = count,
                                                     .grain = 4 * (uint64_t)CENTROID_GRAIN,
                                                     .scratch_size = scratch_size,
                                                     .takes_any_scratch = true,
                                                     .shared_size = self->held,
                                                     .state = self,
                                                     .work = work});
}

/* ---- Centres ---- */

/* Points a cell's centre along `vector`, unless that has no direction. */
static void set_centre(const cell_builder *self, size_t cell, const float *vector) {
    const size_t width = self->codebook->width;
    const double length = sqrt(cmill_assign_score(vector, vector, width));
    if (length < 0x1p-20) return;
    float *centre = self->centres + cell * width;
    float *panel = self->panels + cell / CELL_GRAIN * CELL_GRAIN * width + cell % CELL_GRAIN;
    for (size_t i = 0; i < width; i++) {
        centre[i] = (float)(vector[i] / length);
        panel[i * CELL_GRAIN] = centre[i];
    }
}

static cmill_status find_homes(const void *state, work_lease *lease) {
    const cell_builder *self = state;
    const size_t end = lease->first + lease->count;
    float *scores = lease->scratch;
    for (size_t first = lease->first; first < end; first += CENTROID_GRAIN) {
        score_entries(self, first, scores);
        for (size_t i = 0; i < min_u64(CENTROID_GRAIN, end - first); i++)
            self->homes[first + i] =
                (uint32_t)self->kernel->best_cell(scores + i * self->cell_count, self->cell_count);
    }
    return CMILL_OK;
}

static void add_vector(float *restrict sums, const float *restrict vector, size_t width) {
    for (size_t i = 0; i < width; i++) sums[i] += vector[i];
}

static cmill_status place_centres(cell_builder *self) {
    const size_t width = self->codebook->width, entries = self->codebook->entry_count;
    for (size_t cell = 0; cell < self->cell_count; cell++)
        set_centre(self, cell, entry_at(self, cell * entries / self->cell_count));
    for (uint32_t round = 0; round < self->effort.rounds; round++) {
        snprintf(self->stage, sizeof self->stage, "round %u of %u, grouping centroids", round + 1,
                 self->effort.rounds);
        TRY(run_stage(self, self->stage, entries, find_homes));
        memset(self->sums, 0, self->cell_count * width * sizeof *self->sums);
        for (size_t entry = 0; entry < entries; entry++) {
            if (entry % ENTRIES_PER_POLL == 0) TRY(cmill_call_report(self->call, entries));
            add_vector(self->sums + self->homes[entry] * width, entry_at(self, entry), width);
        }
        for (size_t cell = 0; cell < self->cell_count; cell++)
            set_centre(self, cell, self->sums + cell * width);
    }
    return CMILL_OK;
}

/* ---- Lists ---- */

static cmill_status measure_separations(const void *state, work_lease *lease) {
    const cell_builder *self = state;
    const size_t width = self->codebook->width, cells = self->cell_count;
    const size_t end = lease->first + lease->count;
    for (size_t first = lease->first; first < end; first += CENTROID_GRAIN) {
        const float *tile[CENTROID_GRAIN];
        for (size_t i = 0; i < CENTROID_GRAIN; i++)
            tile[i] = self->centres + min_u64(first + i, cells - 1) * width;
        float *rows = self->separations + first * cells;
        self->kernel->score_cells(rows, tile, self->panels, cells, width);
        for (size_t i = 0; i < CENTROID_GRAIN * cells; i++) {
            const float separation = 2 - 2 * rows[i];
            rows[i] = separation > MIN_SEPARATION ? separation : MIN_SEPARATION;
        }
    }
    return CMILL_OK;
}

/* Returns the squared distance within which a centroid has `lists_per_centroid` cells, counting its
 * home. Its distance to the plane before a cell is the difference of the two scores, over the
 * distance between the two centres. */
static float reach_of(const cell_builder *self, const float *scores) {
    const size_t home = self->kernel->best_cell(scores, self->cell_count);
    const float *separations = self->separations + home * self->cell_count;
    const size_t last = self->effort.lists_per_centroid;
    float nearest[MAX_LISTS_PER_CENTROID + 1]; /* ascending */
    for (size_t i = 0; i <= last; i++) nearest[i] = INFINITY;
    for (size_t cell = 0; cell < self->cell_count; cell++) {
        const float gap = scores[home] - scores[cell], distance = gap * gap / separations[cell];
        if (distance >= nearest[last]) continue;
        size_t place = last;
        for (; place > 0 && nearest[place - 1] > distance; place--)
            nearest[place] = nearest[place - 1];
        nearest[place] = distance;
    }
    return nearest[last];
}

static int compare_floats(const void *a, const void *b) {
    const float first = *(const float *)a, second = *(const float *)b;
    return (first > second) - (first < second);
}

/* The limit is the median reach of a sample. A crowd of near-duplicates, which is close to very
 * many planes, would pull a mean down to nothing. */
static cmill_status choose_limit(cell_builder *self) {
    float reaches[SAMPLED_CENTROIDS];
    for (size_t sampled = 0; sampled < SAMPLED_CENTROIDS; sampled += CENTROID_GRAIN) {
        TRY(cmill_call_report(self->call, self->cell_count));
        score_entries(self, sampled * self->codebook->entry_count / SAMPLED_CENTROIDS,
                      self->scores);
        for (size_t i = 0; i < CENTROID_GRAIN; i++)
            reaches[sampled + i] = reach_of(self, self->scores + i * self->cell_count);
    }
    qsort(reaches, SAMPLED_CENTROIDS, sizeof *reaches, compare_floats);
    self->limit = fmaxf(reaches[SAMPLED_CENTROIDS / 2], MIN_LIMIT);
    return CMILL_OK;
}

/* Marks the cells whose planes are within a limit of a centroid, and returns their number. */
static size_t mark_within(const cell_builder *self, uint64_t *bits, const float *scores,
                          size_t home, float limit) {
    const size_t cells = self->cell_count;
    self->kernel->mark_cells(bits, scores, scores[home], self->separations + home * cells, limit,
                             cells);
    bits[home / 64] |= (uint64_t)1 << home % 64;
    size_t count = 0;
    for (size_t word = 0; word < cells / 64; word++)
        count += (size_t)__builtin_popcountll(bits[word]);
    return count;
}

/* Marks the cells that are to list a centroid. The common limit is widened or narrowed if it would
 * put the centroid in far fewer or far more lists than the usual number. */
static void mark_centroid(const cell_builder *self, uint64_t *bits, const float *scores) {
    const size_t home = self->kernel->best_cell(scores, self->cell_count);
    const size_t usual = self->effort.lists_per_centroid;
    float limit = self->limit;
    size_t count = mark_within(self, bits, scores, home, limit);
    while (count < usual / MAX_SHORTFALL) {
        limit *= LIMIT_FACTOR;
        count = mark_within(self, bits, scores, home, limit);
    }
    while (count > usual * MAX_EXCESS) {
        limit = limit > MIN_LIMIT ? limit / LIMIT_FACTOR : 0;
        count = mark_within(self, bits, scores, home, limit);
    }
}

static cmill_status mark_members(const void *state, work_lease *lease) {
    const cell_builder *self = state;
    const size_t cells = self->cell_count, end = lease->first + lease->count;
    float *scores = lease->scratch;
    for (size_t first = lease->first; first < end; first += CENTROID_GRAIN) {
        score_entries(self, first, scores);
        for (size_t i = 0; i < min_u64(CENTROID_GRAIN, end - first); i++)
            mark_centroid(self, self->members + (first + i) * (cells / 64), scores + i * cells);
    }
    return CMILL_OK;
}

/* Advances the end of each list past every centroid in it, and writes them there unless `lists` is
 * NULL. */
static cmill_status append_members(const cell_builder *self, uint32_t *lists) {
    const size_t words = self->cell_count / 64, entries = self->codebook->entry_count;
    for (size_t entry = 0; entry < entries; entry++) {
        if (entry % ENTRIES_PER_POLL == 0) TRY(cmill_call_report(self->call, entries));
        for (size_t word = 0; word < words; word++)
            for (uint64_t bits = self->members[entry * words + word]; bits; bits &= bits - 1) {
                const size_t cell = word * 64 + (size_t)__builtin_ctzll(bits);
                if (lists) lists[self->list_ends[cell]] = self->codebook->codes[entry];
                self->list_ends[cell]++;
            }
    }
    return CMILL_OK;
}

static cmill_status fill_lists(cell_builder *self) {
    cell_lists *lists = &self->result->lists;
    TRY(run_stage(self, "measuring cells", self->cell_count, measure_separations));
    TRY(choose_limit(self));
    TRY(run_stage(self, "listing centroids", self->codebook->entry_count, mark_members));
    TRY(append_members(self, NULL));
    for (size_t cell = 0; cell < self->cell_count; cell++) {
        const uint64_t length = self->list_ends[cell];
        if (length > 0) self->live_cells[lists->live_count++] = (uint32_t)cell;
        self->list_starts[cell + 1] = self->list_starts[cell] + length;
        self->list_ends[cell] = self->list_starts[cell];
    }
    pages *entries = &self->result->entries;
    TRY(cmill_pages_reserve(entries, self->list_starts[self->cell_count] * sizeof(uint32_t),
                            "the lists of centroids", self->call->error));
    lists->lists = (const void *)entries->data;
    return append_members(self, (void *)entries->data);
}

/* ---- Records ---- */

/* The centroids are numbered first, and then the centres. */
static cmill_status pack_records(const void *state, work_lease *lease) {
    const cell_builder *self = state;
    const cell_lists *lists = &self->result->lists;
    const size_t width = self->codebook->width, centroids = self->codebook->count;
    for (size_t i = lease->first; i < lease->first + lease->count; i++) {
        const packed_codebook *table = i < centroids ? &lists->centroids : &lists->centres;
        const size_t code = i < centroids ? i : i - centroids;
        self->kernel->pack(table->records + code * self->kernel->record_size(width),
                           centroid_of(table->codebook, code), self->origin, width, lease->scratch);
    }
    return CMILL_OK;
}

static cmill_status make_cells(cell_builder *self) {
    pruning *result = self->result;
    cmill_error *error = self->call->error;
    const size_t width = self->codebook->width;
    TRY(cmill_pages_reserve(&result->tables, lay_out_tables(self, NULL), "pruning", error));
    TRY(cmill_pages_reserve(&self->memory, lay_out_workspace(self, NULL), "pruning", error));
    lay_out_tables(self, result->tables.data);
    lay_out_workspace(self, self->memory.data);
    TRY(place_centres(self));
    TRY(fill_lists(self));
    cmill_pages_release(&self->memory);
    TRY(cmill_codebook_borrow(self->call, self->centres, self->cell_count, width, false,
                              &result->centres));
    /* Any origin gives the same codes. The mean of the centres keeps the screen sharp where the
     * vectors are bunched. */
    for (size_t cell = 0; cell < self->cell_count; cell++)
        add_vector(self->origin, self->centres + cell * width, width);
    for (size_t i = 0; i < width; i++) self->origin[i] /= (float)self->cell_count;

    cell_lists *lists = &result->lists;
    lists->centroids.codebook = self->codebook;
    lists->centres.codebook = result->centres;
    lists->origin = self->origin;
    lists->cell_count = self->cell_count;
    lists->live_cells = self->live_cells;
    lists->list_starts = self->list_starts;
    return run_stage(self, "packing centroids", self->codebook->count + self->cell_count,
                     pack_records);
}

/* The codebook's own norms are summed in an order that depends on the instruction set, so they
 * decide only where they are far from a limit. */
static bool is_about_unit(const cmill_plaid_codebook *codebook, size_t code) {
    if (fabs(codebook->norms[code] - 1) < 0.25) return true;
    const float *centroid = centroid_of(codebook, code);
    const double length = sqrt(cmill_assign_score(centroid, centroid, codebook->width));
    return length >= 0.5 && length <= 2;
}

cmill_status cmill_pruning_open(api_call *call, const cmill_plaid_codebook *codebook,
                                pruning_effort effort, uint64_t held, pruning *self) {
    *self = (pruning){0};
    if (codebook->entry_count < MIN_PRUNED_CENTROIDS) return CMILL_OK;
    for (size_t code = 0; code < codebook->count; code++)
        if (!is_about_unit(codebook, code)) return CMILL_OK;
    cell_builder builder = {.call = call,
                            .codebook = codebook,
                            .kernel = &codebook->kernel->pruning,
                            .result = self,
                            .held = held,
                            .effort = effort,
                            .cell_count = count_cells(codebook->entry_count)};
    const cmill_status status = make_cells(&builder);
    cmill_pages_release(&builder.memory);
    return status;
}

void cmill_pruning_close(pruning *self) {
    cmill_plaid_codebook_destroy(self->centres);
    cmill_pages_release(&self->tables);
    cmill_pages_release(&self->entries);
    *self = (pruning){0};
}
