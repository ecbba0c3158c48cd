/* Each collection has a queue of changes, which are made in the order of their arrival. A request
 * that finds nobody writing becomes the writer. It makes all the changes that are waiting in one
 * transaction, so they share a commit, and then hands the job on. A request is answered only after
 * its commit. */
#ifndef CMILL_CLI_SERVE_WRITE_QUEUE_H
#define CMILL_CLI_SERVE_WRITE_QUEUE_H

#include "serve/requests.h"
#include "serve/service.h"

/* Makes a change, on the writer's thread. If it fails, it must have changed nothing. */
typedef cmill_status change_maker(write_job *job, cmill_transaction *transaction, cmill_run *run);

/* The caller sets `exchange`, and either `addition`, or `make` and `state`. */
struct write_job {
    exchange *exchange; /* A failure goes to its error. */
    const add_request *addition;
    change_maker *make;
    void *state;
    bool goes_alone; /* It shares its transaction with no other change. */

    bool is_done;
    double queued; /* by monotonic_seconds */
    cmill_status status;
    write_job *next;
};

/* Has the exchange's collection make the change, and returns once that is on the disk or has
 * failed. */
cmill_status write_and_wait(write_job *job);

#endif
