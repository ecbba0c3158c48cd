/* The plain definition of a document's score, with which the search is checked. */
#ifndef CMILL_INDEX_SEARCH_REFERENCE_H
#define CMILL_INDEX_SEARCH_REFERENCE_H

#include "index/search/corpus.h"

/* Returns the MaxSim of `count` adjacent query tokens with a document that has tokens. */
double cmill_search_reference(const search_corpus *corpus, const float *query, size_t count,
                              uint64_t document);

#endif
