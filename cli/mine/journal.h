/* A journal is the SQLite file in which a miner records its finds. It lies in the folder that
 * --state names, has a format version, can be read by its owner alone, and is held by one miner at
 * a time. */
#ifndef CMILL_CLI_MINE_JOURNAL_H
#define CMILL_CLI_MINE_JOURNAL_H

#include "base/error.h"
#include "os/path.h"
#include "os/private_file.h"

#include <sqlite3.h>
#include <stdbool.h>

typedef struct {
    const char *name;       /* of the files: NAME.sqlite and NAME.lock */
    int32_t application_id; /* marks the file as this kind of journal */
    const char *durability; /* the pragmas that say when writes reach the disk */
    /* With those pragmas, SQLite keeps pending changes in the file NAME.changes_extension. */
    const char *changes_extension;
    /* versions[i] is the SQL that turns format i into format i + 1, where format 0 is an empty
     * file. Never edit a step that has been released; add another. */
    const char *const *versions;
    int version_count;
} journal_format;

typedef struct {
    sqlite3 *database;
    private_file lock; /* not open if the journal is only read */
    int version;
    /* This is set if the file existed but had no format, as if it had been truncated to nothing. */
    bool was_empty;
    char path[PATH_CAPACITY];
} journal;

#define EMPTY_JOURNAL_FORMAT                                                                       \
    PATH_FORMAT " is empty: it was cut short, or its first miner did not finish making it; if it " \
                "held finds, restore a backup"

/* Locks and opens a journal for writing. It creates the folder and the file if they are missing,
 * and brings the format up to date. */
cmill_status journal_open(journal *self, const char *folder, const journal_format *format,
                          cmill_error *error);

/* Opens a journal for reading. It takes no lock and changes nothing, except to roll back a write
 * that a crash interrupted. It refuses an empty file. */
cmill_status journal_open_to_read(journal *self, const char *folder, const journal_format *format,
                                  cmill_error *error);

/* Closes the journal and releases its lock. It is harmless on a zeroed struct, and after a failed
 * open. */
void journal_close(journal *self);

/* The value of one parameter of a statement. */
typedef struct {
    const char *text; /* if NULL, the value is `number` */
    int64_t number;
} sql_value;

#define SQL_TEXT(value)                                                                            \
    { .text = (value) }
#define SQL_NUMBER(value)                                                                          \
    { .number = (int64_t)(value) }
#define SQL_VALUES(...) ((const sql_value[]){__VA_ARGS__})

typedef cmill_status row_visitor(void *state, sqlite3_stmt *row, cmill_error *error);

/* Runs one statement with the parameters in `values`, and calls `visit` for each row of its result.
 * `values` and `visit` may be NULL. */
cmill_status journal_run(journal *self, const char *sql, const sql_value *values,
                         row_visitor *visit, void *state, cmill_error *error);

/* Runs a query, and sets *number to the first column of its last row. If there is no row, *number
 * is unchanged. */
cmill_status journal_number(journal *self, const char *sql, const sql_value *values,
                            int64_t *number, cmill_error *error);

/* Begins a transaction that will write. */
cmill_status journal_begin(journal *self, cmill_error *error);

/* Commits the transaction if `status` is CMILL_OK, and otherwise rolls it back. Returns `status`,
 * or the failure of the commit. */
cmill_status journal_commit(journal *self, cmill_status status, cmill_error *error);

/* Returns a column as text, which is empty for an SQL NULL. */
const char *column_text(sqlite3_stmt *row, int column);

#endif
