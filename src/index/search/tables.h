/* What the search derives from an index when it is opened: its centroids and weights as bytes.
 *
 * The tables depend on the centroids alone, not on the tokens, so they are quick to make and are
 * never stored. Nothing can therefore be out of date after another program has changed an index. */
#ifndef CMILL_INDEX_SEARCH_TABLES_H
#define CMILL_INDEX_SEARCH_TABLES_H

#include "index/search/centroid_groups.h"

typedef struct {
    const search_kernel *kernel; /* the build that the tables were made for */

    /* These serve for probing. They leave out the centroids whose lists are empty. */
    size_t row_count;
    uint8_t *rows;          /* for the kernel's score_rows, sorted by group */
    uint32_t *codes;        /* each row's centroid */
    centroid_groups groups; /* zeros, if the rows are few enough to score them all */

    /* These serve for estimating scores. */
    byte_decoder decoder;
    float element_variance; /* the mean square of a decoded element's rounding error */

    /* Bytes have too little range for this index, so the cascade must not search it. */
    bool is_too_coarse;

    pages memory;
} search_tables;

/* Centroids are grouped if they are more than this. With 8,192, a query's tokens between them
 * look at so many groups that grouping saves no time. */
enum { MAX_UNGROUPED_CENTROIDS = 8192 };

/* Fills in zeroed tables, which must be released even if this fails. The centroids are grouped if
 * more than `max_ungrouped` have documents. */
cmill_status cmill_search_tables_make(api_call *call, const stored_index *index,
                                      size_t max_ungrouped, search_tables *tables);

void cmill_search_tables_release(search_tables *tables);

#endif
