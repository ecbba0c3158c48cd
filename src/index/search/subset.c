/* Turns a list of ids into a bitmap of documents, and walks through one. */
#include "index/search/subset.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdlib.h>

uint64_t cmill_subset_next(const document_subset *subset, const search_corpus *corpus,
                           uint64_t document) {
    while (document < corpus->documents) {
        if (subset_allows(subset, corpus, document)) return document;
        const uint64_t later = subset_word(subset, document / 64) >> document % 64 >> 1;
        document += later ? 1 + (uint64_t)__builtin_ctzll(later) : 64 - document % 64;
    }
    return corpus->documents;
}

cmill_status cmill_subset_of_ids(document_subset *subset, const search_corpus *corpus,
                                 const int64_t *ids, uint64_t count, cmill_error *error) {
    *subset = (document_subset){.bitmap = calloc(corpus->documents / 64 + 1, sizeof(uint64_t))};
    if (!subset->bitmap) return FAIL_MEMORY(error, "the subset");
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t id = (uint64_t)ids[i];
        if (id >= corpus->documents)
            return FAIL_INPUT(error,
                              "entry %" PRIu64 " of the subset is %" PRId64
                              ", but the index has %" PRIu64 " documents, numbered from 0",
                              i, ids[i], corpus->documents);
        if (!has_tokens(corpus, id) || subset_allows(subset, corpus, id)) continue;
        subset->bitmap[id / 64] |= (uint64_t)1 << id % 64;
        subset->count++;
    }
    return CMILL_OK;
}
