/* PLAID's search with a fixed effort, for a caller who gives a number of probes or candidates. */
#ifndef CMILL_INDEX_SEARCH_FIXED_SEARCH_H
#define CMILL_INDEX_SEARCH_FIXED_SEARCH_H

#include "index/search/query.h"

/* The corpus must be that of an index, with one codec, and one set of lists for all documents. */
extern const search_method cmill_fixed_search;

#endif
