/* Fuses the hits of a search by vectors with those of a search by keywords. */
#ifndef CMILL_CLI_SERVE_FUSION_H
#define CMILL_CLI_SERVE_FUSION_H

#include "checkmill.h"

/* Writes each document of the two lists once to `fused`, which has room for both, best first. It
 * returns their number. A document scores `alpha` times its share from the first list, and 1 -
 * `alpha` times that from the second. With `by_rank` a share is 1 / (60 + its rank from 1).
 * Otherwise it is its score on a scale from the list's lowest, 0, to its highest, 1. */
size_t fuse_hits(const cmill_documents *by_vectors, const cmill_documents *by_keywords,
                 double alpha, bool by_rank, cmill_document *fused);

#endif
