/* Writes an index's inverted lists: for each centroid, the documents that have a token there. */
#ifndef CMILL_INDEX_STORE_LISTS_H
#define CMILL_INDEX_STORE_LISTS_H

#include "index/memory_plan.h"
#include "index/store/writer.h"

/* Makes the lists from the codes that the writer has written, all of which must be there. It works
 * within `memory`, and takes 48 bytes a centroid besides. Every rank must make this call. */
cmill_status cmill_write_lists(const index_writer *writer, memory_plan *memory);

#endif
