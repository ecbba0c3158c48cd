/* The SQL of the Webcash journal: its tables, the queries on them, and the checks for damaged
 * rows. */
#include "mine/webcash/finds.h"

#include "format/codec.h"
#include "net/url.h"
#include "os/database_file.h"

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
    /* Format 2 adds a hash of the private code, which shows if the code is damaged. Older finds get
     * theirs from hash_older_finds. */
    "ALTER TABLE finds ADD COLUMN private_claim TEXT",
};

/* There is no write-ahead log, so that a backup needs only the one file. */
static const journal_format format = {.name = "webcash",
                                      .application_id = 0x434d5743, /* "CMWC" */
                                      .durability =
                                          "PRAGMA journal_mode = " DURABLE_JOURNAL_MODE
                                          "; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON",
                                      .changes_extension = "sqlite-journal",
                                      .versions = versions,
                                      .version_count = COUNT_OF(versions)};

static const char *const state_names[] = {
    [FIND_FOUND] = "found",       [FIND_SENT] = "sent",   [FIND_ACCEPTED] = "accepted",
    [FIND_REPLACED] = "replaced", [FIND_TAKEN] = "taken", [FIND_STALE] = "stale",
    [FIND_REFUSED] = "refused"};

#define FIND_COLUMNS                                                                               \
    "state, difficulty, reward, subsidy, timestamp, preimage, revealed_code, private_code"
enum {
    ID,
    STATE,
    DIFFICULTY,
    REWARD,
    SUBSIDY,
    TIMESTAMP,
    PREIMAGE,
    REVEALED,
    PRIVATE,
    CLAIM,
    WAS_SENT
};
#define SELECT_FINDS "SELECT id, " FIND_COLUMNS ", private_claim, was_sent FROM finds "
#define SELECT_FINDS_OF_FORMAT_1 "SELECT id, " FIND_COLUMNS ", NULL, was_sent FROM finds "

static cmill_status refuse_server(void *wanted, sqlite3_stmt *row, cmill_error *error) {
    const shown_url own = url_without_path(column_text(row, 0)), given = url_without_path(wanted);
    if (strcmp(own.text, given.text) == 0)
        return FAIL_INPUT(error,
                          "its finds belong to the server %.200s with another path; give that "
                          "--server, or another --state",
                          own.text);
    return FAIL_INPUT(error,
                      "its finds belong to the server %.200s, not %.200s; give that "
                      "--server, or another --state",
                      own.text, given.text);
}

/* Fails if the journal's finds belong to another server. A journal with no finds yet suits any
 * server, since its URL may have been mistyped. */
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

/* Returns the public form of a code, which is how a server knows it, or an empty text if the code
 * is not valid. */
static claim_code public_form(const claim_code *code) {
    public_claim claim;
    return parse_claim(code->text, &claim) ? format_public_claim(&claim) : (claim_code){""};
}

static void public_form_in_sql(sqlite3_context *call, int count, sqlite3_value **values) {
    (void)count;
    const unsigned char *text = sqlite3_value_text(values[0]);
    claim_code code;
    snprintf(code.text, sizeof code.text, "%s", text ? (const char *)text : "");
    const claim_code hash = public_form(&code);
    if (*hash.text) sqlite3_result_text(call, hash.text, -1, SQLITE_TRANSIENT);
}

/* Adds the hash to each find that was saved in format 1, so that any later damage shows. */
static cmill_status hash_older_finds(journal *self, cmill_error *error) {
    if (sqlite3_create_function(self->database, "public_form", 1, SQLITE_UTF8, NULL,
                                public_form_in_sql, NULL, NULL) != SQLITE_OK)
        return FAIL_MEMORY(error, "the journal");
    return journal_run(
        self,
        "UPDATE finds SET private_claim = public_form(private_code) WHERE private_claim IS NULL",
        NULL, NULL, NULL, error);
}

cmill_status finds_open(journal *self, const char *folder, const char *server, cmill_error *error) {
    TRY(journal_open(self, folder, &format, error));
    TRY(require_server(self, server, error));
    TRY(journal_begin(self, error));
    cmill_status status = set_server(self, server, error);
    if (status == CMILL_OK) status = hash_older_finds(self, error);
    return journal_commit(self, status, error);
}

cmill_status finds_open_to_read(journal *self, const char *folder, const char *server,
                                cmill_error *error) {
    TRY(journal_open_to_read(self, folder, &format, error));
    return server ? require_server(self, server, error) : CMILL_OK;
}

cmill_status finds_add(journal *self, webcash_find *find, cmill_error *error) {
    const webcash_target *target = &find->terms.target;
    TRY(journal_run(
        self,
        "INSERT INTO finds (" FIND_COLUMNS ", private_claim) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        SQL_VALUES(SQL_TEXT(state_names[FIND_FOUND]), SQL_NUMBER(target->difficulty),
                   SQL_NUMBER(target->reward), SQL_NUMBER(target->subsidy),
                   SQL_NUMBER(find->terms.timestamp), SQL_TEXT(find->preimage.text),
                   SQL_TEXT(find->revealed_code.text), SQL_TEXT(find->private_code.text),
                   SQL_TEXT(public_form(&find->private_code).text)),
        NULL, NULL, error));
    find->id = sqlite3_last_insert_rowid(self->database);
    return CMILL_OK;
}

