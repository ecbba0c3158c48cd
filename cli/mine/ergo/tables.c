/* Decides which table a device builds next and in which of its two buffers, and warns if the device
 * builds too slowly to mine. */
#include "mine/ergo/tables.h"

#include "framework/progress.h"
#include "mine/events.h"
#include "os/clock.h"
#include "os/resources.h"
#include "os/thread.h"

#include <inttypes.h>
#include <string.h>

#define MEAN_BLOCK_SECONDS 120.0
/* A build's total time is estimated only after it has run this long. */
#define ESTIMATE_AFTER_SECONDS 2.0
/* A build that is interrupted sooner than this met a burst of blocks, which does not show that the
 * device is slow. */
#define BURST_SECONDS 0.25
/* A second table is built only if this much memory stays free, or as much again as the table takes
 * if that is less. */
#define MEMORY_MARGIN (512 * MIB)
/* A table that did not fit is tried again after this long, since memory may have been freed. */
#define UNFIT_SECONDS 60.0

enum { MAX_BUILDS_INTERRUPTED = 3 };

table_buffer *tables_find(table_builder *self, uint32_t height) {
    for (table_buffer *buffer = self->buffers; buffer < self->buffers + COUNT_OF(self->buffers);
         buffer++)
        if (buffer->is_built && buffer->height == height) return buffer;
    return NULL;
}

static table_buffer *other_buffer(table_builder *self, const table_buffer *buffer) {
    return buffer == &self->buffers[0] ? &self->buffers[1] : &self->buffers[0];
}

static void warn_of_slow_builds(table_builder *self, const char *evidence) {
    if (self->has_warned_of_slow_builds) return;
    self->has_warned_of_slow_builds = true;
    const char *id = self->device->info.id;
    emit(self->dispatcher->miner, EVENT_WARNING, "slow_table", json_pack("{s:s}", "device", id),
         "%s builds the table more slowly than blocks arrive (%s). Each block needs a new table, "
         "so it will seldom or never get to mine",
         id, evidence);
}

/* Returns whether a build should go on: it is for the current height, or it is for the next and the
 * current table is ready. */
static bool is_still_wanted(table_builder *self, uint32_t height) {
    const uint32_t present = self->dispatcher->job.height;
    return !self->is_closing && !self->dispatcher->miner->stopping &&
           (height == present || (height - 1 == present && tables_find(self, present)));
}

/* This is the progress callback of a build, so it is called without the lock. It returns false to
 * cancel the build. */
static bool follow_build(const cmill_progress *progress, void *state) {
    table_builder *self = state;
    worker *device = self->device;
    miner_lock(device->miner);
    if (strcmp(progress->unit, "rows") == 0 && progress->done > 0) {
        device->table.fraction = (double)progress->done / (double)progress->total;
        const double estimated_seconds = progress->seconds / device->table.fraction;
        if (progress->seconds > ESTIMATE_AFTER_SECONDS && estimated_seconds > MEAN_BLOCK_SECONDS &&
            !device->table.is_ahead) {
            char evidence[128];
            snprintf(evidence, sizeof evidence, "about %s, against 2m on average",
                     format_duration(estimated_seconds).text);
            warn_of_slow_builds(self, evidence);
        }
    }
    const bool go_on = is_still_wanted(self, device->table.height);
    miner_unlock(device->miner);
    return go_on;
}

static void note_build(table_builder *self, const table_buffer *buffer, const cmill_run *run) {
    const worker *device = self->device;
    if (buffer->is_built) {
        self->builds_interrupted = 0;
        emit(device->miner, EVENT_INFO, "table",
             json_pack("{s:s, s:I, s:f, s:b}", "device", device->info.id, "height",
                       (json_int_t)buffer->height, "seconds", run->seconds, "ahead",
                       device->table.is_ahead),
             "%s built the table for height %" PRIu32 "%s in %.3g s", device->info.id,
             buffer->height, device->table.is_ahead ? " ahead," : "", run->seconds);
    } else if (self->dispatcher->job.height > buffer->height && run->seconds > BURST_SECONDS) {
        self->builds_interrupted++;
        if (self->builds_interrupted >= MAX_BUILDS_INTERRUPTED)
            warn_of_slow_builds(self, "three in a row came before it had finished");
    }
}

static cmill_status build(table_builder *self, table_buffer *buffer, uint32_t height) {
    worker *device = self->device;
    if (!buffer->table) TRY(cmill_ergo_table_create(device->context, &buffer->table, &self->error));
    buffer->is_built = false;
    buffer->height = device->table.height = height;
    device->table.is_building = true;
    device->table.is_ahead = height != self->dispatcher->job.height;
    device->table.fraction = 0;
    cmill_run run = {.struct_size = sizeof run, .progress = follow_build, .user = self};
    const uint32_t rows = dispatcher_rows(self->dispatcher, height);
    miner_unlock(device->miner);
    const cmill_status status =
        cmill_ergo_table_build(buffer->table, height, rows, &run, &self->error);
    miner_lock(device->miner);
    device->table.is_building = false;
    buffer->is_built = status == CMILL_OK;
    if (status != CMILL_OK && status != CMILL_CANCELLED) return status;
    note_build(self, buffer, &run);
    return CMILL_OK;
}

