/* Keeps the current Ergo job, the queue of finds, and the journal that stops a find from being sent
 * twice. */
#include "mine/ergo/dispatcher.h"

#include "format/codec.h"
#include "mine/status.h"
#include "os/clock.h"
#include "os/entropy.h"
#include "os/memory.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

/* The journal keeps only this many of the latest finds. */
#define REMEMBERED_FINDS "10000"

/* A range this wide may be shared by every machine, as a node's is, so each run starts at a random
 * place in its first half. */
#define SHARED_RANGE ((uint64_t)1 << 47)

static const char *const versions[] = {
    "CREATE TABLE finds ("
    "  id INTEGER PRIMARY KEY,"
    "  time INTEGER NOT NULL,"
    "  height INTEGER NOT NULL,"
    "  msg TEXT NOT NULL,"
    "  nonce TEXT NOT NULL,"
    "  state TEXT NOT NULL,"
    "  UNIQUE (msg, nonce));"
    "CREATE TRIGGER forget_old_finds AFTER INSERT ON finds BEGIN"
    "  DELETE FROM finds WHERE id <= new.id - " REMEMBERED_FINDS "; END",
};

/* A commit is not synced, since a share must not wait for the disk. It would be stale after a power
 * cut anyway. */
static const journal_format format = {.name = "ergo",
                                      .application_id = 0x434d4552, /* "CMER" */
                                      .durability =
                                          "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL",
                                      .changes_extension = "sqlite-wal",
                                      .versions = versions,
                                      .version_count = COUNT_OF(versions)};

cmill_status dispatcher_open(ergo_dispatcher *self, const char *folder, cmill_error *error) {
    TRY(draw_random(&self->salt, sizeof self->salt, error));
    return journal_open(&self->sent, folder, &format, error);
}

uint32_t dispatcher_rows(const ergo_dispatcher *self, uint32_t height) {
    return self->rows ? self->rows : cmill_ergo_rows(height);
}

bool dispatcher_is_too_large(const ergo_dispatcher *self, const worker *device, uint32_t height) {
    return monotonic_seconds() < device->table.unfit_until &&
           dispatcher_rows(self, height) >= device->table.unfit_rows;
}

cmill_status dispatcher_check_room(const ergo_dispatcher *self, uint32_t height,
                                   cmill_error *error) {
    const miner *owner = self->miner;
    bool was_refused = false;
    for (const worker *each = owner->workers; each < owner->workers + owner->worker_count; each++) {
        if (each->is_down || !worker_is_needed(each)) continue;
        if (!dispatcher_is_too_large(self, each, height)) return CMILL_OK;
        was_refused = true;
    }
    if (!was_refused) return CMILL_OK;
    return FAIL(error, CMILL_ERROR_TOO_LARGE,
                "its job at height %" PRIu32 " needs a table of %s, which fits on no device",
                height, cmill_size_text((uint64_t)dispatcher_rows(self, height) * ROW_SIZE).text);
}

void dispatcher_set_job(ergo_dispatcher *self, const ergo_work *job, bool voids_older) {
    const ergo_work *old = &self->job;
    const bool has_same_nonces = memcmp(&job->nonces, &old->nonces, sizeof job->nonces) == 0;
    const bool has_same_height_and_nonces =
        self->has_height && job->height == old->height && has_same_nonces;
    const bool is_same = has_same_height_and_nonces && strcmp(job->id, old->id) == 0 &&
                         memcmp(job->msg, old->msg, sizeof job->msg) == 0;
    if (is_same && self->has_job && memcmp(job->target, old->target, sizeof job->target) == 0)
        return;
    if (!has_same_height_and_nonces || (voids_older && !is_same)) self->generation++;
    if (!has_same_nonces) self->first_valid_generation = self->generation;
    self->job = *job;
    self->miner->height = job->height;
    self->has_job = self->has_height = true;
    self->is_used_up = false;
    const double tries = 0x1p256 / u256_to_double(u256_load_be(job->target));
    miner_change_job(self->miner, tries);
    emit(self->miner, EVENT_INFO, "job",
         json_pack("{s:o, s:I, s:s, s:f}", "id", json_escaped(job->id), "height",
                   (json_int_t)job->height, "msg", format_hex_32_bytes(job->msg).text,
                   "tries_per_find", tries),
         "job %.40s%sat height %" PRIu32 "; difficulty %s", job->id, *job->id ? " " : "",
         job->height, format_scaled(tries, "").text);
}

void dispatcher_withdraw_job(ergo_dispatcher *self, bool voids_finds) {
    if (voids_finds) {
        self->generation++;
        self->first_valid_generation = self->generation;
        self->sends_late_finds = false;
    }
    self->has_job = self->has_claimed = false;
    miner_change_job(self->miner, 0);
}

static cmill_ergo_job present_scan(const ergo_dispatcher *self) {
    cmill_ergo_job scan = {
        .struct_size = sizeof scan, .height = self->job.height, .rows = self->rows};
    memcpy(scan.msg, self->job.msg, sizeof scan.msg);
    memcpy(scan.target, self->job.target, sizeof scan.target);
    return scan;
}

