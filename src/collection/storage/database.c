/* Opens SQLite connections, runs statements on them, and explains their failures. */
#include "collection/storage/database.h"

#include "os/clock.h"
#include "os/database_file.h"
#include "os/system_error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

/* A writer that waits tries again this often. A busy writer leaves only short gaps between its
 * transactions, so a longer pause could miss them for a long time. */
enum { RETRY_NANOSECONDS = 500000 };

/* This is SQLite's busy handler. It returns whether to try again. */
static int wait_for_lock(void *state, int tries) {
    database *self = state;
    if (self->is_impatient || !self->call) return false;
    if (tries == 0) cmill_call_begin_stage(self->call, "waiting for another writer", "tries", 0);
    self->is_cancelled = cmill_call_report(self->call, (uint64_t)tries) != CMILL_OK;
    if (!self->is_cancelled) sleep_nanoseconds(RETRY_NANOSECONDS);
    return !self->is_cancelled;
}

cmill_status cmill_database_fail(database *self, int code) {
    cmill_error *error = self->call->error;
    /* SQLite does not record the system's error when a commit fails. */
    const bool is_writing = code == SQLITE_IOERR_WRITE || code == SQLITE_IOERR_FSYNC ||
                            code == SQLITE_IOERR_TRUNCATE || code == SQLITE_IOERR_SHMSIZE;
    if (is_writing)
        return cmill_fail_errno(error, cmill_database_write_errno(), "write", self->path);
    const int system_error =
        cmill_database_errno(self->handle ? sqlite3_system_errno(self->handle) : 0);
    if (code == SQLITE_IOERR_NOMEM) code = SQLITE_NOMEM;
    switch (code & 0xff) {
    case SQLITE_NOMEM: return FAIL_MEMORY(error, "the database");
    case SQLITE_FULL: return cmill_fail_errno(error, ENOSPC, "write", self->path);
    case SQLITE_READONLY:
    case SQLITE_PERM: return cmill_fail_errno(error, EACCES, "write", self->path);
    case SQLITE_CANTOPEN: return cmill_fail_errno(error, system_error, "open", self->path);
    case SQLITE_IOERR:
    case SQLITE_PROTOCOL: return cmill_fail_errno(error, system_error, "use", self->path);
    case SQLITE_BUSY:
        if (self->is_cancelled) return CMILL_CANCELLED;
        return FAIL_BUSY(error, "another process is using " PATH_FORMAT "; try again", self->path);
    default:
        return FAIL_DAMAGED(error, "the database " PATH_FORMAT " is damaged: %.200s", self->path,
                            sqlite3_errmsg(self->handle));
    }
}

/* Returns a URI for the file that `path` names, whatever characters it has. */
static char *uri_of(const char *path, database_mode mode) {
    sqlite3_str *uri = sqlite3_str_new(NULL);
    sqlite3_str_appendall(uri, "file:");
    for (const char *at = path; *at; at++) sqlite3_str_appendf(uri, "%%%02x", (uint8_t)*at);
    if (mode == DATABASE_UNCHANGING) sqlite3_str_appendall(uri, "?immutable=1");
    return sqlite3_str_finish(uri);
}

static cmill_status connect_to_file(database *self, database_mode mode) {
    static const int flags[] = {[DATABASE_EXISTING] = SQLITE_OPEN_READWRITE,
                                [DATABASE_CREATED] = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                                [DATABASE_READ_ONLY] = SQLITE_OPEN_READONLY,
                                [DATABASE_UNCHANGING] = SQLITE_OPEN_READONLY};
    char path[PATH_CAPACITY];
    if (!cmill_database_path(path, self->path))
        return cmill_fail_errno(self->call->error, errno, "open", self->path);
    char *uri = uri_of(path, mode);
    if (!uri) return cmill_database_fail(self, SQLITE_NOMEM);
    const int code = sqlite3_open_v2(
        uri, &self->handle, flags[mode] | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, DATABASE_VFS);
    sqlite3_free(uri);
    if (code != SQLITE_OK) return cmill_database_fail(self, code);
    sqlite3_extended_result_codes(self->handle, true);
    sqlite3_busy_handler(self->handle, wait_for_lock, self);
    /* The file may come from anyone, so its schema is not trusted, and its views and triggers do
     * not run. A name in double quotes is never taken for a string, which would hide a misspelt
     * key. */
    sqlite3_db_config(self->handle, SQLITE_DBCONFIG_ENABLE_VIEW, false, NULL);
    sqlite3_db_config(self->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, false, NULL);
    sqlite3_db_config(self->handle, SQLITE_DBCONFIG_DEFENSIVE, true, NULL);
    sqlite3_db_config(self->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, false, NULL);
    sqlite3_db_config(self->handle, SQLITE_DBCONFIG_DQS_DML, false, NULL);
    sqlite3_db_config(self->handle, SQLITE_DBCONFIG_DQS_DDL, false, NULL);
    return CMILL_OK;
}

