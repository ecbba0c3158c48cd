/* Finds a batch's codes on the CPU. Every row is first compared with the centroids that are in no
 * cluster, and then with each cluster that could still hold its winner. Within a group, the
 * cheapest screen goes first, and each method takes the rows that the one before it left. */
#include "assign/find_codes.h"

#include "assign/bound.h"
#include "assign/reference.h"

_Static_assert(MAX_GROUPS <= 64, "a row has a bit for each group");

enum { SKIPPED_BATCHES = 15, NO_CODE = -1 };

/* Scoring one row by itself costs about as much as each screen, or score_tiles, spends on this many
 * rows of a tile. A method is used only if enough rows are pending to pay for a whole tile. */
static const size_t SCREENED_PER_SCORED[SCREEN_KINDS] = {128, 16, 8};
enum { TILED_PER_SCORED = 3 };

/* Runs a screen, unless it still has batches to skip. If it leaves more than half of the rows, it
 * is skipped for the next SKIPPED_BATCHES. */
static cmill_status screen_unless_skipped(assign_method *screen, assign_batch *batch,
                                          atomic_int *to_skip) {
    if (atomic_load_explicit(to_skip, memory_order_relaxed) > 0) {
        /* Another thread may have taken the last skip since the load. */
        const int left = atomic_fetch_sub_explicit(to_skip, 1, memory_order_relaxed);
        if (left > 0) return CMILL_OK;
    }
    const size_t before = batch->pending_count;
    TRY(screen(batch));
    if (batch->pending_count > before / 2)
        atomic_store_explicit(to_skip, SKIPPED_BATCHES, memory_order_relaxed);
    return CMILL_OK;
}

/* Gives every pending row the code of its winner within the batch's group. */
static cmill_status search_group(assign_batch *batch, atomic_int to_skip[SCREEN_KINDS]) {
    const assign_kernel *kernel = batch->codebook->kernel;
    for (screen_kind kind = 0; kind < SCREEN_KINDS; kind++)
        if (kernel->screens[kind] &&
            batch->pending_count * SCREENED_PER_SCORED[kind] > kernel->tile_rows)
            TRY(screen_unless_skipped(kernel->screens[kind], batch, &to_skip[kind]));
    return batch->pending_count * TILED_PER_SCORED > kernel->tile_rows ? kernel->score_tiles(batch)
                                                                       : kernel->score_rows(batch);
}

/* Returns a bit for each group that may hold the row's winner, or 0 if the row is not finite. The
 * scores of a cluster's members differ from its anchor's by at most the row's length times the
 * cluster's extent. `unclustered_code` is the row's winner in the first group, if that has
 * entries. */
static uint64_t find_candidate_groups(const cmill_plaid_codebook *codebook, const float *row,
                                      int64_t unclustered_code) {
    const assign_kernel *kernel = codebook->kernel;
    const size_t width = codebook->width, first = codebook->groups->entry_count ? 0 : 1;
    const double row_norm = sqrt(kernel->dot(row, row, width));
    if (!isfinite(row_norm)) return 0;
    double ceilings[MAX_GROUPS], floor = -INFINITY;
    for (size_t i = first; i < codebook->group_count; i++) {
        const centroid_group *group = &codebook->groups[i];
        const size_t code = i ? group->anchor : (size_t)unclustered_code;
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
    uint64_t candidate_groups = 0;
    for (size_t i = first; i < codebook->group_count; i++)
        candidate_groups |= (uint64_t)(ceilings[i] >= floor) << i;
    return candidate_groups;
}

/* Returns the code with the higher exact score, or the lower code on a tie. `best` may be
 * NO_CODE. */
static int64_t better_code(const cmill_plaid_codebook *codebook, const float *row, int64_t best,
                           int64_t candidate) {
    if (best == NO_CODE) return candidate;
    const double best_score =
        cmill_assign_score(row, centroid_of(codebook, (size_t)best), codebook->width);
    const double score =
        cmill_assign_score(row, centroid_of(codebook, (size_t)candidate), codebook->width);
    return score > best_score || (score == best_score && candidate < best) ? candidate : best;
}

/* Compares each row with the clusters that may hold its winner. The search's codes must already be
 * the winners of the first group. */
static cmill_status search_clusters(assign_batch *batch, const code_search *search, size_t count,
                                    screen_skips *skips) {
    const cmill_plaid_codebook *codebook = batch->codebook;
    for (size_t row = 0; row < count; row++) {
        search->candidate_groups[row] = find_candidate_groups(
            codebook, search->rows + row * codebook->width, search->codes[row]);
        /* If the first group cannot hold the winner, its best need not be scored again. */
        if (search->candidate_groups[row] && !(search->candidate_groups[row] & 1))
            search->codes[row] = NO_CODE;
    }
    batch->codes = search->group_codes;
    for (size_t i = 1; i < codebook->group_count; i++) {
        for (size_t row = 0; row < count; row++)
            if (search->candidate_groups[row] >> i & 1)
                batch->pending[batch->pending_count++] = (uint32_t)row;
        batch->group = &codebook->groups[i];
        TRY(search_group(batch, skips->screens[i]));
        for (size_t row = 0; row < count; row++)
            if (search->candidate_groups[row] >> i & 1)
                search->codes[row] = better_code(codebook, search->rows + row * codebook->width,
                                                 search->codes[row], search->group_codes[row]);
        TRY(cmill_lease_poll(batch->lease));
    }
    return CMILL_OK;
}

cmill_status cmill_find_codes(const cmill_plaid_codebook *codebook, const code_search *search,
                              size_t count, screen_skips *skips, const work_lease *lease) {
    for (size_t row = 0; row < count; row++) {
        search->pending[row] = (uint32_t)row;
        search->codes[row] = 0;
    }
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
            TRY(screen_unless_skipped(codebook->kernel->screen_few, &batch, &skips->screen_few));
        TRY(search_group(&batch, skips->screens[0]));
    }
    return codebook->group_count > 1 ? search_clusters(&batch, search, count, skips) : CMILL_OK;
}
