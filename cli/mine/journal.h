/* A SQLite file in the state folder: versioned, readable by its owner alone, and held by one miner
 * at a time. */
#ifndef CMILL_CLI_MINE_JOURNAL_H
#define CMILL_CLI_MINE_JOURNAL_H

#include "base/error.h"
#include "os/path.h"
#include "os/private_file.h"

#include <sqlite3.h>
#include <stdbool.h>

typedef struct {
    const char *name; /* of the files: NAME.sqlite and NAME.lock */
    int32_t application_id;
    const char *durability; /* pragmas */
    /* versions[i] makes format i + 1 of format i; format 0 is an empty file. Never edit a released
     * step: add one. */
    const char *const *versions;
    int version_count;
} journal_format;

typedef struct {
    sqlite3 *database;
    private_file lock; /* not open if the journal is only read */
    int version;
    bool was_empty; /* The file was there with no format, as if it had been cut to nothing. */
    char path[PATH_CAPACITY];
} journal;

#define EMPTY_JOURNAL_FORMAT                                                                       \
    PATH_FORMAT " is empty: it was cut short, or its first miner did not finish making it; if it " \
                "held finds, restore a backup"

/* Creates the folder and the file if need be, and brings the format up to date. */
cmill_status journal_open(journal *self, const char *folder, const journal_format *format,
                          cmill_error *error);

/* Takes no lock and changes nothing, except to undo a write that a crash cut short. An empty
 * file is refused. */
cmill_status journal_open_to_read(journal *self, const char *folder, const journal_format *format,
                                  cmill_error *error);

/* Harmless on a zeroed struct and after a failed open. */
void journal_close(journal *self);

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

/* Runs one statement, which takes its parameters from `values`. That and `visit` may be NULL. */
cmill_status journal_run(journal *self, const char *sql, const sql_value *values,
                         row_visitor *visit, void *state, cmill_error *error);

/* The first column of a query's last row; left alone if there is no row. */
cmill_status journal_number(journal *self, const char *sql, const sql_value *values,
                            int64_t *number, cmill_error *error);

cmill_status journal_begin(journal *self, cmill_error *error);

/* Commits what followed journal_begin if `status` is CMILL_OK, and otherwise undoes it. */
cmill_status journal_commit(journal *self, cmill_status status, cmill_error *error);

/* A column as text, never NULL. */
const char *column_text(sqlite3_stmt *row, int column);

#endif