cmill_status cmill_database_open(api_call *call, const char *path, database_mode mode,
                                 database **opened) {
    *opened = NULL;
    database *self = calloc(1, sizeof *self);
    if (!self) return FAIL_MEMORY(call->error, "the database");
    self->call = call;
    self->path = path;
    const cmill_status status = connect_to_file(self, mode);
    if (status == CMILL_OK)
        *opened = self;
    else
        cmill_database_close(self);
    return status;
}

void cmill_database_close(database *self) {
    if (!self) return;
    self->call = NULL;
    for (size_t i = 0; i < self->cached_count; i++) sqlite3_finalize(self->cached[i].statement);
    sqlite3_close(self->handle);
    free(self);
}

cmill_status cmill_database_execute(database *self, const char *sql) {
    self->is_cancelled = false;
    for (int tries = 0;; tries++) {
        const int code = sqlite3_exec(self->handle, sql, NULL, NULL, NULL);
        if (code == SQLITE_OK) return CMILL_OK;
        /* Where waiting could deadlock, SQLite gives up its locks and does not call the handler. */
        if ((code & 0xff) != SQLITE_BUSY || self->is_cancelled || !wait_for_lock(self, tries))
            return cmill_database_fail(self, code);
    }
}

cmill_status cmill_database_execute_format(database *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    const cmill_status status =
        sql ? cmill_database_execute(self, sql) : cmill_database_fail(self, SQLITE_NOMEM);
    sqlite3_free(sql);
    return status;
}

static cmill_status find_statement(database *self, const char *sql, sqlite3_stmt **statement) {
    for (size_t i = 0; i < self->cached_count; i++) {
        if (self->cached[i].sql != sql) continue;
        *statement = self->cached[i].statement;
        sqlite3_reset(*statement);
        return CMILL_OK;
    }
    if (self->cached_count == MAX_CACHED_STATEMENTS)
        return FAIL_MEMORY(self->call->error, "the database's statements");
    const int code = sqlite3_prepare_v2(self->handle, sql, -1, statement, NULL);
    if (code != SQLITE_OK) return cmill_database_fail(self, code);
    self->cached[self->cached_count].sql = sql;
    self->cached[self->cached_count++].statement = *statement;
    return CMILL_OK;
}

cmill_status cmill_database_query(database *self, const char *sql, const int64_t *values,
                                  size_t count, sqlite3_stmt **statement) {
    *statement = NULL;
    TRY(find_statement(self, sql, statement));
    for (size_t i = 0; i < count; i++) sqlite3_bind_int64(*statement, (int)i + 1, values[i]);
    return CMILL_OK;
}

cmill_status cmill_database_step(database *self, sqlite3_stmt *statement, bool *has_row) {
    const int code = sqlite3_step(statement);
    if (has_row) *has_row = code == SQLITE_ROW;
    return code == SQLITE_ROW || code == SQLITE_DONE ? CMILL_OK : cmill_database_fail(self, code);
}

cmill_status cmill_database_run(database *self, const char *sql, const int64_t *values,
                                size_t count) {
    sqlite3_stmt *statement;
    TRY(cmill_database_query(self, sql, values, count, &statement));
    return cmill_database_step(self, statement, NULL);
}

cmill_status cmill_database_integer(database *self, const char *sql, int64_t *result) {
    sqlite3_stmt *statement;
    bool has_row;
    TRY(cmill_database_query(self, sql, NULL, 0, &statement));
    TRY(cmill_database_step(self, statement, &has_row));
    if (has_row && sqlite3_column_type(statement, 0) != SQLITE_NULL)
        *result = sqlite3_column_int64(statement, 0);
    sqlite3_reset(statement);
    return CMILL_OK;
}

void cmill_database_reset(database *self) {
    for (size_t i = 0; i < self->cached_count; i++) sqlite3_reset(self->cached[i].statement);
}
