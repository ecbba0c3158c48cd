/* A device's tables. A thread of their own builds the job's, and then the next height's while the
 * device scans. */
#ifndef CMILL_CLI_MINE_ERGO_TABLES_H
#define CMILL_CLI_MINE_ERGO_TABLES_H

#include "mine/ergo/dispatcher.h"

typedef struct {
    cmill_ergo_table *table; /* NULL until it is first needed */
    uint32_t height;
    bool is_built, is_in_use;
} table_slot;

typedef struct {
    ergo_board *board;
    worker *device;
    os_thread thread;
    table_slot slots[2];
    bool is_closing, lacks_room;
    uint32_t height_declined; /* to be built ahead, for want of memory */
    unsigned builds_overtaken;
    bool has_said_slow;
    cmill_status failure; /* with its message in `error` */
    cmill_error error;
} table_shop;

cmill_status tables_open(table_shop *self, ergo_board *board, worker *device, cmill_error *error);

/* Runs without the lock. */
void tables_close(table_shop *self);

/* NULL if that height's table is not ready. The caller sets is_in_use while it scans. */
table_slot *tables_find(table_shop *self, uint32_t height);

#endif
