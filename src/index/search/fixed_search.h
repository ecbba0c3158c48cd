/* PLAID's search with a fixed effort, for a caller who gives a number of probes or candidates. */
#ifndef CMILL_INDEX_SEARCH_FIXED_SEARCH_H
#define CMILL_INDEX_SEARCH_FIXED_SEARCH_H

#include "index/search/query.h"

extern const search_method cmill_fixed_search;

#endif
