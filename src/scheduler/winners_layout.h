/* Shared by the host and the search kernels. */
#ifndef CMILL_SCHEDULER_WINNERS_LAYOUT_H
#define CMILL_SCHEDULER_WINNERS_LAYOUT_H

#include <stdint.h>

/* Each try of a launch has an index and a word: the leading 32 bits of its hash. A try is listed if
 * its word is at most `limit`, or if word + index is `planted_key`. */
struct winner_filter {
    uint32_t limit, planted_key, capacity, unused;
};

/* A list is a count, which goes on past the capacity, then an index and a word for each try. */
#define WINNERS_HEADER_WORDS 2u

#endif
