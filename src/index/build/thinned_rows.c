/* Finds and reads the windows of rows that a thinned view keeps. */
#include "index/build/thinned_rows.h"

/* Returns the first row of a stretch's window. The rows that are left out are divided between its
 * two sides in the same random proportion for any length of window, which is what makes the windows
 * nest. */
static uint64_t window_start(const thinned_rows *self, uint64_t stretch) {
    const uint64_t first = stretch_start(&self->stretches, stretch);
    const uint64_t length = stretch_start(&self->stretches, stretch + 1) - first;
    uint64_t state = branch_seed(self->stretches.seed, stretch);
    return first + random_below(&state, length - self->window + 1);
}

/* Returns how many rows are kept before `row`, which may be one past the last. */
static uint64_t kept_before(const thinned_rows *self, uint64_t row) {
    if (row == self->stretches.rows) return self->stretches.count * self->window;
    const uint64_t stretch = stretch_of_row(&self->stretches, row);
    const uint64_t start = window_start(self, stretch);
    return stretch * self->window + min_u64(row - min_u64(row, start), self->window);
}

/* Returns where kept row number `kept` is in this rank's share of the sample, and how many of the
 * `most` kept rows from there on are adjacent. `kept` counts among the kept rows of all ranks. */
static rank_share adjacent_rows(const thinned_rows *self, uint64_t kept, uint64_t most) {
    const uint64_t within = kept % self->window;
    return (rank_share){window_start(self, kept / self->window) + within - self->all->first,
                        min_u64(most, self->window - within)};
}

static cmill_status read_thinned(const row_source *source, uint64_t first, size_t count, float *to,
                                 void *staging, cmill_error *error) {
    const thinned_rows *self = source->state;
    for (size_t done = 0; done < count;) {
        const rank_share part = adjacent_rows(self, first + done, count - done);
        TRY(cmill_row_source_read(&self->all->rows, part.first, part.count,
                                  to + done * source->columns, staging, error));
        done += part.count;
    }
    return CMILL_OK;
}

static cmill_status read_thinned_halves(const row_source *source, uint64_t first, size_t count,
                                        uint16_t *to, cmill_error *error) {
    const thinned_rows *self = source->state;
    for (size_t done = 0; done < count;) {
        const rank_share part = adjacent_rows(self, first + done, count - done);
        TRY(cmill_row_source_read_halves(&self->all->rows, part.first, part.count,
                                         to + done * source->columns, error));
        done += part.count;
    }
    return CMILL_OK;
}

void cmill_thinned_rows_init(thinned_rows *self, const row_share *all, uint64_t wanted,
                             uint64_t stretches, uint64_t seed) {
    *self = (thinned_rows){.all = all,
                           .stretches = {all->total, stretches, seed},
                           .window = divide_up(wanted, stretches),
                           .own = *all};
    if (self->window >= all->total / stretches) return;
    row_source kept = derived_rows(&all->rows, read_thinned);
    kept.read_halves = all->rows.read_halves ? read_thinned_halves : NULL;
    kept.state = self;
    kept.rows = stretches * self->window;
    const uint64_t first = kept_before(self, all->first);
    const uint64_t end = kept_before(self, all->first + all->rows.rows);
    self->own = share_of_rows(&kept, (rank_share){first, end - first});
}
