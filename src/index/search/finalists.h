/* The cascade's last step: keeps the documents whose estimates leave them a chance of being among
 * the top_k, and scores those exactly. */
#ifndef CMILL_INDEX_SEARCH_FINALISTS_H
#define CMILL_INDEX_SEARCH_FINALISTS_H

#include "index/search/estimates.h"

typedef struct {
    const search_query *query;
    shortlist *best;    /* the query's result, with exact scores */
    shortlist at_least; /* the top_k highest lower bounds, which are estimates less margins */
    scored_id *waiting; /* documents that have yet to be scored, with estimates plus margins */
    size_t waiting_count, capacity;
} finalists;

void cmill_finalists_carve(finalists *self, carver *memory, const search_plan *plan);

/* Forgets all documents, and empties `best`. */
void cmill_finalists_start(finalists *self, const search_query *query, shortlist *best);

/* Takes a document that has not been offered since the start. */
cmill_status cmill_finalists_offer(finalists *self, uint32_t id, estimate offered);

/* Scores the documents that still have a chance, which completes `best`. */
cmill_status cmill_finalists_finish(finalists *self);

#endif
