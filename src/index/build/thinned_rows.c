/* Finds and reads the windows of rows that a thinned view keeps. */
#include "index/build/thinned_rows.h"

#include "index/build/draws.h"

/* Returns the first row of a run's window. The rows that are left out are divided between its two
 * sides in the same random proportion for any length of window, which is what makes the windows
 * nest. */
static uint64_t window_start(const thinned_rows *self, uint64_t run) {
    uint64_t state = branch_seed(self->seed, run);
    return run * THINNING_RUN + random_below(&state, THINNING_RUN - self->window + 1);
}

/* Returns how many rows are kept before `row`, which may be one past the last. */
static uint64_t kept_before(const thinned_rows *self, uint64_t row) {
    const uint64_t run = row / THINNING_RUN;
    if (run == self->all->total / THINNING_RUN) return run * self->window;
    const uint64_t start = window_start(self, run);
    return run * self->window + min_u64(row - min_u64(row, start), self->window);
}

/* `first` counts among the kept rows of all ranks. */
static cmill_status read_thinned(const row_source *source, uint64_t first, size_t count, float *to,
                                 void *staging, cmill_error *error) {
    const thinned_rows *self = source->state;
    for (size_t done = 0; done < count;) {
        const uint64_t kept = first + done, within = kept % self->window;
        const uint64_t row = window_start(self, kept / self->window) + within;
        const size_t taken = min_u64(count - done, self->window - within);
        TRY(cmill_row_source_read(&self->all->rows, row - self->all->first, taken,
                                  to + done * source->columns, staging, error));
        done += taken;
    }
    return CMILL_OK;
}

void cmill_thinned_rows_init(thinned_rows *self, const row_share *all, uint64_t wanted,
                             uint64_t seed) {
    const uint64_t runs = all->total / THINNING_RUN;
    *self = (thinned_rows){.all = all, .window = THINNING_RUN, .seed = seed, .own = *all};
    if (wanted > runs * (THINNING_RUN - 1)) return;
    self->window = divide_up(wanted, runs);
    row_source kept = derived_rows(&all->rows, read_thinned);
    kept.state = self;
    kept.rows = runs * self->window;
    const uint64_t first = kept_before(self, all->first);
    const uint64_t end = kept_before(self, all->first + all->rows.rows);
    self->own = share_of_rows(&kept, (rank_share){first, end - first});
}
