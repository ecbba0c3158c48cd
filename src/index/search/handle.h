/* An index that is open for searching: its files, and the tables that are derived from them. */
#ifndef CMILL_INDEX_SEARCH_HANDLE_H
#define CMILL_INDEX_SEARCH_HANDLE_H

#include "index/search/tables.h"

struct cmill_plaid_index {
    cmill_context *context;
    stored_index stored;
    search_tables tables;
};

#endif
