/* Opens, checks and upgrades a journal, runs its statements, and turns SQLite's errors into
 * messages. */
#include "mine/journal.h"

#include "os/database_file.h"
#include "os/file_lookup.h"
#include "os/system_error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { BUSY_MILLISECONDS = 30000 };

#define RECOVERY_ADVICE "keep it, since the .recover command of sqlite3 may get its finds out"

static cmill_cause cause_in_sqlite(int code) {
    if (code == SQLITE_READONLY_DBMOVED) return CMILL_CAUSE_CHANGED;
    switch (code & 0xff) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED: return CMILL_CAUSE_BUSY;
    case SQLITE_PERM:
    case SQLITE_READONLY: return CMILL_CAUSE_FORBIDDEN;
    case SQLITE_FULL: return CMILL_CAUSE_NO_SPACE;
    default: return CMILL_CAUSE_OTHER;
    }
}

static const char *reason_in_sqlite(int code) {
    if (code == SQLITE_READONLY_DBMOVED) return "it was moved or deleted";
    switch (code & 0xff) {
    case SQLITE_FULL: return "the disk is full; make room";
    case SQLITE_IOERR: return "the disk is full or failing";
    default: return sqlite3_errstr(code);
    }
}

/* Fails for one of SQLite's extended result codes, whose low byte is the kind of error. */
static cmill_status fail_in_sqlite(const journal *self, int code, cmill_error *error) {
    const int kind = code & 0xff;
    if (kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB || kind == SQLITE_ERROR)
        return FAIL_DAMAGED(error,
                            PATH_FORMAT " is damaged or is not a journal (%s); " RECOVERY_ADVICE,
                            self->path, sqlite3_errmsg(self->database));
    return FAIL_BECAUSE(error, kind == SQLITE_NOMEM ? CMILL_ERROR_MEMORY : CMILL_ERROR_IO,
                        cause_in_sqlite(code), "cannot use the journal " PATH_FORMAT ": %s",
                        self->path, reason_in_sqlite(code));
}

static cmill_status run_script(journal *self, const char *sql, cmill_error *error) {
    const int code = sqlite3_exec(self->database, sql, NULL, NULL, NULL);
    return code == SQLITE_OK ? CMILL_OK : fail_in_sqlite(self, code, error);
}

/* Binds a statement's parameters, and returns SQLite's result code. */
static int bind_values(sqlite3_stmt *statement, const sql_value *values) {
    int code = SQLITE_OK;
    for (int i = 0; code == SQLITE_OK && i < sqlite3_bind_parameter_count(statement); i++) {
        if (values[i].text)
            code = sqlite3_bind_text(statement, i + 1, values[i].text, -1, SQLITE_STATIC);
        else
            code = sqlite3_bind_int64(statement, i + 1, values[i].number);
    }
    return code;
}

cmill_status journal_run(journal *self, const char *sql, const sql_value *values,
                         row_visitor *visit, void *state, cmill_error *error) {
    sqlite3_stmt *statement;
    int code = sqlite3_prepare_v2(self->database, sql, -1, &statement, NULL);
    if (code == SQLITE_OK && values) code = bind_values(statement, values);
    cmill_status status = CMILL_OK;
    while (status == CMILL_OK && (code == SQLITE_OK || code == SQLITE_ROW)) {
        code = sqlite3_step(statement);
        if (code == SQLITE_ROW && visit) status = visit(state, statement, error);
    }
    if (status == CMILL_OK && code != SQLITE_DONE)
        status = fail_in_sqlite(self, code, error);
    else
        cmill_fail_in(error, status, self->path);
    sqlite3_finalize(statement);
    return status;
}

static cmill_status take_number(void *number, sqlite3_stmt *row, cmill_error *error) {
    (void)error;
    *(int64_t *)number = sqlite3_column_int64(row, 0);
    return CMILL_OK;
}

cmill_status journal_number(journal *self, const char *sql, const sql_value *values,
                            int64_t *number, cmill_error *error) {
    return journal_run(self, sql, values, take_number, number, error);
}

cmill_status journal_begin(journal *self, cmill_error *error) {
    return run_script(self, "BEGIN IMMEDIATE", error);
}

cmill_status journal_commit(journal *self, cmill_status status, cmill_error *error) {
    if (status == CMILL_OK) status = run_script(self, "COMMIT", error);
    if (!sqlite3_get_autocommit(self->database)) run_script(self, "ROLLBACK", NULL);
    return status;
}

const char *column_text(sqlite3_stmt *row, int column) {
    const unsigned char *text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}

static cmill_status name_file(char path[PATH_CAPACITY], const char *folder, const char *name,
                              const char *extension, cmill_error *error) {
    if (!*folder) return FAIL_INPUT(error, "--state is empty; give a folder");
    if (*folder == '~' || *folder == '$')
        return FAIL_INPUT(error,
                          "--state " QUOTED_FORMAT
                          " starts with %c, which no shell has expanded; give the whole path",
                          folder, *folder);
    /* SQLite would take a path that starts with "file:" for a URI. */
    const char *dot = strncmp(folder, "file:", strlen("file:")) == 0 ? "./" : "";
    if (snprintf(path, PATH_CAPACITY, "%s%s/%s.%s", dot, folder, name, extension) < PATH_CAPACITY)
        return CMILL_OK;
    return cmill_fail_errno(error, ENAMETOOLONG, "use", folder);
}

static cmill_status open_private(private_file *file, const char *path, cmill_error *error) {
    TRY(private_file_open(file, path, error));
    if (private_file_restrict(file)) return CMILL_OK;
    private_file_close(file);
    return FAIL_BECAUSE(error, CMILL_ERROR_INPUT, CMILL_CAUSE_FORBIDDEN,
                        "cannot make " PATH_FORMAT " private; give a --state that you own, "
                        "on a file system with permissions",
                        path);
}

