/* The inverted lists: for each centroid, the documents that have a token there. */
#ifndef CMILL_INDEX_STORE_LISTS_H
#define CMILL_INDEX_STORE_LISTS_H

#include "index/store/writer.h"

/* From the codes that the writer has. Besides the budget it takes 48 bytes a centroid. */
cmill_status cmill_write_lists(build_context *build_ctx, const index_writer *writer);

#endif
