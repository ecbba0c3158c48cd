/* Reads the file in which PyLate maps the numbers of an index's documents to its user's ids. That
 * is a pickled Python dict. The reader only interprets the data, and never runs anything that it
 * names. */
#ifndef CMILL_COLLECTION_IMPORT_PICKLED_IDS_H
#define CMILL_COLLECTION_IMPORT_PICKLED_IDS_H

#include "checkmill/collection.h"

typedef struct {
    cmill_document_id *ids; /* one for each document */
    uint8_t *pickle;        /* the file's bytes, in which the ids' texts lie */
} pickled_ids;

/* Reads a dict that has the keys from 0 to `count` - 1. Its values may be Python's or NumPy's
 * strings and integers. Release `read`, which starts as zeros, even if this fails. */
cmill_status cmill_pickled_ids_read(pickled_ids *read, const char *path, uint64_t count,
                                    cmill_error *error);

void cmill_pickled_ids_release(pickled_ids *read);

#endif