static cmill_status take_lock(journal *self, const char *folder, const char *name,
                              cmill_error *error) {
    char path[PATH_CAPACITY];
    TRY(name_file(path, folder, name, "lock", error));
    TRY(make_private_folders(path, error));
    TRY(open_private(&self->lock, path, error));
    bool is_busy;
    TRY(private_file_try_lock(&self->lock, path, &is_busy, error));
    if (!is_busy) return CMILL_OK;
    return FAIL_BUSY(error,
                     PATH_FORMAT " is in use by another miner; stop that, or give another --state",
                     folder);
}

static cmill_status read_integrity_check(void *unused, sqlite3_stmt *row, cmill_error *error) {
    (void)unused;
    if (strcmp(column_text(row, 0), "ok") == 0) return CMILL_OK;
    /* SQLite's check reports a page as damaged if it had no memory to read the page. */
    if (errno == ENOMEM) return FAIL_MEMORY(error, "checking the journal");
    return FAIL_DAMAGED(error, "the file is damaged; " RECOVERY_ADVICE);
}

/* Checks that the file is an undamaged journal of this kind, and sets self->version. */
static cmill_status read_version(journal *self, const journal_format *format, cmill_error *error) {
    int64_t id = 0, version = 0, tables = 0;
    TRY(journal_number(self, "PRAGMA application_id", NULL, &id, error));
    TRY(journal_number(self, "PRAGMA user_version", NULL, &version, error));
    TRY(journal_number(self, "SELECT count(*) FROM sqlite_master", NULL, &tables, error));
    const bool is_new = id == 0 && version == 0 && tables == 0;
    if (!is_new && (id != format->application_id || version < 1))
        return FAIL_DAMAGED(error,
                            PATH_FORMAT " is not a journal of checkmill's; give another --state",
                            self->path);
    if (version > format->version_count)
        return FAIL_LATER_FORMAT(error,
                                 PATH_FORMAT " has format %d, from a later checkmill; upgrade",
                                 self->path, (int)version);
    self->version = (int)version;
    errno = 0;
    return journal_run(self, "PRAGMA quick_check(1)", NULL, read_integrity_check, NULL, error);
}

/* Opens the file for writing whenever its permissions allow, since only a writer can roll back a
 * write that was interrupted. */
static cmill_status open_database(journal *self, const journal_format *format, cmill_error *error) {
    char path[PATH_CAPACITY];
    if (!cmill_database_path(path, self->path))
        return cmill_fail_errno(error, errno, "open", self->path);
    const int code = sqlite3_open_v2(path, &self->database, SQLITE_OPEN_READWRITE, DATABASE_VFS);
    if (code != SQLITE_OK) return fail_in_sqlite(self, code, error);
    sqlite3_extended_result_codes(self->database, 1);
    sqlite3_busy_timeout(self->database, BUSY_MILLISECONDS);
    TRY(run_script(self, "PRAGMA cache_size = -256; BEGIN", error));
    return journal_commit(self, read_version(self, format, error), error);
}

static cmill_status upgrade(journal *self, const journal_format *format, cmill_error *error) {
    for (int i = self->version; i < format->version_count; i++)
        TRY(run_script(self, format->versions[i], error));
    char pragmas[96];
    snprintf(pragmas, sizeof pragmas, "PRAGMA application_id = %d; PRAGMA user_version = %d",
             (int)format->application_id, format->version_count);
    self->version = format->version_count;
    return run_script(self, pragmas, error);
}

/* Where SQLite does not give its file of pending changes the database's permissions, that file is
 * made private here. SQLite keeps it for as long as the journal is open. */
static cmill_status protect_changes(const char *folder, const journal_format *format,
                                    cmill_error *error) {
    char path[PATH_CAPACITY];
    private_file file;
    TRY(name_file(path, folder, format->name, format->changes_extension, error));
    TRY(open_private(&file, path, error));
    private_file_close(&file);
    return CMILL_OK;
}

cmill_status journal_open(journal *self, const char *folder, const journal_format *format,
                          cmill_error *error) {
    TRY(take_lock(self, folder, format->name, error));
    TRY(name_file(self->path, folder, format->name, "sqlite", error));
    file_kind kind;
    const bool was_there = examine_target(self->path, &kind) == 0;
    /* The file is made private before SQLite opens it, since on POSIX systems SQLite gives the
     * files that it keeps beside it the same permissions. */
    private_file file;
    TRY(open_private(&file, self->path, error));
    private_file_close(&file);
    TRY(open_database(self, format, error));
    self->was_empty = was_there && self->version == 0;
    TRY(run_script(self, format->durability, error));
    if (!DATABASE_SHARES_PERMISSIONS) TRY(protect_changes(folder, format, error));
    if (self->version == format->version_count) return CMILL_OK;
    TRY(journal_begin(self, error));
    return journal_commit(self, upgrade(self, format, error), error);
}

cmill_status journal_open_to_read(journal *self, const char *folder, const journal_format *format,
                                  cmill_error *error) {
    TRY(name_file(self->path, folder, format->name, "sqlite", error));
    const int code = check_readable(self->path);
    if (code) return cmill_fail_errno(error, code, "read", self->path);
    TRY(open_database(self, format, error));
    if (self->version == 0) return FAIL_DAMAGED(error, EMPTY_JOURNAL_FORMAT, self->path);
    return run_script(self, "PRAGMA query_only = ON", error);
}

void journal_close(journal *self) {
    sqlite3_close(self->database);
    private_file_close(&self->lock);
    *self = (journal){0};
}
