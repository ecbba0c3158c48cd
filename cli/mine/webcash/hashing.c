/* Mines Webcash on one device. Each batch makes work units with fresh secrets, scans them, and
 * hands in any finds to be saved. */
#include "mine/webcash/hashing.h"

#include "mine/webcash/backlog.h"
#include "mine/webcash/target.h"
#include "os/entropy.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BATCH_SECONDS 0.5
/* If the target is easy, a batch is shortened so that it brings about this many finds. */
#define FINDS_IN_A_BATCH 4.0

enum {
    /* The kernel shares work among the units of a batch. So even a slow device takes this many
     * units, and tries only some of their nonces. */
    MIN_UNITS = 128,
    MAX_UNITS = 32768,
    UNITS_BETWEEN_POLLS = 1024,
    /* Units that were prepared ahead are used only while their timestamp is younger than this. */
    FRESH_TIMESTAMP_SECONDS = 5,
};

typedef struct {
    work_terms terms;
    uint64_t target_serial;
    size_t wanted, count; /* the units that it is to have, and that it has so far */
    unit_secrets secrets[MAX_UNITS];
    cmill_webcash_unit units[MAX_UNITS];
} unit_batch;

typedef struct {
    unit_batch batches[2]; /* a GPU scans one while its thread fills the other */
    cmill_webcash_find results[MAX_UNITS];
} unit_store;

/* Prepares up to `max_added` of the units that the batch still lacks. It needs no lock. */
static cmill_status add_units(unit_batch *batch, size_t max_added, cmill_error *error) {
    const size_t end = batch->count + min_u64(max_added, batch->wanted - batch->count);
    for (; batch->count < end; batch->count++) {
        unit_secrets *secrets = &batch->secrets[batch->count];
        TRY(draw_random(secrets, sizeof *secrets, error));
        preimage_text prefix;
        const size_t size = write_prefix(&prefix, &batch->terms, secrets);
        TRY(cmill_webcash_prepare(prefix.text, size, &batch->units[batch->count], error));
    }
    return CMILL_OK;
}

/* Prepares some of the next batch while a GPU scans. A failure is ignored here, since scan_batch
 * meets it again when it prepares the rest. */
static void fill_while_idle(void *batch) {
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

/* Fills in the batch's finds, each with the private secret that will replace its coin. */
static cmill_status write_finds(webcash_find *find, const unit_batch *batch,
                                const cmill_webcash_find *results, cmill_error *error) {
    const int64_t amount = kept_amount(&batch->terms.target);
    for (size_t i = 0; i < batch->count; i++) {
        if (!results[i].found) continue;
        uint8_t private_secret[SECRET_SIZE];
        TRY(draw_random(private_secret, sizeof private_secret, error));
        find->terms = batch->terms;
        find->revealed_code = format_secret_claim(amount, batch->secrets[i].kept);
        find->private_code = format_secret_claim(amount, private_secret);
        const size_t size = write_prefix(&find->preimage, &batch->terms, &batch->secrets[i]);
        memcpy(find->preimage.text + size, results[i].tail, sizeof results[i].tail);
        find++;
    }
    return CMILL_OK;
}

static void hand_in_finds(webcash_miner *self, worker *device, const unit_batch *batch,
                          const cmill_webcash_find *results) {
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++)
        if (results[i].found) count++;
    if (count == 0) return;
    unsaved_finds *finds = calloc(1, sizeof *finds + count * sizeof *finds->finds);
    cmill_error error;
    const cmill_status status = finds ? write_finds(finds->finds, batch, results, &error)
                                      : FAIL_MEMORY(&error, "the finds");
    if (status != CMILL_OK) {
        miner_check(self->miner, status, &error);
        free(finds);
        return;
    }
    finds->finder = device;
    finds->target_serial = batch->target_serial;
    finds->count = count;
    backlog_add(self, finds);
}

/* Scans `batch`, and starts to fill `next` meanwhile. */
static cmill_status scan_batch(webcash_miner *self, worker *device, unit_batch *batch,
                               unit_batch *next, cmill_webcash_find *results) {
    const uint64_t tries = (uint64_t)fmin((double)worker_tries_in(device, BATCH_SECONDS),
                                          FINDS_IN_A_BATCH * self->miner->tries_per_find);
    const size_t units =
        min_u64(round_up(divide_up(tries, CMILL_WEBCASH_NONCES), MIN_UNITS), MAX_UNITS);
    if (!is_fresh(batch, self)) start_batch(batch, self, units);
    start_batch(next, self, units);
    device->on_idle_state = next;
    const cmill_webcash_job job = {
        .struct_size = sizeof job,
        .units = batch->units,
        .unit_count = batch->wanted,
        .difficulty = (uint64_t)batch->terms.target.difficulty,
        .count = min_u64(round_up(divide_up(tries, batch->wanted), 1000), CMILL_WEBCASH_NONCES)};

    worker_begin_batch(device);
    cmill_status status = add_units(batch, SIZE_MAX, &device->error);
    if (status == CMILL_OK)
        status = cmill_webcash_scan(device->context, &job, results, &device->run, &device->error);
    TRY(worker_end_batch(device, status));
    hand_in_finds(self, device, batch, results);
    return CMILL_OK;
}

cmill_status hash_webcash(worker *device, void *state) {
    webcash_miner *self = state;
    unit_store *store = calloc(1, sizeof *store);
    if (!store) return FAIL_MEMORY(&device->error, "the work units");
    device->on_idle = fill_while_idle;
    cmill_status status = CMILL_OK;
    size_t turn = 0;
    while (status == CMILL_OK && worker_may_go_on(device)) {
        if (has_target(self) && backlog_has_room(self)) {
            status = scan_batch(self, device, &store->batches[turn], &store->batches[1 - turn],
                                store->results);
            turn = 1 - turn;
        } else {
            worker_idle(device);
        }
    }
    free(store);
    return status;
}