bool dispatcher_claim_nonces(ergo_dispatcher *self, uint64_t tries, cmill_ergo_job *scan) {
    nonce_range range = self->job.nonces;
    const uint64_t half = (range.last - range.first) / 2 + 1;
    if (half >= SHARED_RANGE) range.first += self->salt % half;
    *scan = present_scan(self);
    scan->count = claim_nonces(&self->nonces, scan->msg, range, tries, &scan->start);
    self->is_used_up = scan->count == 0;
    if (scan->count > 0) self->has_claimed = true;
    return scan->count > 0;
}

static void report_verdict(ergo_dispatcher *self, const ergo_find *find, verdict outcome,
                           const char *reason) {
    const short_text nonce = format_nonce(find->solution.nonce);
    char what[128];
    snprintf(what, sizeof what, "nonce %s at height %" PRIu32 "%s%.32s", nonce.text,
             find->job.height, find->finder ? " from " : "",
             find->finder ? find->finder->info.id : "");
    emit_verdict(self->miner, find->finder, outcome,
                 json_pack("{s:o, s:I, s:s, s:s}", "job", json_escaped(find->job.id), "height",
                           (json_int_t)find->job.height, "nonce", nonce.text, "hit",
                           format_hex_32_bytes(find->solution.hit).text),
                 what, reason);
}

void dispatcher_add_find(ergo_dispatcher *self, const ergo_find *find) {
    if (self->find_count == MAX_WAITING_FINDS) {
        report_verdict(self, find, STALE, "too many finds are waiting to be sent");
        return;
    }
    self->finds[(self->first_find + self->find_count++) % MAX_WAITING_FINDS] = *find;
    if (self->wake_sender) self->wake_sender(self->sender);
    miner_notify_all(self->miner);
}

/* Runs a statement whose parameters are the find's message, its nonce, `state`, its height and the
 * time. A failure stops the miner, and returns false. */
static bool record(ergo_dispatcher *self, const char *sql, const ergo_find *find,
                   const char *state) {
    const short_text msg = format_hex_32_bytes(find->job.msg),
                     nonce = format_nonce(find->solution.nonce);
    cmill_error error;
    return miner_check(
        self->miner,
        journal_run(&self->sent, sql,
                    SQL_VALUES(SQL_TEXT(msg.text), SQL_TEXT(nonce.text), SQL_TEXT(state),
                               SQL_NUMBER(find->job.height), SQL_NUMBER(time(NULL))),
                    NULL, NULL, &error),
        &error);
}

/* Adds a find to the journal as sent. Returns false if it was there already, or on a failure. */
static bool record_if_new(ergo_dispatcher *self, const ergo_find *find) {
    if (!record(
            self,
            "INSERT OR IGNORE INTO finds (msg, nonce, state, height, time) VALUES (?, ?, ?, ?, ?)",
            find, "sent"))
        return false;
    return sqlite3_changes(self->sent.database) > 0;
}

static bool is_job_valid(const ergo_dispatcher *self, const ergo_find *find) {
    return find->generation == self->generation ||
           (self->sends_late_finds && find->generation + 1 == self->generation &&
            find->generation >= self->first_valid_generation);
}

bool dispatcher_take_find(ergo_dispatcher *self, ergo_find *find) {
    while (self->find_count > 0 && self->miner->failure == CMILL_OK) {
        *find = self->finds[self->first_find];
        self->first_find = (self->first_find + 1) % MAX_WAITING_FINDS;
        self->find_count--;
        miner_notify_all(self->miner);
        if (!is_job_valid(self, find))
            report_verdict(self, find, STALE, "its job ended before it could be sent");
        else if (memcmp(find->solution.hit, self->job.target, sizeof self->job.target) >= 0)
            report_verdict(self, find, STALE, "the difficulty rose before it could be sent");
        else if (record_if_new(self, find))
            return true;
    }
    return false;
}

void dispatcher_record_verdict(ergo_dispatcher *self, const ergo_find *find, verdict outcome,
                               const char *reason) {
    record(self, "UPDATE finds SET state = ?3 WHERE msg = ?1 AND nonce = ?2", find,
           verdict_names[outcome]);
    report_verdict(self, find, outcome, reason);
    if (outcome == ACCEPTED) miner_count_solution(self->miner);
}

static cmill_status take_nonce(void *nonce, sqlite3_stmt *row, cmill_error *error) {
    (void)error;
    cmill_digits_decode(nonce, column_text(row, 0), 16);
    return CMILL_OK;
}

bool dispatcher_recall_find(ergo_dispatcher *self, ergo_find *find) {
    const short_text msg = format_hex_32_bytes(self->job.msg);
    u256 nonce = {{0, 1}}; /* This is 2^64, which is no nonce. It stays if there is no row. */
    cmill_error error;
    miner_check(self->miner,
                journal_run(&self->sent,
                            "SELECT nonce FROM finds WHERE msg = ? AND state = 'sent' LIMIT 1",
                            SQL_VALUES(SQL_TEXT(msg.text)), take_nonce, &nonce, &error),
                &error);
    if (!u256_fits_64_bits(nonce)) return false;
    *find = (ergo_find){
        .job = self->job, .generation = self->generation, .solution.nonce = nonce.limb[0]};
    const cmill_ergo_job scan = present_scan(self);
    bool wins = false;
    cmill_ergo_verify(&scan, find->solution.nonce, find->solution.hit, &wins, NULL);
    return wins;
}
