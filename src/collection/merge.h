/* Merges neighbouring segments into one that lacks their deleted documents. Tokens are copied as
 * they are stored, so merging loses nothing. */
#ifndef CMILL_COLLECTION_MERGE_H
#define CMILL_COLLECTION_MERGE_H

#include "collection/transaction.h"

/* Tokens stay raw until there are more than MAX_RAW_TOKENS, which is enough to train centroids on,
 * and few enough for every search to score them all. Raw segments are merged as soon as they hold
 * more than MAX_DELETED_RAW_TOKENS of deleted documents besides. */
enum { MAX_RAW_TOKENS = 16384, MAX_DELETED_RAW_TOKENS = 3616 };

/* Merges the view's segments from `first` to `end`, which are all raw or all encoded. With
 * `drops_unused`, which needs all the encoded ones, it also drops the centroids and buckets that no
 * document uses. The view is stale afterwards. */
cmill_status cmill_merge_segments(cmill_transaction *transaction, size_t first, size_t end,
                                  bool drops_unused);

#endif
