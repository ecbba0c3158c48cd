/* Creates a collection's folder and database, and recognises one that exists. */
#ifndef CMILL_COLLECTION_STORAGE_SCHEMA_H
#define CMILL_COLLECTION_STORAGE_SCHEMA_H

#include "collection/storage/database.h"
#include "os/file_facts.h"
#include "os/path.h"

/* This is the format that this release writes. It goes up with any change to the database or to the
 * segments that an earlier release would misread. */
enum { COLLECTION_FORMAT = 1 };

typedef struct {
    char folder[PATH_CAPACITY];   /* absolute, so that the process may change its own folder */
    char database[PATH_CAPACITY]; /* the database's path */
    file_identity identity;       /* of the database that was there when the folder was opened */
} collection_paths;

/* Finds the collection in `folder`. If there is none, it makes one that has `nbits`, or fails if
 * that is 0. The caller closes *connection, unless it is NULL, even if this fails. */
cmill_status cmill_collection_locate(api_call *call, const char *folder, uint32_t nbits,
                                     collection_paths *paths, database **connection);

/* Opens another connection to the database of a collection. `paths` must outlive it. */
cmill_status cmill_collection_connect(api_call *call, const collection_paths *paths,
                                      database **connection);

/* Fails with CMILL_CAUSE_CHANGED unless the database that was opened is still at its path. */
cmill_status cmill_collection_check_not_moved(const collection_paths *paths, cmill_error *error);

/* Fails unless the database is a collection's, and of a format that this release reads. */
cmill_status cmill_collection_check_format(database *connection, const collection_paths *paths);

/* Fails if the file that keeps other programs from taking the folder for an index has changed. */
cmill_status cmill_collection_check_notice(const collection_paths *paths, cmill_error *error);

#endif
