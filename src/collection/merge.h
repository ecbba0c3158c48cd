/* Merges neighbouring segments into one that lacks their deleted documents. Tokens are copied as
 * they are stored, so merging loses nothing. */
#ifndef CMILL_COLLECTION_MERGE_H
#define CMILL_COLLECTION_MERGE_H

#include "collection/transaction.h"

/* Merges the view's segments from `first` to `end`, which are all raw or all encoded. With
 * `drops_unused`, which needs all the encoded ones, it also drops the centroids and buckets that no
 * document uses. The view is stale afterwards. */
cmill_status cmill_merge_segments(cmill_transaction *transaction, size_t first, size_t end,
                                  bool drops_unused);

#endif
