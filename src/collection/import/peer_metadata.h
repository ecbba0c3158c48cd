/* Reads the database in which fast-plaid and next-plaid keep the metadata of an index's documents.
 */
#ifndef CMILL_COLLECTION_IMPORT_PEER_METADATA_H
#define CMILL_COLLECTION_IMPORT_PEER_METADATA_H

#include "collection/storage/database.h"
#include "os/path.h"

/* This points into itself, so the struct must not be copied. */
typedef struct {
    char path[PATH_CAPACITY];
    database *connection; /* NULL if the index has no metadata */
    sqlite3_stmt *rows;
    char *text;
} peer_metadata;

/* Opens the metadata, if there is any, of the index in `folder`. It must have a row for each of the
 * documents and no other. Close `self`, which starts as zeros, even if this fails. */
cmill_status cmill_peer_metadata_open(api_call *call, peer_metadata *self, const char *folder,
                                      uint64_t documents);

/* Sets *text to the next document's metadata as JSON, which lasts until the next call, or to NULL
 * if it has none. Those builders store a missing key as NULL, so such values are left out. */
cmill_status cmill_peer_metadata_next(peer_metadata *self, const char **text);

void cmill_peer_metadata_close(peer_metadata *self);

#endif
