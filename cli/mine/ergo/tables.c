#include "mine/ergo/tables.h"

#include "framework/progress.h"
#include "mine/events.h"
#include "os/resources.h"
#include "os/thread.h"

#include <inttypes.h>
#include <string.h>

#define MEAN_BLOCK_SECONDS 120.0
/* A build's pace is believed after this long. */
#define TELLING_SECONDS 2.0
/* Heights that come closer together than this are a burst. */
#define BURST_SECONDS 0.25
/* Left free beside a second table. */
#define SPARE_MEMORY (512 * MIB)

enum { ROW_SIZE = 32, OVERTAKEN_TOO_OFTEN = 3 };

table_slot *tables_find(table_shop *self, uint32_t height) {
    for (table_slot *slot = self->slots; slot < self->slots + COUNT_OF(self->slots); slot++)
        if (slot->is_built && slot->height == height) return slot;
    return NULL;
}

static table_slot *other_slot(table_shop *self, const table_slot *slot) {
    return &self->slots[slot == &self->slots[0]];
}

static void say_slow(table_shop *self, const char *evidence) {
    if (self->has_said_slow) return;
    self->has_said_slow = true;
    const char *id = self->device->info.id;
    emit(self->board->miner, EVENT_WARNING, "slow_table", json_pack("{s:s}", "device", id),
         "%s builds the table more slowly than blocks arrive (%s). Each block needs a new table, "
         "so it will seldom or never get to mine",
         id, evidence);
}

static bool is_still_wanted(table_shop *self, uint32_t height) {
    const uint32_t present = self->board->job.height;
    return !self->is_closing && !self->board->miner->stopping &&
           (height == present || (height - 1 == present && tables_find(self, present)));
}

static bool follow_build(const cmill_progress *progress, void *state) {
    table_shop *self = state;
    worker *device = self->device;
    miner_lock(device->miner);
    if (strcmp(progress->unit, "rows") == 0 && progress->done > 0) {
        device->table.fraction = (double)progress->done / (double)progress->total;
        const double whole = progress->seconds / device->table.fraction;
        if (progress->seconds > TELLING_SECONDS && whole > MEAN_BLOCK_SECONDS &&
            !device->table.is_ahead) {
            char evidence[128];
            snprintf(evidence, sizeof evidence, "about %s, against 2m on average",
                     format_duration(whole).text);
            say_slow(self, evidence);
        }
    }
    const bool go_on = is_still_wanted(self, device->table.height);
    miner_unlock(device->miner);
    return go_on;
}

static void note_build(table_shop *self, const table_slot *slot, const cmill_run *run) {
    const worker *device = self->device;
    if (slot->is_built) {
        self->builds_overtaken = 0;
        emit(device->miner, EVENT_NEWS, "table",
             json_pack("{s:s, s:I, s:f, s:b}", "device", device->info.id, "height",
                       (json_int_t)slot->height, "seconds", run->seconds, "ahead",
                       device->table.is_ahead),
             "%s built the table for height %" PRIu32 "%s in %.3g s", device->info.id, slot->height,
             device->table.is_ahead ? " ahead," : "", run->seconds);
    } else if (self->board->job.height > slot->height && run->seconds > BURST_SECONDS &&
               ++self->builds_overtaken >= OVERTAKEN_TOO_OFTEN) {
        say_slow(self, "three in a row came before it had finished");
    }
}

static cmill_status build(table_shop *self, table_slot *slot, uint32_t height) {
    worker *device = self->device;
    if (!slot->table) TRY(cmill_ergo_table_create(device->context, &slot->table, &self->error));
    slot->is_built = false;
    slot->height = device->table.height = height;
    device->table.is_building = true;
    device->table.is_ahead = height != self->board->job.height;
    device->table.fraction = 0;
    cmill_run run = {.struct_size = sizeof run, .progress = follow_build, .user = self};
    const uint32_t rows = board_rows(self->board, height);
    miner_unlock(device->miner);
    const cmill_status status =
        cmill_ergo_table_build(slot->table, height, rows, &run, &self->error);
    miner_lock(device->miner);
    device->table.is_building = false;
    slot->is_built = status == CMILL_OK;
    if (status != CMILL_OK && status != CMILL_CANCELLED) return status;
    note_build(self, slot, &run);
    return CMILL_OK;
}

