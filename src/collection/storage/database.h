/* A connection to an SQLite database, with its prepared statements. It turns SQLite's failures into
 * ours, and waits for other writers in a way that the user can cancel. */
#ifndef CMILL_COLLECTION_STORAGE_DATABASE_H
#define CMILL_COLLECTION_STORAGE_DATABASE_H

#include "call/call.h"

#include <sqlite3.h>

enum { MAX_CACHED_STATEMENTS = 64 };

/* This is defined in metadata/guard.h. */
typedef struct condition_guard condition_guard;

/* A connection serves one thread at a time. */
typedef struct database {
    sqlite3 *handle;
    const char *path; /* for messages */
    /* The call that is using the connection. Failures go to its error, and waits to its progress
     * callback. */
    api_call *call;
    bool is_impatient; /* A lock that another holds is not waited for. */
    bool is_cancelled; /* The user has cancelled a wait. */
    bool is_measured;  /* `size` holds for SQLite's data version `measured_version`. */
    unsigned measured_version;
    uint64_t size;
    condition_guard *guard; /* NULL unless a user's condition is being prepared or run */
    size_t cached_count;
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } cached[MAX_CACHED_STATEMENTS];
    struct database *next; /* for the owner's list of idle connections */
} database;

typedef enum {
    DATABASE_EXISTING, /* for writing too, if the file's permissions allow */
    DATABASE_CREATED,  /* the same, but an absent file is created */
    DATABASE_READ_ONLY,
    DATABASE_UNCHANGING /* read-only and with no locks, for a folder in which none can be made */
} database_mode;

/* Opens a connection. `path` must outlive it. After a failure, *opened is NULL. */
cmill_status cmill_database_open(api_call *call, const char *path, database_mode mode,
                                 database **opened);

/* `self` may be NULL. */
void cmill_database_close(database *self);

/* Sets the call's error from a result code that is a failure, and returns the status. */
cmill_status cmill_database_fail(database *self, int code);

/* Runs statements that take no values, and ignores any rows. */
cmill_status cmill_database_execute(database *self, const char *sql);

/* Does the same with text that it makes as sqlite3_mprintf would. */
cmill_status cmill_database_execute_format(database *self, const char *format, ...);

/* Gives a statement that is ready to run, with `count` integers bound to its first parameters.
 * `sql` must be a string literal, whose address identifies the statement from then on. The
 * connection owns it. */
cmill_status cmill_database_query(database *self, const char *sql, const int64_t *values,
                                  size_t count, sqlite3_stmt **statement);

/* Takes a statement's next step, and sets *has_row, which may be NULL. */
cmill_status cmill_database_step(database *self, sqlite3_stmt *statement, bool *has_row);

/* Runs a statement that gives no rows, with the same arguments as cmill_database_query. */
cmill_status cmill_database_run(database *self, const char *sql, const int64_t *values,
                                size_t count);

/* Runs a statement that gives one integer. If it gives no row, or NULL, *result is left alone. */
cmill_status cmill_database_integer(database *self, const char *sql, int64_t *result);

/* Stops all of the connection's own statements, as a commit or a change of the schema requires. */
void cmill_database_reset(database *self);

/* This spells the `values` and `count` of the functions above. */
#define INTEGERS(...)                                                                              \
    (const int64_t[]){__VA_ARGS__}, sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)

#endif
