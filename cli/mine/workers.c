/* Runs each device's hashing loop, measures its rate, and deals with its failures. A device that
 * fails is dropped and tested again later. If its driver needs a new process, the miner
 * restarts. */
#include "mine/workers.h"

#include "mine/events.h"
#include "mine/restart.h"
#include "os/clock.h"
#include "os/environment.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A miner gives up when every device has failed this often in a row. */
enum { MAX_FAILURES_IN_A_ROW = 3 };
/* Once a device has worked this long since it failed, its earlier failures no longer count. */
#define RECOVERY_SECONDS 60.0
/* A device is assumed to make this many tries a second until a batch has been measured. */
#define FIRST_PACE 1e5

bool worker_is_needed(const worker *self) {
    const miner *owner = self->miner;
    if (!self->is_standby) return true;
    for (const worker *each = owner->workers; each < owner->workers + owner->worker_count; each++)
        if (each != self && !each->is_down) return false;
    return true;
}

bool worker_may_go_on(worker *self) {
    while (self->is_too_hot && !miner_is_stopping(self->miner)) worker_idle(self);
    return !miner_is_stopping(self->miner) && worker_is_needed(self);
}

void worker_idle(worker *self) {
    self->is_hashing = false;
    miner_wait(self->miner, 1);
}

uint64_t worker_tries_in(const worker *self, double seconds) {
    return (uint64_t)(self->pace * seconds) + 1;
}

/* This is the progress callback of a scan, so it runs without the lock. It returns false to cancel
 * the scan. */
static bool follow_scan(const cmill_progress *progress, void *state) {
    worker *self = state;
    if (strcmp(progress->unit, "hashes") == 0)
        self->hashes = max_u64(self->hashes, self->hashes_before_batch + progress->done);
    if (self->on_idle && !self->info.isa) self->on_idle(self->on_idle_state);
    return !self->miner->stopping && !self->is_too_hot &&
           self->miner->job_serial == self->batch_serial;
}

void worker_begin_batch(worker *self) {
    self->run = (cmill_run){.struct_size = sizeof self->run, .progress = follow_scan, .user = self};
    self->batch_serial = self->miner->job_serial;
    self->batch_tries_per_find = self->miner->tries_per_find;
    self->hashes_before_batch = self->hashes;
    self->is_hashing = true;
    miner_unlock(self->miner);
}

cmill_status worker_end_batch(worker *self, cmill_status status) {
    miner_lock(self->miner);
    if (status != CMILL_OK && status != CMILL_CANCELLED) return status;
    if (self->run.done == 0) return CMILL_OK;
    self->hashes = max_u64(self->hashes, self->hashes_before_batch + self->run.done);
    self->pace = (double)self->run.done / fmax(self->run.seconds, 1e-4);
    if (self->batch_tries_per_find > 0)
        self->miner->expected_finds += (double)self->run.done / self->batch_tries_per_find;
    if (self->is_down) {
        self->is_down = false;
        self->working_since = monotonic_seconds();
        emit(self->miner, EVENT_INFO, "device_back", json_pack("{s:s}", "device", self->info.id),
             "%s has passed its test and is mining again", self->info.id);
    }
    if (self->working_since == 0) self->working_since = monotonic_seconds();
    if (monotonic_seconds() - self->working_since >= RECOVERY_SECONDS) self->failures_in_a_row = 0;
    return CMILL_OK;
}

/* Makes the miner fail if every device is down, and has failed at least so often in a row. */
static void fail_if_all_are_down(miner *owner, unsigned min_failures) {
    if (owner->worker_count == 0) return;
    for (const worker *each = owner->workers; each < owner->workers + owner->worker_count; each++)
        if (!each->is_down || each->failures_in_a_row < min_failures) return;
    cmill_error error;
    miner_check(
        owner,
        FAIL(&error, CMILL_ERROR_DEVICE, "every device has failed; the warnings above say how"),
        &error);
}

void workers_require_one(miner *owner) {
    fail_if_all_are_down(owner, 1);
}

/* Asks the library to stop treating the device as broken. Returns false if it still does, which
 * means that only a new process can use the device. */
static bool clear_broken_mark(const worker *self) {
    /* The worker's context has listed the device's back end by now, so this loads no other. */
    cmill_device_info info = {.struct_size = sizeof info};
    for (uint32_t i = 0; cmill_device_describe(self->context, i, &info, NULL) == CMILL_OK; i++)
        if (strcmp(info.id, self->info.id) == 0) {
            cmill_device_clear_broken(self->context, i, NULL);
            return !cmill_device_is_broken(self->context, i, NULL);
        }
    return true;
}

/* Warns that the device is dropped. `after` says what else has to happen before it is tested
 * again. */
static void emit_failure(worker *self, double pause, const char *after) {
    emit(self->miner, EVENT_WARNING, "device_failed",
         json_pack("{s:s, s:s, s:f}", "device", self->info.id, "reason", self->error.message,
                   "retry_seconds", pause),
         "%s is dropped, and will be tested again in %.0f s%s: %s", self->info.id, pause, after,
         self->error.message);
}

static void give_up_device(worker *self, const char *why) {
    miner *owner = self->miner;
    emit(owner, EVENT_WARNING, "device_lost",
         json_pack("{s:s, s:s}", "device", self->info.id, "reason", self->error.message),
         "%s is dropped for good, since %s: %s", self->info.id, why, self->error.message);
    self->failures_in_a_row = MAX_FAILURES_IN_A_ROW;
    fail_if_all_are_down(owner, MAX_FAILURES_IN_A_ROW);
    while (!miner_is_stopping(owner)) miner_wait(owner, 1);
}

/* Stops the miner so that it restarts, after a pause in which the other devices keep mining. If a
 * restart is not possible, the device is given up instead. */
