/* The tables with which a search probes: the centroids as bytes, in groups if they are many.
 *
 * The tables depend on the centroids alone, not on the tokens, so they are quick to make and are
 * never stored. Nothing can therefore be out of date after another program has changed an index. */
#ifndef CMILL_INDEX_SEARCH_TABLES_H
#define CMILL_INDEX_SEARCH_TABLES_H

#include "index/search/centroid_groups.h"
#include "os/memory.h"

typedef struct {
    const search_kernel *kernel; /* the build that the tables were made for */
    size_t row_count;
    uint8_t *rows;          /* for the kernel's score_rows, sorted by group */
    uint32_t *codes;        /* each row's centroid */
    centroid_groups groups; /* zeros, if the rows are few enough to score them all */
    pages memory;
} search_tables;

/* Centroids are grouped if they are more than this. With 8,192, a query's tokens between them
 * look at so many groups that grouping saves no time. */
enum { MAX_UNGROUPED_CENTROIDS = 8192 };

/* Fills in zeroed tables, which must be released even if this fails. Only the corpus's centroids
 * and its one set of lists are read. If it has such a set, the centroids whose lists are empty are
 * left out. The rest are grouped if they are more than `max_ungrouped`. */
cmill_status cmill_search_tables_make(api_call *call, const search_corpus *corpus,
                                      size_t max_ungrouped, search_tables *tables);

void cmill_search_tables_release(search_tables *tables);

#endif
