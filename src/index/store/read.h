/* Reads the files of an index that checkmill, fast-plaid or next-plaid has built. Everything in
 * them is checked before a search may rely on it. */
#ifndef CMILL_INDEX_STORE_READ_H
#define CMILL_INDEX_STORE_READ_H

#include "call/call.h"
#include "index/store/opened.h"
#include "os/folder_reading.h"

/* Fills in a zeroed index, which the caller must close if this fails. `flags` are those of
 * opened.h. call->error must not be NULL. The caller asks `files`
 * afterwards whether they changed meanwhile. */
cmill_status cmill_index_read(api_call *call, folder_reading *files, uint32_t flags,
                              stored_index *index);

#endif
