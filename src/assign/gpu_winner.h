/* Finds a row's winner among the best four entries that a GPU reports. The tensor screen does the
 * same on the card, in tensor/winner.gpu. */
#ifndef CMILL_ASSIGN_GPU_WINNER_H
#define CMILL_ASSIGN_GPU_WINNER_H

#include "assign/codebook_layout.h"
#include "assign/gpu_layout.h"

/* Returns how many of the best four could have the highest exact score. They are always the first
 * ones. `radius` is the row's factor of the error bound (R). Returns 0 if the four are not a valid
 * ranking of the codebook's entries. */
size_t cmill_count_candidates(const cmill_plaid_codebook *codebook, const struct best_four *four,
                              float radius);

/* Returns the code with the highest exact score among the first `count` of the best four. The
 * lowest code wins a tie. */
int64_t cmill_exact_winner(const cmill_plaid_codebook *codebook, const float *row,
                           const struct best_four *four, size_t count);

#endif