cmill_status finds_mark(journal *self, const webcash_find *find, cmill_error *error) {
    return journal_run(self, "UPDATE finds SET state = ?, was_sent = was_sent OR ? WHERE id = ?",
                       SQL_VALUES(SQL_TEXT(state_names[find->state]),
                                  SQL_NUMBER(find->state == FIND_SENT), SQL_NUMBER(find->id)),
                       NULL, NULL, error);
}

/* Copies a text from the journal. Returns false if it is empty, is too long, or has a character
 * that no preimage or code has. That matters because these texts go into JSON without escaping. */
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
    webcash_find *find = into;
    size_t state = 0;
    while (state < COUNT_OF(state_names) &&
           strcmp(state_names[state], column_text(row, STATE)) != 0)
        state++;
    find->id = sqlite3_column_int64(row, ID);
    find->state = (find_state)state;
    find->was_sent = sqlite3_column_int64(row, WAS_SENT) != 0;
    find->terms = (work_terms){.target = {.difficulty = sqlite3_column_int64(row, DIFFICULTY),
                                          .reward = sqlite3_column_int64(row, REWARD),
                                          .subsidy = sqlite3_column_int64(row, SUBSIDY)},
                               .timestamp = sqlite3_column_int64(row, TIMESTAMP)};
    if (state < COUNT_OF(state_names) &&
        copy_text(find->preimage.text, sizeof find->preimage.text, column_text(row, PREIMAGE)) &&
        read_code(&find->revealed_code, &find->revealed, column_text(row, REVEALED)) &&
        read_code(&find->private_code, &find->private, column_text(row, PRIVATE)))
        return CMILL_OK;
    return FAIL_DAMAGED(error, "find %lld is damaged; keep the file, since it may hold coins",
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

static cmill_status add_row(void *balance, sqlite3_stmt *row, cmill_error *error) {
    (void)error;
    add_amount(balance, sqlite3_column_int64(row, 0));
    return CMILL_OK;
}

cmill_status finds_add_up(journal *self, int64_t *balance, cmill_error *error) {
    return journal_run(self, "SELECT reward - subsidy FROM finds WHERE state = 'replaced'", NULL,
                       add_row, balance, error);
}

typedef struct {
    find_visitor *visit;
    void *state;
} find_visit;

static cmill_status visit_row(void *state, sqlite3_stmt *row, cmill_error *error) {
    const find_visit *visitor = state;
    webcash_find find;
    TRY(read_find(&find, row, error));
    return visitor->visit(visitor->state, &find, error);
}

cmill_status finds_visit_lost(journal *self, int64_t max_count, find_visitor *visit, void *state,
                              cmill_error *error) {
    return journal_run(
        self,
        SELECT_FINDS "WHERE state IN ('stale', 'refused') AND was_sent ORDER BY id DESC LIMIT ?",
        SQL_VALUES(SQL_NUMBER(max_count)), visit_row, &(find_visit){visit, state}, error);
}

/* ---- Checking for damage ---- */

static bool preimage_holds(const preimage_text *preimage, const claim_code *code) {
    char json[sizeof preimage->text] = "", quoted[sizeof code->text + 2];
    cmill_base64_decode(json, preimage->text, strlen(preimage->text));
    snprintf(quoted, sizeof quoted, "\"%s\"", code->text);
    return strstr(json, quoted);
}

/* Returns whether the private code is written as this miner would write it, for the find's amount.
 * This is the only check for damage that happened before the code's hash was made. */
static bool has_form_of_private_code(const webcash_find *find) {
    uint8_t secret[SECRET_SIZE];
    const char *digits = strrchr(find->private_code.text, ':') + 1;
    return cmill_hex_decode(secret, sizeof secret, digits) &&
           strcmp(find->private_code.text,
                  format_secret_claim(find->revealed.amount, secret).text) == 0;
}

typedef struct {
    checked_find_visitor *visit;
    void *state;
} checked_find_visit;

static cmill_status check_row(void *state, sqlite3_stmt *row, cmill_error *error) {
    const checked_find_visit *visitor = state;
    webcash_find find;
    find_damage damage = {.is_unreadable = read_find(&find, row, NULL) != CMILL_OK};
    if (!damage.is_unreadable) {
        damage.in_revealed_code = !preimage_holds(&find.preimage, &find.revealed_code);
        damage.in_private_code =
            !has_form_of_private_code(&find) ||
            (sqlite3_column_type(row, CLAIM) != SQLITE_NULL &&
             strcmp(column_text(row, CLAIM), public_form(&find.private_code).text) != 0);
    }
    return visitor->visit(visitor->state, &find, damage, error);
}

cmill_status finds_check_all(journal *self, checked_find_visitor *visit, void *state,
                             cmill_error *error) {
    return journal_run(self,
                       self->version == 1 ? SELECT_FINDS_OF_FORMAT_1 "ORDER BY id"
                                          : SELECT_FINDS "ORDER BY id",
                       NULL, check_row, &(checked_find_visit){visit, state}, error);
}
