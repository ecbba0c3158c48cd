/* Builds the Autolykos tables of one device, on a thread of its own. Each block height needs a new
 * table. The thread builds the one for the current job, and then, if there is memory for two, the
 * one for the next height while the device scans. */
#ifndef CMILL_CLI_MINE_ERGO_TABLES_H
#define CMILL_CLI_MINE_ERGO_TABLES_H

#include "mine/ergo/dispatcher.h"

typedef struct {
    cmill_ergo_table *table; /* NULL until it is first needed */
    uint32_t height;
    bool is_built, is_in_use;
} table_buffer;

typedef struct {
    ergo_dispatcher *dispatcher;
    worker *device;
    os_thread thread;
    table_buffer buffers[2];
    bool is_closing;
    bool lacks_room;             /* set once two tables have failed to fit */
    uint32_t height_declined;    /* the last that was not built ahead, for lack of memory */
    unsigned builds_interrupted; /* builds in a row that a new block interrupted */
    bool has_warned_of_slow_builds;
    cmill_status failure; /* ends the thread; its message is in `error` */
    cmill_error error;
} table_builder;

/* Starts the thread that builds the device's tables. */
cmill_status tables_open(table_builder *self, ergo_dispatcher *dispatcher, worker *device,
                         cmill_error *error);

/* Ends the thread and frees the tables. It releases the lock while it waits. */
void tables_close(table_builder *self);

/* Returns the table for a height, or NULL if that is not built. The caller sets is_in_use while it
 * scans the table. */
table_buffer *tables_find(table_builder *self, uint32_t height);

#endif
