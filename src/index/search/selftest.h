/* The self-test of the search, which runs on the CPU alone. */
#ifndef CMILL_INDEX_SEARCH_SELFTEST_H
#define CMILL_INDEX_SEARCH_SELFTEST_H

#include "call/self_test.h"

extern const self_test cmill_search_self_test;

#endif
