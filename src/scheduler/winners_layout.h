/* The layout of a search's list of winners, which the host and the kernels share. */
#ifndef CMILL_SCHEDULER_WINNERS_LAYOUT_H
#define CMILL_SCHEDULER_WINNERS_LAYOUT_H

#include <stdint.h>

/* Each try of a launch has an index and a word, which is the leading 32 bits of its hash. A try is
 * listed if its word is at most `limit`, or if word + index equals `planted_key`. The list has room
 * for `capacity` tries. */
struct winner_filter {
    uint32_t limit, planted_key, capacity, unused;
};

/* A list starts with a header, whose first word counts the listed tries, even those for which there
 * was no room. An index and a word follow for each try. */
#define WINNERS_HEADER_WORDS 2u

#endif
