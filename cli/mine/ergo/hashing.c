/* Mines Ergo on one device. Each batch takes nonces from the dispatcher, scans them against the
 * device's table, and queues any finds. */
#include "mine/ergo/hashing.h"

#include "mine/ergo/tables.h"

#include <math.h>

/* Batches are short, since a find is not sent until its batch ends. */
#define BATCH_SECONDS 0.2
/* If the target is easy, a batch is shortened so that it brings about this many finds. */
#define FINDS_IN_A_BATCH 8.0

static cmill_status scan_batch(ergo_dispatcher *dispatcher, worker *device, table_buffer *buffer) {
    const double tries = fmin((double)worker_tries_in(device, BATCH_SECONDS),
                              FINDS_IN_A_BATCH * dispatcher->miner->tries_per_find);
    cmill_ergo_job scan;
    if (!dispatcher_claim_nonces(dispatcher, (uint64_t)tries, &scan)) {
        worker_idle(device);
        return CMILL_OK;
    }
    ergo_find find = {
        .job = dispatcher->job, .generation = dispatcher->generation, .finder = device};
    cmill_ergo_solution *solutions;
    size_t count;
    buffer->is_in_use = true;
    dispatcher->batches_running++;
    worker_begin_batch(device);
    const cmill_status status =
        worker_end_batch(device, cmill_ergo_scan(device->context, buffer->table, &scan, &solutions,
                                                 &count, &device->run, &device->error));
    buffer->is_in_use = false;
    dispatcher->batches_running--;
    /* The builder may be waiting to reuse this table's memory. */
    if (buffer->height != dispatcher->job.height) miner_notify_all(dispatcher->miner);
    for (size_t i = 0; i < count; i++) {
        find.solution = solutions[i];
        dispatcher_add_find(dispatcher, &find);
    }
    cmill_free(solutions);
    return status;
}

cmill_status hash_ergo(worker *device, void *state) {
    ergo_dispatcher *dispatcher = state;
    table_builder tables;
    TRY(tables_open(&tables, dispatcher, device, &device->error));
    cmill_status status = CMILL_OK;
    while (status == CMILL_OK && worker_may_go_on(device)) {
        table_buffer *buffer =
            dispatcher->has_job ? tables_find(&tables, dispatcher->job.height) : NULL;
        if (tables.failure != CMILL_OK)
            status = FAIL(&device->error, tables.failure, "%s", tables.error.message);
        else if (buffer && dispatcher->find_count < MAX_WAITING_FINDS / 8)
            status = scan_batch(dispatcher, device, buffer);
        else
            worker_idle(device);
    }
    tables_close(&tables);
    return status;
}
