/* Runs a collection's waiting changes in one transaction. Neighbouring additions become one, so
 * that they share a segment as well as a commit. */
#include "serve/write_queue.h"

#include "os/clock.h"
#include "serve/snapshot.h"

#include <stdlib.h>
#include <string.h>

/* Additions are joined while their vectors take up to this much together. */
#define MAX_JOINED_SIZE (16 * MIB)

/* A batch waits for a writer in another process until its first change is this old, but never for
 * less than the minimum. */
#define MAX_WAIT_SECONDS 20.0
#define MIN_WAIT_SECONDS 1.0

/* A collection that has been searched this recently is prepared for searching before each commit.
 */
#define RECENT_SECONDS 60.0

typedef struct {
    service *service;
    open_collection *collection;
    write_job *jobs;
    cmill_transaction *transaction;
    cmill_run run;
    bool has_added;
    cmill_error error; /* for a failure that is the whole batch's */
} batch;

/* ---- Additions ---- */

static size_t vectors_size(const write_job *job) {
    return job->addition->documents.rows * job->addition->documents.width * sizeof(float);
}

static cmill_status add(batch *self, const add_request *addition, cmill_error *error) {
    library_tokens tokens;
    /* next-plaid takes rows of any length, and scores them at unit length. */
    const cmill_new_documents documents = {
        .struct_size = sizeof documents,
        .tokens = describe_matrices(&tokens, &addition->documents, true),
        .count = addition->documents.count,
        .metadata = (const char *const *)addition->metadata};
    TRY(cmill_transaction_add(self->transaction, &documents, 0, &self->run, error));
    self->has_added = true;
    return CMILL_OK;
}

static cmill_status add_alone(batch *self, const write_job *job) {
    cmill_collection_info info = {.struct_size = sizeof info};
    TRY(cmill_transaction_describe(self->transaction, &info, &job->exchange->error));
    TRY(check_width(job->exchange, job->addition->documents.width, info.width));
    return add(self, job->addition, &job->exchange->error);
}

/* Returns the first job after `first` that cannot be joined with it, or NULL. */
static write_job *end_of_additions(const write_job *first) {
    size_t size = vectors_size(first);
    write_job *job = first->next;
    for (; job && job->addition; job = job->next) {
        size += vectors_size(job);
        if (size > MAX_JOINED_SIZE ||
            job->addition->documents.width != first->addition->documents.width)
            break;
    }
    return job;
}

/* Adds the documents of the jobs from `first` to `end` at once. Returns whether that succeeded. */
static bool add_together(batch *self, const write_job *first, const write_job *end) {
    add_request all = {.documents.width = first->addition->documents.width};
    matrix_list *joined = &all.documents;
    size_t count = 0, size = 0;
    for (const write_job *job = first; job != end; job = job->next) {
        count += job->addition->documents.count;
        size += vectors_size(job);
    }
    joined->elements = joined->copy = malloc(size + 1);
    joined->lengths = calloc(count + 1, sizeof *joined->lengths);
    all.metadata = calloc(count + 1, sizeof *all.metadata);
    const bool has_room = joined->copy && joined->lengths && all.metadata;
    for (const write_job *job = first; has_room && job != end; job = job->next) {
        const matrix_list *each = &job->addition->documents;
        memcpy(joined->copy + joined->rows * joined->width, each->elements, vectors_size(job));
        memcpy(joined->lengths + joined->count, each->lengths, each->count * sizeof *each->lengths);
        memcpy(all.metadata + joined->count, job->addition->metadata,
               each->count * sizeof *all.metadata);
        joined->rows += each->rows;
        joined->count += each->count;
    }
    const bool is_added = has_room && add(self, &all, &self->error) == CMILL_OK;
    release_matrices(joined);
    free(all.metadata);
    return is_added;
}

/* Deletes the oldest documents of a collection that has more than its setting allows. */
static cmill_status evict(batch *self) {
    json_t *config;
    TRY(read_config(self->transaction, &config, &self->error));
    const json_t *setting = json_object_get(config, "max_documents");
    const uint64_t limit =
        json_is_integer(setting) ? (uint64_t)json_integer_value(setting) : UINT64_MAX;
    json_decref(config);
    cmill_collection_info info = {.struct_size = sizeof info};
    TRY(cmill_transaction_describe(self->transaction, &info, &self->error));
    if (info.documents <= limit) return CMILL_OK;
    const uint64_t count = info.documents - limit;
    int64_t *positions = calloc(count, sizeof *positions);
    if (!positions) return FAIL_MEMORY(&self->error, "the oldest documents");
    for (uint64_t i = 0; i < count; i++) positions[i] = (int64_t)i;
    const cmill_filter oldest = {
        .struct_size = sizeof oldest, .positions = positions, .position_count = count};
    const cmill_status status =
        cmill_transaction_delete(self->transaction, &oldest, NULL, &self->run, &self->error);
    free(positions);
    return status;
}

/* Makes the additions from `first` to `end`, each of which gets its own status. */
static cmill_status make_additions(batch *self, write_job *first, const write_job *end) {
    /* If they fail together, each is tried alone, so that only the bad ones are refused. */
    if (first->next == end || !add_together(self, first, end))
        for (write_job *job = first; job != end; job = job->next)
            job->status = add_alone(self, job);
    return self->has_added ? evict(self) : CMILL_OK;
}