/* Runs without the lock. The slot is not in use. */
static void empty_slot(const table_shop *self, table_slot *slot) {
    cmill_ergo_table *table = slot->table;
    *slot = (table_slot){0};
    miner_unlock(self->device->miner);
    cmill_ergo_table_destroy(table);
    miner_lock(self->device->miner);
}

static bool has_room_for_second(const table_shop *self, uint32_t height) {
    const cmill_device_info *info = &self->device->info;
    const uint64_t size = (uint64_t)board_rows(self->board, height) * ROW_SIZE;
    const uint64_t spare = min_u64(size, SPARE_MEMORY);
    const bool is_on_host = info->isa || info->software;
    return is_on_host ? cmill_available_memory("") >= size + spare
                      : info->memory >= 2 * size + spare;
}

static bool may_build_ahead(table_shop *self, const table_slot *slot, uint32_t height) {
    if (!self->board->builds_ahead || self->lacks_room || height == 0 ||
        height == self->height_declined || tables_find(self, height))
        return false;
    if (slot->table || has_room_for_second(self, height)) return true;
    if (self->height_declined == 0)
        emit(self->device->miner, EVENT_NEWS, "note", NULL,
             "%s has no memory for a second table, so it builds each when its block arrives",
             self->device->info.id);
    self->height_declined = height;
    return false;
}

/* The slot to build in next and its height; NULL if there is nothing to do. */
static table_slot *choose_build(table_shop *self, uint32_t *height) {
    if (!self->board->has_height || self->board->miner->stopping) return NULL;
    *height = self->board->job.height;
    const table_slot *present = tables_find(self, *height);
    if (present) {
        table_slot *spare = other_slot(self, present);
        return may_build_ahead(self, spare, ++*height) ? spare : NULL;
    }
    /* Memory that is held already is used first, but a table for the next height is spared. */
    table_slot *slot = &self->slots[!self->slots[0].table && self->slots[1].table];
    table_slot *other = other_slot(self, slot);
    return other->table && slot == tables_find(self, *height + 1) ? other : slot;
}

/* Two tables did not fit after all, so one goes. */
static bool make_room(table_shop *self, table_slot *failed) {
    table_slot *other = other_slot(self, failed);
    if (!other->table) return false;
    self->lacks_room = true;
    table_slot *spare = other == tables_find(self, self->board->job.height) ? failed : other;
    if (!spare->is_in_use) empty_slot(self, spare);
    return true;
}

static void *keep_building(void *state) {
    table_shop *self = state;
    miner *owner = self->device->miner;
    miner_lock(owner);
    while (!self->is_closing && self->failure == CMILL_OK) {
        uint32_t height = 0;
        table_slot *slot = choose_build(self, &height);
        if (!slot || slot->is_in_use) {
            miner_wait(owner, 1);
            continue;
        }
        const cmill_status status = build(self, slot, height);
        if (status != CMILL_ERROR_TOO_LARGE || !make_room(self, slot)) self->failure = status;
        miner_announce(owner);
    }
    miner_unlock(owner);
    return NULL;
}

cmill_status tables_open(table_shop *self, ergo_board *board, worker *device, cmill_error *error) {
    *self = (table_shop){.board = board, .device = device};
    if (cmill_thread_start(&self->thread, DRIVER_STACK_SIZE, keep_building, self)) return CMILL_OK;
    return FAIL_MEMORY(error, "a thread");
}

void tables_close(table_shop *self) {
    miner *owner = self->device->miner;
    self->is_closing = true;
    miner_announce(owner);
    miner_unlock(owner);
    thread_join(self->thread);
    miner_lock(owner);
    for (size_t i = 0; i < COUNT_OF(self->slots); i++) empty_slot(self, &self->slots[i]);
}
