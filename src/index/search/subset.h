/* The documents that a search may return. */
#ifndef CMILL_INDEX_SEARCH_SUBSET_H
#define CMILL_INDEX_SEARCH_SUBSET_H

#include "index/search/corpus.h"

typedef struct {
    uint64_t *bitmap;  /* a bit for each document, or NULL if all are allowed */
    uint64_t count;    /* of the allowed documents that have tokens */
    uint64_t unlisted; /* how many of those are in no inverted list */
} document_subset;

/* The corpus must have lists for all its documents. */
static inline document_subset all_documents(const search_corpus *corpus) {
    return (document_subset){.count = corpus->documents_with_tokens};
}

/* Returns the bits of the 64 documents from 64 x `word` on. They may be set for documents that are
 * empty or do not exist. */
static inline uint64_t subset_word(const document_subset *subset, uint64_t word) {
    return subset->bitmap ? subset->bitmap[word] : UINT64_MAX;
}

static inline bool subset_allows(const document_subset *subset, const search_corpus *corpus,
                                 uint64_t document) {
    const bool is_named = subset_word(subset, document / 64) >> document % 64 & 1;
    return is_named && has_tokens(corpus, document);
}

/* Returns the first allowed document with tokens from `document` on, or corpus->documents. */
uint64_t cmill_subset_next(const document_subset *subset, const search_corpus *corpus,
                           uint64_t document);

/* Makes the subset of some ids, which may repeat and be in any order. Fails if one is not a
 * document's. Free the bitmap even then. */
cmill_status cmill_subset_of_ids(document_subset *subset, const search_corpus *corpus,
                                 const int64_t *ids, uint64_t count, cmill_error *error);

#endif