/* ---- A batch ---- */

/* New centroids must be prepared before they can be searched. A search for nothing does that here,
 * so that real searches need not wait for it after the commit. */
static void prepare_for_searches(batch *self) {
    cmill_collection_info info = {.struct_size = sizeof info};
    if (monotonic_seconds() - atomic_load(&self->collection->last_searched) > RECENT_SECONDS ||
        cmill_transaction_describe(self->transaction, &info, NULL) != CMILL_OK)
        return;
    library_tokens nothing;
    cmill_documents hits = {.struct_size = sizeof hits};
    (void)cmill_transaction_search(
        self->transaction, describe_matrices(&nothing, &(matrix_list){.width = info.width}, false),
        NULL, 0, &hits, &self->run, NULL);
    cmill_free(hits.items);
}

/* A change that has begun is finished even if its client has gone, but a wait must end. */
static bool may_go_on_waiting(const cmill_progress *progress, void *state) {
    const batch *self = state;
    const bool has_time = monotonic_seconds() - self->jobs->queued < MAX_WAIT_SECONDS &&
                          !atomic_load(&self->service->is_stopping);
    return has_time || progress->seconds < MIN_WAIT_SECONDS;
}

static cmill_status begin_batch(batch *self) {
    cmill_run waiting = {
        .struct_size = sizeof waiting, .progress = may_go_on_waiting, .user = self};
    const cmill_status status =
        cmill_transaction_open(self->collection->handle, CMILL_TRANSACTION_WRITE,
                               &self->transaction, &waiting, &self->error);
    if (status != CMILL_CANCELLED) return status;
    return FAIL_BUSY(&self->error, "another process is writing to the index; try again");
}

static cmill_status make_changes(batch *self) {
    TRY(begin_batch(self));
    uint64_t made = 0;
    for (write_job *job = self->jobs, *end; job; job = end) {
        end = job->addition ? end_of_additions(job) : job->next;
        if (job->addition)
            TRY(make_additions(self, job, end));
        else
            job->status = job->make(job, self->transaction, &self->run);
    }
    for (const write_job *job = self->jobs; job; job = job->next) made += job->status == CMILL_OK;
    if (self->has_added) prepare_for_searches(self);
    TRY(cmill_transaction_commit(self->transaction, &self->run, &self->error));
    if (made > 0) count_commit(&self->service->metrics, made);
    return CMILL_OK;
}

static void run_batch(service *owner, open_collection *collection, write_job *jobs) {
    batch self = {.service = owner,
                  .collection = collection,
                  .jobs = jobs,
                  .run.struct_size = sizeof self.run};
    cmill_status status = make_changes(&self);
    cmill_transaction_destroy(self.transaction);
    if (status == CMILL_OK) return;
    /* If one change met a failure of the disk, that is why the others were undone. */
    for (const write_job *job = jobs; job; job = job->next) {
        if (job->status == CMILL_OK || job->status == CMILL_ERROR_INPUT) continue;
        status = job->status;
        self.error = job->exchange->error;
        break;
    }
    const bool is_gone = cmill_error_cause(&self.error) == CMILL_CAUSE_CHANGED;
    for (write_job *job = jobs; job; job = job->next) {
        exchange *client = job->exchange;
        client->error = self.error;
        job->status = status;
        client->code = NULL;
        if (is_gone)
            job->status =
                FAIL_HTTP(client, 404, "INDEX_NOT_FOUND",
                          "the index '%s' was not found: it has just been deleted", client->name);
        else if (status == CMILL_ERROR_INPUT &&
                 cmill_error_cause(&self.error) == CMILL_CAUSE_ARGUMENT)
            job->status = FAIL_HTTP(client, 500, "INTERNAL_ERROR", "%s", self.error.message);
    }
}

/* ---- The queue ---- */

/* Takes from the front of the queue as many jobs as may share a transaction. */
static write_job *take_jobs(open_collection *collection) {
    write_job *first = collection->waiting, *last = first;
    while (last->next && !first->goes_alone && !last->next->goes_alone) last = last->next;
    collection->waiting = last->next;
    last->next = NULL;
    return first;
}

cmill_status write_and_wait(write_job *job) {
    service *owner = job->exchange->service;
    open_collection *collection;
    TRY(take_collection(job->exchange, &collection));
    mutex_lock(&collection->queue_lock);
    write_job **link = &collection->waiting;
    while (*link) link = &(*link)->next;
    *link = job;
    job->queued = monotonic_seconds();
    atomic_fetch_add(&owner->pending_writes, 1);
    while (!job->is_done) {
        if (collection->has_writer) {
            condition_wait(&collection->queue_has_moved, &collection->queue_lock);
            continue;
        }
        collection->has_writer = true;
        write_job *jobs = take_jobs(collection);
        mutex_unlock(&collection->queue_lock);
        run_batch(owner, collection, jobs);
        mutex_lock(&collection->queue_lock);
        for (; jobs; jobs = jobs->next) jobs->is_done = true;
        collection->has_writer = false;
        condition_broadcast(&collection->queue_has_moved);
    }
    mutex_unlock(&collection->queue_lock);
    atomic_fetch_sub(&owner->pending_writes, 1);
    catalog_give(&owner->catalog, collection);
    return job->status;
}
