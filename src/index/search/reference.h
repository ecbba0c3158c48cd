/* The plain definition of a document's score, with which the search is checked. */
#ifndef CMILL_INDEX_SEARCH_REFERENCE_H
#define CMILL_INDEX_SEARCH_REFERENCE_H

#include "index/store/opened.h"

/* Returns the MaxSim of `count` adjacent query tokens with a document that has tokens. */
double cmill_search_reference(const stored_index *index, const float *query, size_t count,
                              uint64_t document);

#endif
