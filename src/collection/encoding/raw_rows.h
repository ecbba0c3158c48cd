/* Reads a view's raw tokens, and then those of some new documents, as one source of rows. */
#ifndef CMILL_COLLECTION_ENCODING_RAW_ROWS_H
#define CMILL_COLLECTION_ENCODING_RAW_ROWS_H

#include "assign/row_source.h"
#include "collection/storage/view.h"

/* This points into itself, so the struct must not be copied. */
typedef struct {
    row_source all;
    const float **raw; /* where each raw token lies, leaving out those of deleted documents */
    uint64_t raw_count;
    const row_source *added;
} raw_rows;

/* `added` may be NULL. It and the view must outlive the rows. Free `raw` even if this fails. */
cmill_status cmill_raw_rows_open(api_call *call, raw_rows *rows, const collection_view *view,
                                 const row_source *added);

#endif
