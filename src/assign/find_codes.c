#include "assign/find_codes.h"

#include "assign/bound.h"
#include "assign/reference.h"

_Static_assert(MAX_GROUPS <= 64, "a row has a bit for each group");

enum { RESTING_BATCHES = 15, NO_CODE = -1 };

/* Scoring one row by itself costs about what each method spends on this many rows of a tile. */
static const size_t SCREENED_PER_SCORED[SCREEN_KINDS] = {128, 16, 8};
enum { TILED_PER_SCORED = 3 };

static cmill_status screen_unless_resting(assign_method *screen, assign_batch *batch,
                                          atomic_int *rest) {
    if (atomic_load_explicit(rest, memory_order_relaxed) > 0 &&
        atomic_fetch_sub_explicit(rest, 1, memory_order_relaxed) > 0)
        return CMILL_OK;
    const size_t before = batch->pending_count;
    TRY(screen(batch));
    if (batch->pending_count > before / 2)
        atomic_store_explicit(rest, RESTING_BATCHES, memory_order_relaxed);
    return CMILL_OK;
}

static cmill_status search_group(assign_batch *batch, atomic_int rests[SCREEN_KINDS]) {
    const assign_kernel *kernel = batch->codebook->kernel;
    for (screen_kind kind = 0; kind < SCREEN_KINDS; kind++)
        if (kernel->screens[kind] &&
            batch->pending_count * SCREENED_PER_SCORED[kind] > kernel->tile_rows)
            TRY(screen_unless_resting(kernel->screens[kind], batch, &rests[kind]));
    return batch->pending_count * TILED_PER_SCORED > kernel->tile_rows ? kernel->score_tiles(batch)
                                                                       : kernel->score_rows(batch);
}

/* A bit for each group that may hold the winner. A cluster's scores lie within |x| extent of its
 * anchor's, and `loose_code` has won the first group, if that has entries. */
static uint64_t find_contenders(const cmill_plaid_codebook *codebook, const float *row,
                                int64_t loose_code) {
    const assign_kernel *kernel = codebook->kernel;
    const size_t width = codebook->width, first = codebook->groups->entry_count ? 0 : 1;
    const double row_norm = sqrt(kernel->dot(row, row, width));
    if (!isfinite(row_norm)) return 0;
    double ceilings[MAX_GROUPS], floor = -INFINITY;
    for (size_t i = first; i < codebook->group_count; i++) {
        const centroid_group *group = &codebook->groups[i];
        const size_t code = i ? group->anchor : (size_t)loose_code;
        const float *centroid = centroid_of(codebook, code);
        const double norm = codebook->norms[code];
        const bool is_rough = suits_float32(row_norm, norm);
        const double score =
            is_rough ? kernel->rough_dot(row, centroid, width) : kernel->dot(row, centroid, width);
        const double margin = reordering_margin(row_norm, norm + group->extent, width) +
                              (is_rough ? rough_margin(row_norm * norm, width) : 0);
        ceilings[i] = score + 1.01 * row_norm * group->extent + margin;
        floor = score - margin > floor ? score - margin : floor;
    }
    uint64_t contenders = 0;
    for (size_t i = first; i < codebook->group_count; i++)
        contenders |= (uint64_t)(ceilings[i] >= floor) << i;
    return contenders;
}

static int64_t better_code(const cmill_plaid_codebook *codebook, const float *row, int64_t leader,
                           int64_t challenger) {
    if (leader == NO_CODE) return challenger;
    const double held =
        cmill_assign_score(row, centroid_of(codebook, (size_t)leader), codebook->width);
    const double score =
        cmill_assign_score(row, centroid_of(codebook, (size_t)challenger), codebook->width);
    return score > held || (score == held && challenger < leader) ? challenger : leader;
}

/* `batch` has been through the first group. */
static cmill_status search_clusters(assign_batch *batch, const code_search *search, size_t count,
                                    screen_record *record) {
    const cmill_plaid_codebook *codebook = batch->codebook;
    for (size_t row = 0; row < count; row++) {
        search->contenders[row] =
            find_contenders(codebook, search->rows + row * codebook->width, search->codes[row]);
        if (search->contenders[row] && !(search->contenders[row] & 1)) search->codes[row] = NO_CODE;
    }
    batch->codes = search->group_codes;
    for (size_t i = 1; i < codebook->group_count; i++) {
        for (size_t row = 0; row < count; row++)
            if (search->contenders[row] >> i & 1)
                batch->pending[batch->pending_count++] = (uint32_t)row;
        batch->group = &codebook->groups[i];
        TRY(search_group(batch, record->rests[i]));
        for (size_t row = 0; row < count; row++)
            if (search->contenders[row] >> i & 1)
                search->codes[row] = better_code(codebook, search->rows + row * codebook->width,
                                                 search->codes[row], search->group_codes[row]);
        TRY(cmill_lease_poll(batch->lease));
    }
    return CMILL_OK;
}

cmill_status cmill_find_codes(const cmill_plaid_codebook *codebook, const code_search *search,
                              size_t count, screen_record *record, const work_lease *lease) {
    for (size_t row = 0; row < count; row++)
        search->pending[row] = (uint32_t)row, search->codes[row] = 0;
    assign_batch batch = {.codebook = codebook,
                          .group = codebook->groups,
                          .rows = search->rows,
                          .codes = search->codes,
                          .pending = search->pending,
                          .scratch = search->kernel_scratch,
                          .lease = lease};
    if (batch.group->entry_count > 0) {
        batch.pending_count = count;
        if (codebook->panels && codebook->kernel->screen_few)
            TRY(screen_unless_resting(codebook->kernel->screen_few, &batch, &record->few_rest));
        TRY(search_group(&batch, record->rests[0]));
    }
    return codebook->group_count > 1 ? search_clusters(&batch, search, count, record) : CMILL_OK;
}
