/* A device's loop: work units with fresh secrets, a scan, and the finds into the journal. */
#include "mine/events.h"
#include "mine/webcash/state.h"
#include "os/entropy.h"

#include <stdlib.h>

#define BATCH_SECONDS 0.5

enum {
    /* Units share a schedule, so a slow device takes this many and leaves some of their nonces. */
    FEWEST_UNITS = 128,
    MAX_UNITS = 32768,
    UNITS_BETWEEN_POLLS = 1024,
    /* More than a server at 6 s a report can take before their timestamps run out. */
    LONGEST_BACKLOG = 4096,
    FRESH_TIMESTAMP_SECONDS = 5,
};

typedef struct {
    work_terms terms;
    uint64_t target_serial;
    size_t wanted, count;
    unit_secrets secrets[MAX_UNITS];
    cmill_webcash_unit units[MAX_UNITS];
} unit_batch;

typedef struct {
    unit_batch batches[2]; /* a GPU scans one while its thread fills the other */
    cmill_webcash_find results[MAX_UNITS];
} unit_store;

static cmill_status add_units(unit_batch *batch, size_t most, cmill_error *error) {
    for (; most > 0 && batch->count < batch->wanted; most--, batch->count++) {
        unit_secrets *secrets = &batch->secrets[batch->count];
        TRY(draw_random(secrets, sizeof *secrets, error));
        preimage_text prefix;
        const size_t size = write_prefix(&prefix, &batch->terms, secrets);
        TRY(cmill_webcash_prepare(prefix.text, size, &batch->units[batch->count], error));
    }
    return CMILL_OK;
}

/* A failure shows when the batch is finished. */
static void fill_meanwhile(void *batch) {
    add_units(batch, UNITS_BETWEEN_POLLS, NULL);
}

static void start_batch(unit_batch *batch, const webcash_miner *self, size_t units) {
    batch->terms = present_terms(self);
    batch->target_serial = self->target_serial;
    batch->wanted = units;
    batch->count = 0;
}

static bool is_fresh(const unit_batch *batch, const webcash_miner *self) {
    return batch->count > 0 && batch->target_serial == self->target_serial &&
           present_terms(self).timestamp - batch->terms.timestamp < FRESH_TIMESTAMP_SECONDS;
}

static cmill_status add_finds(journal *finds, const unit_batch *batch,
                              const cmill_webcash_find *results, cmill_error *error) {
    const int64_t amount = kept_amount(&batch->terms.target);
    for (size_t i = 0; i < batch->count; i++) {
        if (!results[i].found) continue;
        uint8_t private_secret[SECRET_SIZE];
        TRY(draw_random(private_secret, sizeof private_secret, error));
        webcash_find find = {.terms = batch->terms,
                             .revealed_code = format_secret_claim(amount, batch->secrets[i].kept),
                             .private_code = format_secret_claim(amount, private_secret)};
        const size_t size = write_prefix(&find.preimage, &batch->terms, &batch->secrets[i]);
        memcpy(find.preimage.text + size, results[i].tail, sizeof results[i].tail);
        TRY(finds_add(finds, &find, error));
    }
    return CMILL_OK;
}

static void save_finds(webcash_miner *self, const worker *device, const unit_batch *batch,
                       const cmill_webcash_find *results) {
    int count = 0;
    for (size_t i = 0; i < batch->count; i++) count += results[i].found;
    if (count == 0) return;
    cmill_error error;
    cmill_status status = journal_begin(&self->finds, &error);
    if (status == CMILL_OK)
        status =
            journal_commit(&self->finds, add_finds(&self->finds, batch, results, &error), &error);
    if (!miner_check(self->miner, status, &error)) return;
    const bool had_room = self->backlog < LONGEST_BACKLOG;
    self->backlog += count;
    emit(self->miner, EVENT_NEWS, "found",
         json_pack("{s:s, s:i}", "device", device->info.id, "count", count),
         "%s made %d find%s, now in the journal", device->info.id, count, count == 1 ? "" : "s");
    if (had_room && self->backlog >= LONGEST_BACKLOG)
        emit(self->miner, EVENT_WARNING, "warning", NULL,
             "%d finds are waiting for the server, so hashing waits too", LONGEST_BACKLOG);
}

static cmill_status scan_batch(webcash_miner *self, worker *device, unit_batch *batch,
                               unit_batch *next, cmill_webcash_find *results) {
    const uint64_t tries = worker_tries_in(device, BATCH_SECONDS);
    const size_t units =
        min_u64(round_up(divide_up(tries, CMILL_WEBCASH_NONCES), FEWEST_UNITS), MAX_UNITS);
    if (!is_fresh(batch, self)) start_batch(batch, self, units);
    start_batch(next, self, units);
    device->meanwhile_state = next;
    const cmill_webcash_job job = {
        sizeof job, batch->units, batch->wanted, (uint64_t)batch->terms.target.difficulty,
        .count = min_u64(round_up(divide_up(tries, batch->wanted), 1000), CMILL_WEBCASH_NONCES)};

    worker_begin_batch(device);
    cmill_status status = add_units(batch, SIZE_MAX, &device->error);
    if (status == CMILL_OK)
        status = cmill_webcash_scan(device->context, &job, results, &device->run, &device->error);
    TRY(worker_end_batch(device, status));
    save_finds(self, device, batch, results);
    return CMILL_OK;
}

cmill_status hash_webcash(worker *device, void *state) {
    webcash_miner *self = state;
    unit_store *store = calloc(1, sizeof *store);
    if (!store) return FAIL_MEMORY(&device->error, "the work units");
    device->meanwhile = fill_meanwhile;
    cmill_status status = CMILL_OK;
    for (size_t turn = 0; status == CMILL_OK && worker_may_go_on(device);) {
        if (has_target(self) && self->backlog < LONGEST_BACKLOG) {
            status = scan_batch(self, device, &store->batches[turn], &store->batches[!turn],
                                store->results);
            turn = !turn;
        } else {
            worker_idle(device);
        }
    }
    free(store);
    return status;
}