/* Frees the table in a buffer that is not in use. It releases the lock meanwhile. */
static void free_buffer(const table_builder *self, table_buffer *buffer) {
    cmill_ergo_table *table = buffer->table;
    *buffer = (table_buffer){0};
    miner_unlock(self->device->miner);
    cmill_ergo_table_destroy(table);
    miner_lock(self->device->miner);
}

static bool has_room_for_second(const table_builder *self, uint32_t height) {
    const cmill_device_info *info = &self->device->info;
    const uint64_t size = (uint64_t)dispatcher_rows(self->dispatcher, height) * ROW_SIZE;
    const uint64_t margin = min_u64(size, MEMORY_MARGIN);
    const bool is_on_host = info->isa || info->software;
    return is_on_host ? cmill_available_memory("") >= size + margin
                      : info->memory >= 2 * size + margin;
}

static bool may_build_ahead(table_builder *self, const table_buffer *buffer, uint32_t height) {
    if (!self->dispatcher->builds_ahead || self->lacks_room || height == 0 ||
        height == self->height_declined || tables_find(self, height))
        return false;
    if (buffer->table || has_room_for_second(self, height)) return true;
    if (self->height_declined == 0)
        emit(self->device->miner, EVENT_INFO, "note", NULL,
             "%s has no memory for a second table, so it builds each when its block arrives",
             self->device->info.id);
    self->height_declined = height;
    return false;
}

/* Returns the buffer to build in next, and sets *height. Returns NULL if there is nothing to do. */
static table_buffer *choose_build(table_builder *self, uint32_t *height) {
    if (!self->dispatcher->has_height || self->dispatcher->miner->stopping) return NULL;
    if (self->device->is_too_hot) return NULL;
    *height = self->dispatcher->job.height;
    const table_buffer *present = tables_find(self, *height);
    if (!present && dispatcher_is_too_large(self->dispatcher, self->device, *height)) return NULL;
    if (present) {
        ++*height;
        table_buffer *unused = other_buffer(self, present);
        return may_build_ahead(self, unused, *height) ? unused : NULL;
    }
    /* A buffer that has its memory already is preferred. If both have, the one that holds the next
     * height's table is kept. */
    table_buffer *buffer = &self->buffers[0];
    if (!buffer->table && self->buffers[1].table) buffer = &self->buffers[1];
    table_buffer *other = other_buffer(self, buffer);
    return other->table && buffer == tables_find(self, *height + 1) ? other : buffer;
}

/* Deals with a build that ran out of memory, by going back to one table. Returns false if there was
 * only one already. */
static bool make_room(table_builder *self, table_buffer *failed) {
    table_buffer *other = other_buffer(self, failed);
    if (!other->table) return false;
    self->lacks_room = true;
    table_buffer *dropped =
        other == tables_find(self, self->dispatcher->job.height) ? failed : other;
    if (!dropped->is_in_use) free_buffer(self, dropped);
    return true;
}

/* Deals with a table that does not fit even alone. If its size comes from the job's height, that is
 * no fault of the device, which waits for another job. Returns false if --rows set the size. */
static bool skip_height(table_builder *self, uint32_t height) {
    worker *device = self->device;
    if (self->dispatcher->rows) return false;
    const uint32_t rows = dispatcher_rows(self->dispatcher, height);
    if (rows != device->table.unfit_rows)
        emit(device->miner, EVENT_WARNING, "warning", NULL,
             "%s cannot mine at height %" PRIu32 ": %s", device->info.id, height,
             self->error.message);
    device->table.unfit_rows = rows;
    device->table.unfit_until = monotonic_seconds() + UNFIT_SECONDS;
    self->lacks_room = false; /* Two tables of another size may still fit. */
    return true;
}

static void *keep_building(void *state) {
    table_builder *self = state;
    miner *owner = self->device->miner;
    miner_lock(owner);
    while (!self->is_closing && self->failure == CMILL_OK) {
        uint32_t height = 0;
        table_buffer *buffer = choose_build(self, &height);
        if (!buffer || buffer->is_in_use) {
            miner_wait(owner, 1);
            continue;
        }
        const cmill_status status = build(self, buffer, height);
        if (status != CMILL_ERROR_TOO_LARGE ||
            (!make_room(self, buffer) && !skip_height(self, height)))
            self->failure = status;
        miner_notify_all(owner);
    }
    miner_unlock(owner);
    return NULL;
}

cmill_status tables_open(table_builder *self, ergo_dispatcher *dispatcher, worker *device,
                         cmill_error *error) {
    *self = (table_builder){.dispatcher = dispatcher, .device = device};
    if (cmill_thread_start(&self->thread, DRIVER_STACK_SIZE, keep_building, self)) return CMILL_OK;
    return FAIL_MEMORY(error, "a thread");
}

void tables_close(table_builder *self) {
    miner *owner = self->device->miner;
    self->is_closing = true;
    miner_notify_all(owner);
    miner_unlock(owner);
    thread_join(self->thread);
    miner_lock(owner);
    for (size_t i = 0; i < COUNT_OF(self->buffers); i++) free_buffer(self, &self->buffers[i]);
}
