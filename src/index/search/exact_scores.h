/* Scores documents by MaxSim with their decoded tokens, in float32. Every score that a search
 * reports comes from here. */
#ifndef CMILL_INDEX_SEARCH_EXACT_SCORES_H
#define CMILL_INDEX_SEARCH_EXACT_SCORES_H

#include "index/search/query.h"

uint64_t cmill_exact_workspace_size(const search_plan *plan);

/* Replaces the documents' scores by their exact ones, and offers them to `best`. */
cmill_status cmill_score_exactly(const search_query *query, scored_id *documents, size_t count,
                                 shortlist *best);

/* Asks for the start of a document's codes, and of its residuals. It asks for more of the
 * latter if they will be read next. */
static inline void prefetch_document(const search_corpus *corpus, uint32_t id,
                                     bool with_residuals) {
    enum { PREFETCHED_BYTES = 768 };
    const token_span tokens = tokens_of(corpus, id);
    prefetch_to_l2(tokens.packed, 0);
    for (size_t at = 0; at < PREFETCHED_BYTES; at += CACHE_LINE) {
        if (at < tokens.count * tokens.codec->code_size + CACHE_LINE)
            prefetch_to_l2(tokens.codes, at);
        if (with_residuals) prefetch_to_l2(tokens.packed, at);
    }
}

#endif
