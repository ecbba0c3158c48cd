/* The catalog finds the collections in the server's root by their names, and keeps those that have
 * been used lately open. */
#ifndef CMILL_CLI_SERVE_CATALOG_H
#define CMILL_CLI_SERVE_CATALOG_H

#include "checkmill.h"
#include "os/path.h"
#include "os/thread.h"
#include "serve/exchange.h"

#include <stdatomic.h>

/* This is defined in write_queue.h. */
typedef struct write_job write_job;

typedef struct open_collection {
    char name[MAX_NAME_BYTES + 1];
    cmill_collection *handle;
    _Atomic double last_searched; /* by monotonic_seconds */

    /* These belong to write_queue.c. */
    os_mutex queue_lock;
    os_condition queue_has_moved;
    write_job *waiting;
    bool has_writer;

    /* The catalog's lock guards these. */
    size_t users;
    bool is_listed; /* It is false once the folder has gone. The last user then closes it. */
    struct open_collection *next;
} open_collection;

enum { NAME_LOCKS = 251 };

typedef struct {
    char root[PATH_CAPACITY];
    cmill_context *context;
    size_t max_open;
    os_mutex name_locks[NAME_LOCKS], opening_locks[NAME_LOCKS];
    os_mutex lock;
    open_collection *open; /* the most recently used first */
} catalog;

/* Makes the root if it is absent. */
cmill_status catalog_open(catalog *self, const char *root, cmill_context *context, size_t max_open,
                          cmill_error *error);

/* Closes the collections, none of which may be in use. It is harmless on a zeroed catalog. */
void catalog_close(catalog *self);

/* Fails unless `name` can only be that of an ordinary folder in the root, on any system. */
cmill_status check_collection_name(const char *name, cmill_error *error);

/* Returns the lock to hold while a collection is made or deleted. Few names share one. */
os_mutex *catalog_name_lock(catalog *self, const char *name);

/* Returns the lock that keeps a collection that is not open from being opened. It is taken after
 * the name's own lock. */
os_mutex *catalog_opening_lock(catalog *self, const char *name);

/* Returns a sorted array of the names of the root's folders that may be collections, or NULL. */
json_t *catalog_names(const catalog *self, cmill_error *error);

/* Finds a collection, which is made with `nbits` if it is absent and that is not 0. Otherwise an
 * absent one gives CMILL_CAUSE_MISSING, and a folder that is something else CMILL_CAUSE_EXISTS. */
cmill_status catalog_take(catalog *self, const char *name, uint32_t nbits, open_collection **taken,
                          cmill_error *error);

/* Notes that a collection is in use, and not only being listed, so that it is the last to be
 * closed. */
void catalog_mark_used(catalog *self, open_collection *taken);

/* `taken` may be NULL. */
void catalog_give(catalog *self, open_collection *taken);

/* Makes the next catalog_take open the name afresh, since the folder of `taken` has gone. */
void catalog_forget(catalog *self, open_collection *taken);

/* Returns an array of the names of the collections that are open, or NULL. */
json_t *catalog_open_names(catalog *self);

#endif
