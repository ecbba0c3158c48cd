#include "mine/ergo/hashing.h"

#include "mine/ergo/tables.h"

#include <math.h>

/* A find waits for the end of its batch. */
#define BATCH_SECONDS 0.2
/* However easy the target, a batch should not bring more than this. */
#define FINDS_IN_A_BATCH 8.0

static cmill_status scan_batch(ergo_board *board, worker *device, table_slot *slot) {
    const double tries = fmin((double)worker_tries_in(device, BATCH_SECONDS),
                              FINDS_IN_A_BATCH * board->miner->tries_per_find);
    cmill_ergo_job scan;
    if (!board_claim(board, (uint64_t)tries, &scan)) {
        worker_idle(device);
        return CMILL_OK;
    }
    ergo_find find = {.job = board->job, .era = board->era};
    cmill_ergo_solution *solutions;
    size_t count;
    slot->is_in_use = true;
    worker_begin_batch(device);
    const cmill_status status =
        worker_end_batch(device, cmill_ergo_scan(device->context, slot->table, &scan, &solutions,
                                                 &count, &device->run, &device->error));
    slot->is_in_use = false;
    if (slot->height != board->job.height) miner_announce(board->miner);
    for (size_t i = 0; i < count; i++) {
        find.solution = solutions[i];
        board_add_find(board, &find);
    }
    cmill_free(solutions);
    return status;
}

cmill_status hash_ergo(worker *device, void *state) {
    ergo_board *board = state;
    table_shop tables;
    TRY(tables_open(&tables, board, device, &device->error));
    cmill_status status = CMILL_OK;
    while (status == CMILL_OK && worker_may_go_on(device)) {
        table_slot *slot = board->has_job ? tables_find(&tables, board->job.height) : NULL;
        if (tables.failure != CMILL_OK)
            status = FAIL(&device->error, tables.failure, "%s", tables.error.message);
        else if (slot && board->find_count < MAX_WAITING_FINDS / 8)
            status = scan_batch(board, device, slot);
        else
            worker_idle(device);
    }
    tables_close(&tables);
    return status;
}
