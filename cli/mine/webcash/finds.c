#include "mine/webcash/finds.h"

#include "format/encoding.h"

#include <stdio.h>
#include <string.h>

static const char *const versions[] = {
    "CREATE TABLE server (url TEXT NOT NULL);"
    "CREATE TABLE finds ("
    "  id INTEGER PRIMARY KEY,"
    "  state TEXT NOT NULL,"
    "  was_sent INTEGER NOT NULL DEFAULT 0,"
    "  difficulty INTEGER NOT NULL,"
    "  reward INTEGER NOT NULL,"
    "  subsidy INTEGER NOT NULL,"
    "  timestamp INTEGER NOT NULL,"
    "  preimage TEXT NOT NULL,"
    "  revealed_code TEXT NOT NULL,"
    "  private_code TEXT NOT NULL);"
    "CREATE INDEX finds_by_state ON finds (state, id)",
};

/* With no write-ahead log, the one file is all that a backup needs. */
static const journal_format format = {
    "webcash", 0x434d5743 /* CMWC */,
    "PRAGMA journal_mode = DELETE; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON", versions,
    COUNT_OF(versions)};

static const char *const state_names[] = {
    [FIND_FOUND] = "found",       [FIND_SENT] = "sent",   [FIND_ACCEPTED] = "accepted",
    [FIND_REPLACED] = "replaced", [FIND_TAKEN] = "taken", [FIND_STALE] = "stale",
    [FIND_REFUSED] = "refused"};

#define FIND_COLUMNS                                                                               \
    "state, difficulty, reward, subsidy, timestamp, preimage, revealed_code, private_code"
#define SELECT_FINDS "SELECT id, " FIND_COLUMNS " FROM finds "

static cmill_status refuse_server(void *wanted, sqlite3_stmt *row, cmill_error *error) {
    return FAIL_INPUT(error,
                      "its finds belong to the server %.200s, not %.200s; give that "
                      "--server, or another --state",
                      column_text(row, 0), (const char *)wanted);
}

/* A journal with no find yet, perhaps from a mistyped URL, suits any server. */
static cmill_status require_server(journal *self, const char *server, cmill_error *error) {
    return journal_run(self,
                       "SELECT url FROM server WHERE url <> ? AND EXISTS (SELECT 1 FROM finds)",
                       SQL_VALUES(SQL_TEXT(server)), refuse_server, (void *)server, error);
}

static cmill_status set_server(journal *self, const char *server, cmill_error *error) {
    TRY(journal_run(self, "DELETE FROM server", NULL, NULL, NULL, error));
    return journal_run(self, "INSERT INTO server VALUES (?)", SQL_VALUES(SQL_TEXT(server)), NULL,
                       NULL, error);
}

cmill_status finds_open(journal *self, const char *folder, const char *server, cmill_error *error) {
    TRY(journal_open(self, folder, &format, error));
    TRY(require_server(self, server, error));
    TRY(journal_begin(self, error));
    return journal_commit(self, set_server(self, server, error), error);
}

cmill_status finds_open_to_read(journal *self, const char *folder, const char *server,
                                cmill_error *error) {
    TRY(journal_open_to_read(self, folder, &format, error));
    return server && self->version > 0 ? require_server(self, server, error) : CMILL_OK;
}

cmill_status finds_add(journal *self, const webcash_find *find, cmill_error *error) {
    const webcash_target *target = &find->terms.target;
    return journal_run(self, "INSERT INTO finds (" FIND_COLUMNS ") VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                       SQL_VALUES(SQL_TEXT(state_names[FIND_FOUND]), SQL_NUMBER(target->difficulty),
                                  SQL_NUMBER(target->reward), SQL_NUMBER(target->subsidy),
                                  SQL_NUMBER(find->terms.timestamp), SQL_TEXT(find->preimage.text),
                                  SQL_TEXT(find->revealed_code.text),
                                  SQL_TEXT(find->private_code.text)),
                       NULL, NULL, error);
}

cmill_status finds_mark(journal *self, const webcash_find *find, cmill_error *error) {
    return journal_run(self, "UPDATE finds SET state = ?, was_sent = was_sent OR ? WHERE id = ?",
                       SQL_VALUES(SQL_TEXT(state_names[find->state]),
                                  SQL_NUMBER(find->state == FIND_SENT), SQL_NUMBER(find->id)),
                       NULL, NULL, error);
}