static void restart_for_device(worker *self) {
    miner *owner = self->miner;
    if (self->working_since > 0 && monotonic_seconds() - self->working_since >= RECOVERY_SECONDS)
        owner->restarts_in_a_row = 0;
    const char *obstacle = restart_obstacle(owner);
    if (obstacle) {
        give_up_device(self, obstacle);
        return;
    }
    const double pause = backoff_seconds(owner->restarts_in_a_row + 1, 1, 600);
    emit_failure(self, pause, ", when the miner restarts");
    self->failures_in_a_row = 1; /* The miner must not give up on it meanwhile. */
    if (!miner_is_stopping(owner)) miner_sleep(owner, pause);
    while (owner->holds_unsaved_find && !miner_is_stopping(owner)) miner_wait(owner, 1);
    if (!miner_is_stopping(owner)) owner->restart_for = self->info.id;
    miner_stop(owner);
}

/* Deals with a failure of the hashing loop, and returns when the loop may be tried again. */
static void drop_for_a_while(worker *self, cmill_status status) {
    miner *owner = self->miner;
    /* The library's advice suits a command that ends here, but a miner goes on. */
    char *advice = strstr(self->error.message, DEVICE_ADVICE);
    if (advice) *advice = '\0';
    /* If the job does not fit on the only device from the start, trying again would not help. */
    const bool does_not_fit = status == CMILL_ERROR_BUDGET || status == CMILL_ERROR_TOO_LARGE;
    if (does_not_fit && owner->worker_count == 1 && self->hashes == 0) {
        miner_check(owner, status, &self->error);
        return;
    }
    self->is_down = true;
    self->failures++;
    if (status == CMILL_ERROR_DEVICE) owner->use->lost_a_device = true;
    miner_unlock(owner);
    const bool can_reopen = clear_broken_mark(self);
    miner_lock(owner);
    if (!can_reopen) {
        restart_for_device(self);
        return;
    }
    self->failures_in_a_row++;
    const double pause = backoff_seconds(self->failures_in_a_row, 1, 600);
    emit_failure(self, pause, "");
    fail_if_all_are_down(owner, MAX_FAILURES_IN_A_ROW);
    if (!miner_is_stopping(owner)) miner_sleep(owner, pause);
}

static void run_worker(void *state) {
    worker *self = state;
    miner *owner = self->miner;
    owner->workers_running++;
    while (!miner_is_stopping(owner)) {
        if (!worker_is_needed(self)) {
            worker_idle(self);
            continue;
        }
        if (self->is_standby)
            emit(owner, EVENT_WARNING, "warning", NULL,
                 "every GPU has failed; the CPU mines until one is back");
        self->pace = FIRST_PACE;
        const cmill_status status = self->hash(self, self->state);
        self->is_hashing = false;
        if (status != CMILL_OK) drop_for_a_while(self, status);
    }
    owner->workers_running--;
}

void workers_start(miner *owner, hashing_loop *hash, void *state) {
    for (worker *each = owner->workers; each < owner->workers + owner->worker_count; each++) {
        each->hash = hash;
        each->state = state;
        miner_spawn(owner, run_worker, each);
    }
}

/* The library calls this during a scan or a table's build, when the thread does not hold the
 * lock. */
static void pass_warning_on(const char *message, void *owner) {
    miner_lock(owner);
    emit(owner, EVENT_WARNING, "warning", NULL, "%s", message);
    miner_unlock(owner);
}

static cmill_status add_worker(miner *owner, cmill_device_info info, const char *devices) {
    worker *added = &owner->workers[owner->worker_count++];
    added->miner = owner;
    added->info = info;
    added->monitor = monitor_start(info.pci);
    cmill_options settings = owner->use->settings;
    settings.devices = devices;
    settings.warn = pass_warning_on;
    settings.warn_user = owner;
    return cmill_context_create(&settings, &added->context, owner->use->error);
}

cmill_status workers_create(miner *owner) {
    const invocation *use = owner->use;
    TRY(cmill_context_require_devices(use->context, use->error));
    const char *list =
        use->settings.devices ? use->settings.devices : cmill_environment("CHECKMILL_DEVICE");
    const bool is_auto = !list || !*list || strcmp(list, "auto") == 0;
    /* Counting the devices would load every GPU runtime, so it is avoided for the CPU alone. */
    const uint32_t count =
        !is_auto && strcmp(list, "cpu") == 0 ? 1 : cmill_device_count(use->context);
    owner->workers = calloc(count, sizeof *owner->workers);
    if (!owner->workers) return FAIL_MEMORY(use->error, "the devices");
    for (uint32_t device = 1; device < count; device++) {
        const cmill_device_info gpu = describe_device(use, device);
        if (gpu.selected) TRY(add_worker(owner, gpu, gpu.id));
    }
    const cmill_device_info cpu = describe_device(use, 0);
    if (!cpu.selected) return CMILL_OK;
    const bool has_gpus = owner->worker_count > 0;
    owner->workers[owner->worker_count].is_standby = is_auto && has_gpus;
    /* With "auto", the library warns if a broken driver hides a card. */
    return add_worker(owner, cpu, is_auto && !has_gpus ? "auto" : "cpu");
}

void workers_destroy(miner *owner) {
    for (size_t i = 0; i < owner->worker_count; i++)
        if (!monitor_stop(owner->workers[i].monitor)) owner->use->lost_a_device = true;
    /* After a device has failed, the contexts are left alone. A broken driver could hang or crash
     * here, and the process is about to end anyway. */
    if (!owner->use->lost_a_device) {
        for (size_t i = 0; i < owner->worker_count; i++)
            cmill_context_destroy(owner->workers[i].context);
    }
    free(owner->workers);
}
