/* Opens and closes the files of an index. */
#ifndef CMILL_INDEX_STORE_OPEN_H
#define CMILL_INDEX_STORE_OPEN_H

#include "call/call.h"
#include "index/store/opened.h"

/* Fills in a zeroed index, which must be closed even if this fails. `flags` are those of
 * opened.h. call->error must not be NULL. */
cmill_status cmill_index_open(api_call *call, const char *folder, uint32_t flags,
                              stored_index *index);

/* Fails with CMILL_CAUSE_CHANGED if a file that the index has mapped has been written to. */
cmill_status cmill_index_check_unchanged(const stored_index *index, cmill_error *error);

/* Releases all that the index holds, and leaves it zeroed. */
void cmill_index_close(stored_index *index);

#endif
