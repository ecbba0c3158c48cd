/* The host's settling of a best four. The letters are those of plain_bound.h. */
#include "assign/gpu_winner.h"

#include "assign/reference.h"

#include <math.h>

/* How many places of a best four hold an entry, or 0 if they are not a ranking. */
static size_t count_ranked(const struct best_four *four, size_t entry_count) {
    size_t i = 0;
    for (; i < 4 && four->entries[i] != NO_ENTRY; i++)
        if (four->entries[i] >= entry_count || !isfinite(four->ceilings[i]) ||
            (i > 0 && (four->ceilings[i] > four->ceilings[i - 1] ||
                       four->entries[i] == four->entries[i - 1])))
            return 0;
    return i >= min_u64(4, entry_count) ? i : 0;
}

size_t cmill_count_close(const cmill_plaid_codebook *codebook, const struct best_four *four,
                         float radius) {
    const size_t ranked = count_ranked(four, codebook->entry_count);
    if (ranked == 0) return 0;
    const double floor = four->ceilings[0] - 2.0 * radius * codebook->plain_radii[four->entries[0]];
    size_t close = 1;
    while (close < ranked && four->ceilings[close] >= floor) close++;
    return close;
}

int64_t cmill_exact_winner(const cmill_plaid_codebook *codebook, const float *row,
                           const struct best_four *four, size_t count) {
    int64_t winner = -1;
    double best = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        const uint32_t code = codebook->codes[four->entries[i]];
        const double score = cmill_assign_score(row, centroid_of(codebook, code), codebook->width);
        if (score > best || (score == best && code < winner)) {
            best = score;
            winner = code;
        }
    }
    return winner;
}
