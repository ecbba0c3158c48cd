/* Finding a row's exact code among the best four that a GPU gives. The tensor screen does the same
 * on the card, in tensor/winner.gpu. */
#ifndef CMILL_ASSIGN_GPU_WINNER_H
#define CMILL_ASSIGN_GPU_WINNER_H

#include "assign/codebook_layout.h"
#include "assign/gpu_layout.h"

/* How many of a best four could be the rule's winner, for a row whose R is `radius`. It gives 0 if
 * they are not a ranking of the codebook's entries. */
size_t cmill_count_close(const cmill_plaid_codebook *codebook, const struct best_four *four,
                         float radius);

/* The code of the rule's winner among the first `count` of a best four. */
int64_t cmill_exact_winner(const cmill_plaid_codebook *codebook, const float *row,
                           const struct best_four *four, size_t count);

#endif