/* These texts go into JSON as they are. */
static bool copy_text(char *to, size_t capacity, const char *text) {
    for (const char *at = text; *at; at++)
        if (cmill_base64_span(at, 1) == 0 && !strchr("=:.", *at)) return false;
    return *text && (size_t)snprintf(to, capacity, "%s", text) < capacity;
}

static bool read_code(claim_code *code, public_claim *claim, const char *text) {
    return copy_text(code->text, sizeof code->text, text) && strstr(text, ":secret:") &&
           parse_claim(text, claim);
}

static cmill_status read_find(void *into, sqlite3_stmt *row, cmill_error *error) {
    enum { ID, STATE, DIFFICULTY, REWARD, SUBSIDY, TIMESTAMP, PREIMAGE, REVEALED, PRIVATE };
    webcash_find *find = into;
    size_t state = 0;
    while (state < COUNT_OF(state_names) &&
           strcmp(state_names[state], column_text(row, STATE)) != 0)
        state++;
    find->id = sqlite3_column_int64(row, ID);
    find->state = (find_state)state;
    find->terms =
        (work_terms){{sqlite3_column_int64(row, DIFFICULTY), sqlite3_column_int64(row, REWARD),
                      sqlite3_column_int64(row, SUBSIDY)},
                     sqlite3_column_int64(row, TIMESTAMP)};
    if (state < COUNT_OF(state_names) &&
        copy_text(find->preimage.text, sizeof find->preimage.text, column_text(row, PREIMAGE)) &&
        read_code(&find->revealed_code, &find->revealed, column_text(row, REVEALED)) &&
        read_code(&find->private_code, &find->private, column_text(row, PRIVATE)))
        return CMILL_OK;
    return FAIL_INPUT(error, "find %lld is damaged; keep the file, since it may hold coins",
                      (long long)find->id);
}

cmill_status finds_next(journal *self, find_state state, int64_t after, webcash_find *find,
                        cmill_error *error) {
    find->id = 0;
    return journal_run(self, SELECT_FINDS "WHERE state = ? AND id > ? ORDER BY id LIMIT 1",
                       SQL_VALUES(SQL_TEXT(state_names[state]), SQL_NUMBER(after)), read_find, find,
                       error);
}

cmill_status finds_next_young(journal *self, int64_t since, webcash_find *find,
                              cmill_error *error) {
    int64_t id = 0;
    TRY(journal_number(
        self,
        "SELECT coalesce((SELECT id FROM finds WHERE state = 'found' AND timestamp >= ?"
        " ORDER BY id LIMIT 1), max(id)) FROM finds WHERE state = 'found'",
        SQL_VALUES(SQL_NUMBER(since)), &id, error));
    return finds_next(self, FIND_FOUND, id - 1, find, error);
}

cmill_status finds_count(journal *self, find_state state, int64_t *count, cmill_error *error) {
    return journal_number(self, "SELECT count(*) FROM finds WHERE state = ?",
                          SQL_VALUES(SQL_TEXT(state_names[state])), count, error);
}

typedef struct {
    find_visitor *visit;
    void *state;
} find_tour;

static cmill_status visit_row(void *state, sqlite3_stmt *row, cmill_error *error) {
    const find_tour *tour = state;
    webcash_find find;
    TRY(read_find(&find, row, error));
    return tour->visit(tour->state, &find, error);
}

cmill_status finds_visit_all(journal *self, find_visitor *visit, void *state, cmill_error *error) {
    if (self->version == 0) return CMILL_OK;
    return journal_run(self, SELECT_FINDS "ORDER BY id", NULL, visit_row,
                       &(find_tour){visit, state}, error);
}

cmill_status finds_visit_lost(journal *self, int64_t most, find_visitor *visit, void *state,
                              cmill_error *error) {
    return journal_run(self,
                       SELECT_FINDS
                       "WHERE state IN ('stale', 'refused') AND was_sent ORDER BY id DESC LIMIT ?",
                       SQL_VALUES(SQL_NUMBER(most)), visit_row, &(find_tour){visit, state}, error);
}
