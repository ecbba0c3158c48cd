/* Checks the best four entries that a GPU reports for a row, and picks the winner among them on the
 * host. plain_bound.h shows which of them can win. */
#include "assign/gpu_winner.h"

#include "assign/reference.h"

#include <math.h>

/* Returns how many places of a best four hold an entry, or 0 if they are not a valid ranking. */
static size_t count_ranked(const struct best_four *four, size_t entry_count) {
    size_t i = 0;
    for (; i < 4 && four->entries[i] != NO_ENTRY; i++) {
        if (four->entries[i] >= entry_count || !isfinite(four->ceilings[i])) return 0;
        if (i == 0) continue;
        if (four->ceilings[i] > four->ceilings[i - 1] || four->entries[i] == four->entries[i - 1])
            return 0;
    }
    return i >= min_u64(4, entry_count) ? i : 0;
}

size_t cmill_count_candidates(const cmill_plaid_codebook *codebook, const struct best_four *four,
                              float radius) {
    const size_t ranked = count_ranked(four, codebook->entry_count);
    if (ranked == 0) return 0;
    const double floor = four->ceilings[0] - 2.0 * radius * codebook->plain_radii[four->entries[0]];
    size_t candidates = 1;
    while (candidates < ranked && four->ceilings[candidates] >= floor) candidates++;
    return candidates;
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
