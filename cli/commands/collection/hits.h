/* The hits of a collection's search or reranking, and their printing. */
#ifndef CMILL_CLI_COMMANDS_COLLECTION_HITS_H
#define CMILL_CLI_COMMANDS_COLLECTION_HITS_H

#include "commands/hit_table.h"

/* The hits of one query, best first. */
typedef struct {
    const cmill_document *items;
    uint64_t count;
    void *allocation; /* what the library returned, if it was called for this query alone */
    /* With --with-matches, this has a match for each of the query's tokens, for each hit in turn.
     */
    cmill_token_match *matches;
    uint64_t tokens;
} query_hits;

/* Prints the hits as JSON, or else as `table` has it. `seconds` is the time that the search took.
 */
cmill_status print_hits(const invocation *use, hit_table *table, const query_hits *queries,
                        uint64_t count, double seconds);

#endif
