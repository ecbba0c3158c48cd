/* An index that is open for searching: its files, and what the search derives from them. */
#ifndef CMILL_INDEX_SEARCH_HANDLE_H
#define CMILL_INDEX_SEARCH_HANDLE_H

#include "index/search/codecs.h"
#include "index/search/tables.h"
#include "index/store/opened.h"

struct cmill_plaid_index {
    cmill_context *context;
    stored_index stored;
    search_corpus corpus; /* It refers to `stored` and to the next three members. */
    corpus_chunk *chunks;
    list_set lists;
    codec_set codecs;
    search_tables tables;
    bool suits_cascade; /* If not, every search takes the fixed steps. */
};

/* Derives all the other members from `context` and `stored`. They start as zeros, and must be
 * released even if this fails. `max_ungrouped` is as for cmill_search_tables_make. */
cmill_status cmill_index_prepare_search(api_call *call, cmill_plaid_index *index,
                                        size_t max_ungrouped);

void cmill_index_release_search(cmill_plaid_index *index);

#endif
