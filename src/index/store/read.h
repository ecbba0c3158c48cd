/* Reads the files of an index of any of the three builders, and trusts none of them. */
#ifndef CMILL_INDEX_STORE_READ_H
#define CMILL_INDEX_STORE_READ_H

#include "call/call.h"
#include "index/store/opened.h"
#include "os/folder_reading.h"

/* Fills in a zeroed index, which is to be destroyed if this fails. The call must have an error.
 * Whether the files changed meanwhile is for the caller to ask of `files`. */
cmill_status cmill_index_read(api_call *call, folder_reading *files, bool maps,
                              cmill_plaid_index *index);

#endif
